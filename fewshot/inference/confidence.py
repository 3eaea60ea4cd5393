"""From a method's scores to probabilities that can be believed, and to "none of these".

All are fitted on the scores of held-out support examples. A small support set can vouch for little, so n of them
leave a `doubt` of 1 / (n + 2), as in Laplace's rule of succession: the weight of a guess among all classes.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
import scipy
import torch
from torch import Tensor

_LOG_SCALES = math.log(1e-2), math.log(1e3)  # of logits whose spread is 1
# Chosen on training sentences and validation images.
_SCALE_AT_ONE_SHOT, _DOUBT_AT_ONE_SHOT = 14.0, 0.05
_WEIGHT_OF_DECISIVENESS = 4


class Confidence(ABC):
    @abstractmethod
    def __call__(self, logits: Tensor) -> Tensor:
        """[inputs, classes] probabilities, in the order of the logits."""

    def of_passages(self, logits: Tensor) -> Tensor:
        """[passages, classes] -> [classes], for one long input. A class applies if it does to any passage."""
        return self(logits).amax(0)

    def answer(self, probabilities: list[float]) -> tuple[int, float]:
        """Of an input's falling probabilities: how many classes it is given, and the chance that this is right."""
        return 1, probabilities[0]


@dataclass(frozen=True)
class Softmax(Confidence):
    """One temperature (Guo et al. 2017, arXiv 1706.04599). As it starts, it leaves the method's own softmax."""

    scale: float = 1.0
    doubt: float = 0.0

    def __call__(self, logits: Tensor) -> Tensor:
        return (1 - self.doubt) * (self.scale * logits).softmax(-1) + self.doubt / logits.shape[-1]

    def of_passages(self, logits: Tensor) -> Tensor:
        """A geometric mean, in which a greeting, which speaks for no class, counts little."""
        logs = self(logits).clamp_min(1e-30).log()
        weights = (logs.amax(1) - logs.mean(1)) ** _WEIGHT_OF_DECISIVENESS + 1e-30
        return (weights @ logs / weights.sum()).softmax(0)

    @staticmethod
    def at_one_shot(logits: Tensor, truth: Tensor) -> "Softmax":
        """Nothing can be held out. The unit is then how far an example scores above the other classes on its own."""
        lead = float(logits[truth].mean() - logits[~truth].mean())
        return Softmax(_SCALE_AT_ONE_SHOT / lead, _DOUBT_AT_ONE_SHOT) if lead > 0 else Softmax(doubt=1.0)

    @staticmethod
    def fitted(logits: Tensor, truth: Tensor, doubt: float) -> "Softmax":
        """The doubt is part of the targets too. Without a mistake, the best scale would else be infinite."""
        spread = float(logits.std(-1).mean()) or 1.0
        targets = (1 - doubt) * truth + doubt / logits.shape[-1]

        def loss(log_scale: float) -> float:
            return -float((targets * (math.exp(log_scale) / spread * logits).log_softmax(-1)).sum())

        best = scipy.optimize.minimize_scalar(loss, bounds=_LOG_SCALES, method="bounded")
        return Softmax(math.exp(best.x) / spread, doubt)


@dataclass(frozen=True)
class Sigmoids(Confidence):
    """For several labels: each applies or not, by its score and by how far that lies behind the best."""

    of_score: float
    of_lag: float
    bias: float
    doubt: float

    def __call__(self, logits: Tensor) -> Tensor:
        odds = self.of_score * logits + self.of_lag * (logits - logits.amax(-1, keepdim=True)) + self.bias
        return (1 - self.doubt) * odds.sigmoid() + self.doubt / logits.shape[-1]

    def answer(self, probabilities: list[float]) -> tuple[int, float]:
        count = max(1, sum(each > 0.5 for each in probabilities))
        return count, math.prod(probabilities[:count]) * math.prod(1 - each for each in probabilities[count:])

    @staticmethod
    def fitted(logits: Tensor, truth: Tensor, doubt: float) -> "Sigmoids":
        scores = torch.stack([logits, logits - logits.amax(-1, keepdim=True)], -1).flatten(0, 1)
        (of_score, of_lag), bias = fit_sigmoid(scores.numpy(), truth.flatten().numpy())
        return Sigmoids(of_score, of_lag, bias, doubt)


@dataclass(frozen=True)
class Rank(Confidence):
    """For one class, there is nothing else to weigh it against: the share of its examples that score lower."""

    scores: list[float]

    def __call__(self, logits: Tensor) -> Tensor:
        lower = (logits >= logits.new_tensor(self.scores)).to(logits.dtype).sum(-1, keepdim=True)
        return (lower + 1) / (len(self.scores) + 2)


KINDS: dict[str, type[Confidence]] = {kind.__name__: kind for kind in (Softmax, Sigmoids, Rank)}


def rejection_threshold(best_scores: Tensor, share: float) -> float:
    """A new input of a known class is as likely to take any rank among the held-out ones (conformal prediction)."""
    rank = max(1, math.floor(share * (len(best_scores) + 1)))
    return float(best_scores.kthvalue(rank).values)


def fit_sigmoid(scores: np.ndarray, is_positive: np.ndarray, even_odds: bool = False) -> tuple[list[float], float]:
    """The weights of [examples, scores], none negative, and the bias, with the soft targets of Platt 1999."""
    positives, negatives = int(is_positive.sum()), int((~is_positive).sum())
    targets = np.where(is_positive, (positives + 1) / (positives + 2), 1 / (negatives + 2))
    weights = np.where(is_positive, negatives, positives) if even_odds else np.ones(len(scores))
    weights, centre, spread = weights / weights.sum(), scores.mean(0), scores.std(0) + 1e-12
    rows = np.column_stack([(scores - centre) / spread, np.ones(len(scores))])

    def loss_and_gradient(solution: np.ndarray) -> tuple[float, np.ndarray]:
        odds = rows @ solution
        errors = scipy.special.expit(odds) - targets
        return weights @ (np.logaddexp(0, odds) - targets * odds), (weights * errors) @ rows

    bounds = [*[(1e-6, None)] * len(centre), (None, None)]
    best = scipy.optimize.minimize(loss_and_gradient, np.ones(len(bounds)), jac=True, bounds=bounds, tol=1e-12)
    *slopes, bias = best.x
    return (slopes / spread).tolist(), float(bias - slopes / spread @ centre)
