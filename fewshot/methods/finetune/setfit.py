from dataclasses import replace
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from fewshot.backbones.precision import widened
from fewshot.config.options import Count, Natural, Positive
from fewshot.methods.base import Backbone, Episode, Setup, Traits
from fewshot.methods.finetune.heads import Head
from fewshot.methods.finetune.pretrained import Pretrained
from fewshot.methods.functional import run_with
from fewshot.methods.inner_loop import Adam, Parameters, Update, adapt, trainable
from fewshot.methods.logistic import logistic_regression
from fewshot.methods.once import solved_once

_WARM_UP = 0.1
_REGRESSION_STEPS = 30


class SetFit(Pretrained):
    """SetFit (Tunstall et al. 2022, arXiv 2209.11055).

    In each of the `rounds`, every support example is paired with one of its own class and one of another. Adam passes
    over these pairs once, and moves the backbone so that their cosines near 1 and 0, by squared error. The rate rises
    over the first tenth of the steps, and then falls to 0. A logistic regression is fitted to the tuned features.

    Departures: there is no dropout or weight decay, and the regression's features have unit length. Every task takes
    the same random numbers.
    """

    traits = Traits(test_options=("rounds", "inner_batch", "inner_lr", "inverse_penalty"))

    def __init__(
        self,
        backbone: Backbone,
        setup: Setup,
        *,
        rounds: Natural = 20,  # each pairs every example with one of its class and one of another
        inner_batch: Count = 16,  # pairs
        inner_lr: Positive = 2e-5,
        inverse_penalty: Positive = 1.0,  # C, of the logistic regression
    ) -> None:
        super().__init__(backbone, setup, Head("linear"))
        self.test_steps: int = rounds
        self.batch, self.inner_lr, self.inverse_penalty = inner_batch, inner_lr, inverse_penalty
        self.embeds_once = backbone.is_frozen or not rounds

    def idle_options(self) -> dict[str, str]:
        reason = "the backbone is frozen (see backbone.frozen and backbone.trained_blocks)"
        return dict.fromkeys(self.traits.test_options[:3], reason) if self.backbone.is_frozen else {}

    def classify(self, episode: Episode) -> Tensor:
        return logistic_regression(
            episode.embedded(partial(F.normalize, dim=-1)), self.inverse_penalty, _REGRESSION_STEPS
        )

    def forward(self, episode: Episode) -> Tensor:
        if self.embeds_once:
            return super().forward(episode)

        def embed(support: Tensor, labels: Tensor, query: Tensor) -> tuple[Tensor, Tensor]:
            tuned = solved_once("tuned", lambda: self.tuned(support, labels))
            features = partial(run_with, self.backbone, tuned)
            return solved_once("features", lambda: features(support)), features(query)

        # One task after the other, since mapped ones would each draw other pairs.
        embedded = zip(*map(embed, episode.support, episode.support_labels, episode.query), strict=True)
        support, query = map(torch.stack, embedded)
        return self.classify(replace(episode, support=support, query=query, unlabelled=None))

    def tuned(self, support: Tensor, labels: Tensor) -> Parameters:
        batches = pairs_of(labels, self.test_steps).split(self.batch) if self.test_steps else ()

        def loss(parameters: Parameters, pairs: Tensor) -> Tensor:
            features = run_with(self.backbone, parameters, support[pairs.flatten()]).unflatten(0, (-1, 2))
            is_same = labels[pairs[:, 0]] == labels[pairs[:, 1]]
            return (F.cosine_similarity(*features.unbind(1)) - is_same.to(features.dtype)).square().mean()

        def rule(parameters: Parameters, gradients: Parameters, state: Any, loss: Tensor) -> Update:
            done = ((state[0] if state else 0) + 0.5) / len(batches)
            rate = self.inner_lr * min(done / _WARM_UP, (1 - done) / (1 - _WARM_UP))
            return Adam(rate)(parameters, gradients, state, loss)

        return adapt(loss, trainable(self.backbone), batches, rule, clip=1.0)[0]


def pairs_of(labels: Tensor, rounds: int) -> Tensor:
    """[2 * rounds * examples, 2] places in `labels`, shuffled. A class's only example is paired with itself."""
    examples, generator = len(labels), torch.Generator().manual_seed(0)
    chances = torch.rand(2, rounds, examples, generator=generator, dtype=torch.float64)
    alike, apart = chances.clamp_max(1 - 1e-6).to(widened(labels.new_zeros((), dtype=torch.float32)))
    # In the order of the labels, a class is the places from `first` to `first + size`.
    order, places = labels.argsort(stable=True), torch.arange(examples, device=labels.device)
    first, size = (labels[order, None] > labels).sum(1), (labels[order, None] == labels).sum(1)
    positives = first + (places - first + 1 + (alike * (size - 1)).long()) % size
    negatives = (first + size + (apart * (examples - size)).long()) % examples
    partners = torch.cat([positives, negatives]).flatten()
    pairs = torch.stack([places.repeat(2 * rounds), partners], dim=1)
    return order[pairs[torch.randperm(len(pairs), generator=generator).to(labels.device)]]
