from collections import deque
from collections.abc import Iterator
from functools import partial
from itertools import islice

import torch
from torch import Tensor
from torch.nn import functional as F

from fewshot.config.options import Natural
from fewshot.methods.base import Backbone, Candidate, Episode, Setup, Traits
from fewshot.methods.geometry import among_present, balancing_weights
from fewshot.methods.once import solved_once
from fewshot.methods.zero_shot.class_names import ClassNames

_MOMENTUM, _FIRST_BLEND, _STEPS_FOR_A_BLEND = 0.9, 250, 10
Weights = tuple[Tensor, Tensor, Tensor]  # W, b and alpha


class LinearProbePlusPlus(ClassNames):
    """LP++ (Huang, Shakeri, Dolz, Boudiaf, Bahig and Ben Ayed 2024, arXiv 2404.02285).

    Class k scores f.(w_k + alpha_k t_k) + b_k, for a feature f and a name t_k at unit length. w_k starts as the sum of
    its examples. Both step sizes come from bounds on the loss's curvature, so nothing is tuned but the number of steps,
    which validation examples choose. As in the authors' code, every tenth step moves alpha by the sum of all its
    gradients so far.

    Departures: b starts at 0, and the support set gains no augmented copies.
    """

    traits = Traits(classes_from="support and vectors", test_options=("inner_steps",))

    def __init__(self, backbone: Backbone, setup: Setup, *, inner_steps: Natural = 300) -> None:
        super().__init__(backbone, setup)
        self.test_steps: int = inner_steps

    def classify(self, episode: Episode) -> Tensor:
        return self._logits(episode, solved_once("last", lambda: deque(self._path(episode), 1)[0]), episode.query)

    def candidates(self, episode: Episode) -> Iterator[Candidate]:
        return (partial(self._logits, episode, weights) for weights in islice(self._path(episode), 1, None))

    def _logits(self, episode: Episode, weights: Weights, features: Tensor) -> Tensor:
        (weight, bias, blend), (features, to_names) = weights, self._prepared(episode, features)
        return features @ weight.mT + bias + blend * to_names

    def _prepared(self, episode: Episode, features: Tensor) -> tuple[Tensor, Tensor]:
        return F.normalize(features, dim=-1), self.cosines_to_names(features, episode)

    def _path(self, episode: Episode) -> Iterator[Weights]:
        """The start, and then the weights after each step."""
        features, to_names = self._prepared(episode, episode.support)
        targets, count = episode.membership().to(features.dtype), features.shape[1]
        shares = balancing_weights(episode.support_labels, episode.way)[..., None].to(features.dtype)
        lr = 4 * count / torch.linalg.matrix_norm(features, 2, keepdim=True) ** 2
        lr_of_blend = count / (4 * to_names.square().sum(1, keepdim=True).amax(2, keepdim=True))
        weight, bias = (shares * targets).mT @ features, torch.zeros_like(targets[:, :1])
        blend = bias + _FIRST_BLEND * (shares * targets * to_names).sum((1, 2), keepdim=True) / count
        yield weight, bias, blend
        of_weight, of_bias, of_blend = map(torch.zeros_like, (weight, bias, blend))
        for step in range(1, self.test_steps + 1):
            logits = among_present(features @ weight.mT + bias + blend * to_names, episode)
            errors = shares * (logits.softmax(-1) - targets) / count
            of_weight = _MOMENTUM * of_weight + errors.mT @ features
            of_bias = _MOMENTUM * of_bias + errors.sum(1, keepdim=True)
            of_blend = of_blend + (errors * to_names).sum(1, keepdim=True)
            weight, bias = weight - lr * of_weight, bias - lr * of_bias
            blend = blend if step % _STEPS_FOR_A_BLEND else blend - lr_of_blend * of_blend
            yield weight, bias, blend
