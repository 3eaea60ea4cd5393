"""Crammer and Singer's SVM for many small tasks at once, with the gradient of its solution."""

from collections.abc import Callable

import torch
from torch import Tensor

from fewshot.data.episode import Episode
from fewshot.methods.geometry import balancing_weights

_TO_THE_BOUNDARY = 0.99  # the share of the way there that a step may go
_LEAST_GAP = 1e-13  # as a share of the first; steps beyond convergence then stay where they are


def dual_svm(gram: Tensor, episode: Episode, inverse_penalty: float, steps: int) -> Tensor:
    """The A, [tasks, supports, way], that minimises tr(A^T K A) / 2 - tr(A^T Y), with A <= C Y and rows that sum to 0.

    K is `gram`, in float64, and Y the one-hot labels. The steps are those of Mehrotra's interior-point method, and
    their number hardly depends on the features' scale.
    """
    targets = episode.membership().to(gram.dtype)
    present = targets.amax(1, keepdim=True)
    limits = inverse_penalty * balancing_weights(episode.support_labels, episode.way)[..., None].to(gram.dtype)
    with torch.no_grad():
        dual, stiffness = _interior_point(gram, targets, present, limits, steps)
        solve = _newton_solver(gram, stiffness, present)
    # A Newton step of length zero, whose gradient is that of the conditions of optimality.
    slopes = gram @ dual
    return dual + solve(slopes.detach() - slopes)


def _interior_point(
    gram: Tensor, targets: Tensor, present: Tensor, limits: Tensor, steps: int
) -> tuple[Tensor, Tensor]:
    """The solution, and each bound's multiplier over its slack: huge where the bound holds it, and else nearly 0."""
    classes = present.sum(-1, keepdim=True)

    def mean(values: Tensor) -> Tensor:
        return (values * present).sum((1, 2), keepdim=True) / (classes * gram.shape[1])

    size = torch.minimum(limits / 2, 1 / gram.diagonal(dim1=1, dim2=2)[..., None])
    dual = size * (targets - present / classes)
    slack = limits * targets - dual + (1 - present)
    first_gap = mean(size)
    multiplier = first_gap / slack

    for _ in range(steps):
        stiffness, descent, gap = multiplier / slack, targets - gram @ dual, mean(multiplier * slack)
        solve = _newton_solver(gram, stiffness, present)
        # A trial step towards a gap of 0 tells how small a gap the real one can aim for.
        move = solve(descent)
        change = present * (stiffness * move - multiplier)
        length = _longest_step(slack, move, multiplier, change)
        reached = mean((slack - length * move) * (multiplier + length * change))
        aim = (torch.maximum(gap * (reached / gap) ** 3, _LEAST_GAP * first_gap) + length * move * change) / slack
        move = solve(descent - aim)
        change = present * (aim + stiffness * move - multiplier)
        length = _TO_THE_BOUNDARY * _longest_step(slack, move, multiplier, change)
        dual, slack, multiplier = dual + length * move, slack - length * move, multiplier + length * change
    return dual, multiplier / slack


def _longest_step(slack: Tensor, move: Tensor, multiplier: Tensor, change: Tensor) -> Tensor:
    """Up to 1, that leaves no slack and no multiplier below 0."""
    return 1 / torch.maximum(move / slack, -change / multiplier).amax((1, 2), keepdim=True).clamp_min(1)


def _newton_solver(gram: Tensor, stiffness: Tensor, present: Tensor) -> Callable[[Tensor], Tensor]:
    """Solves (K + stiffness) X = R for an X whose rows sum to 0, leaving out what R has alike in all of a row.

    Only those sums tie the classes together, so each class has a system of its own, [supports, supports].
    """
    inverses = present.mT[..., None] * torch.linalg.inv_ex(gram[:, None] + stiffness.mT.diag_embed())[0]
    of_the_sums = torch.linalg.inv_ex(inverses.sum(1))[0]

    def by_class(values: Tensor) -> Tensor:
        return (inverses @ values.mT[..., None])[..., 0].mT

    return lambda right: by_class(right - of_the_sums @ by_class(right).sum(-1, keepdim=True))
