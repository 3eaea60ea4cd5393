"""Logistic regression for many small tasks at once."""

import torch
from torch import Tensor

from fewshot.backbones.precision import widened
from fewshot.data.episode import Episode
from fewshot.methods.geometry import among_present, balancing_weights
from fewshot.methods.once import solved_once

_FREEDOM_OF_THE_BIAS = 100  # its penalty is this many times smaller than that of a typical direction


def logistic_regression(episode: Episode, inverse_penalty: float, steps: int) -> Tensor:
    """The queries' logits under the W that minimises |W|^2 / 2 + inverse_penalty * the sum of the support losses.

    A softmax's curvature is at most 1/2 (Böhning 1992). That gives one matrix for all Newton-like steps, which
    Nesterov's momentum then speeds up. With fewer examples than features, W is solved for as a sum of the examples.
    """
    centre = episode.support.mean(1, keepdim=True)
    size = (episode.support - centre).square().sum(-1).mean(1)[:, None, None] + 1 / inverse_penalty
    support, query = (
        torch.cat([features - centre, (_FREEDOM_OF_THE_BIAS * size).sqrt().expand(-1, features.shape[1], 1)], -1)
        for features in (episode.support, episode.query)
    )
    if is_dual := support.shape[1] < support.shape[2]:
        query = query @ support.mT
    solution = solved_once("logistic", lambda: _solution(support, episode, inverse_penalty, steps, is_dual))
    return among_present(query @ solution, episode)


def _solution(support: Tensor, episode: Episode, inverse_penalty: float, steps: int, is_dual: bool) -> Tensor:
    """In float64: with many long examples, rounding would otherwise outweigh the penalty, and the steps diverge."""
    support = widened(support)
    targets, rows = episode.membership().to(support.dtype), support @ support.mT if is_dual else support
    weights = inverse_penalty * balancing_weights(episode.support_labels, episode.way)[..., None].to(support.dtype)

    def gradient_of(errors: Tensor) -> Tensor:
        return weights * errors if is_dual else support.mT @ (weights * errors)

    identity = torch.eye(rows.shape[2], dtype=rows.dtype, device=rows.device)
    inverse, _ = torch.linalg.inv_ex(identity + gradient_of(rows) / 2)
    solution = ahead = rows.new_zeros(episode.tasks, rows.shape[2], episode.way)
    for step in range(steps):
        errors = among_present(rows @ ahead, episode).softmax(-1) - targets
        earlier, solution = solution, ahead - inverse @ (ahead + gradient_of(errors))
        ahead = solution + step / (step + 3) * (solution - earlier)
    return solution.to(episode.support.dtype)
