from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from torch import Tensor
from torch.nn import functional as F

from fewshot.config.options import Count, Positive
from fewshot.methods.base import Backbone, Candidate, Episode, Setup, Traits
from fewshot.methods.finetune.heads import Head
from fewshot.methods.finetune.pretrained import Pretrained
from fewshot.methods.logistic import logistic_regression
from fewshot.methods.once import Solutions, keeping

_INVERSE_PENALTIES = [10 ** (power / 2) for power in range(-2, 9)]


class LinearProbe(Pretrained):
    """A logistic regression on frozen features (Radford et al. 2021, arXiv 2103.00020; as run by Zhou et al. 2022).

    Where there are validation examples, they choose the penalty.

    Departures: the features have unit length, and C is taken from a grid of half decades up to 10,000.
    """

    traits = Traits(test_options=("inverse_penalty", "iterations"), chosen_options=("inverse_penalty",))

    def __init__(
        self,
        backbone: Backbone,
        setup: Setup,
        *,
        inverse_penalty: Positive = 100.0,  # C
        iterations: Count = 200,
    ) -> None:
        super().__init__(backbone, setup, Head("linear"))
        self.inverse_penalty, self.iterations = inverse_penalty, iterations

    def classify(self, episode: Episode) -> Tensor:
        return self._logits(episode, self.inverse_penalty)

    def candidates(self, episode: Episode) -> Iterator[Candidate]:
        def logits(inverse_penalty: float, solutions: Solutions, query: Tensor) -> Tensor:
            with keeping(solutions):
                return self._logits(replace(episode, query=query), inverse_penalty)

        return (partial(logits, each, {}) for each in _INVERSE_PENALTIES)

    def _logits(self, episode: Episode, inverse_penalty: float) -> Tensor:
        return logistic_regression(episode.embedded(partial(F.normalize, dim=-1)), inverse_penalty, self.iterations)
