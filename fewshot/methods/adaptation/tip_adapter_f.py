import math
from itertools import chain, islice

import torch
from torch import Tensor

from fewshot.config.options import Count, Natural, NonNegative, Positive
from fewshot.methods.adaptation.descent import cosine, epochs_of, support_loss, take_step
from fewshot.methods.base import Backbone, Episode, Setup, Traits
from fewshot.methods.once import solved_once
from fewshot.methods.zero_shot.tip_adapter import TipAdapter


class TipAdapterF(TipAdapter):
    """Tip-Adapter-F (Zhang et al. 2022, arXiv 2207.09519): Tip-Adapter, whose keys are tuned on the support set.

    `weight` and `sharpness` hold while the keys are tuned. Validation examples then choose those that answer.

    Departures: no augmentation, and the last epoch is kept. The authors' code keeps the best on the test images.
    """

    traits = Traits(
        test_options=("scale", "weight", "sharpness", "inner_epochs", "inner_batch", "inner_lr"), chosen_options=()
    )

    def __init__(
        self,
        backbone: Backbone,
        setup: Setup,
        *,
        scale: Positive = 100.0,  # multiplies the cosines to the names
        weight: NonNegative = 1.0,  # alpha, of the votes
        sharpness: Positive = 1.0,  # beta
        inner_epochs: Natural = 20,
        inner_batch: Count = 256,
        inner_lr: Positive = 1e-3,
    ) -> None:
        super().__init__(backbone, setup, scale=scale, weight=weight, sharpness=sharpness)
        self.test_steps: int = inner_epochs
        self.batch, self.lr = inner_batch, inner_lr

    def keys(self, episode: Episode) -> Tensor:
        return solved_once("keys", lambda: self._tuned(super(TipAdapterF, self).keys(episode), episode))

    def _tuned(self, start: Tensor, episode: Episode) -> Tensor:
        keys, steps = start.detach().requires_grad_(), self.test_steps * math.ceil(start.shape[1] / self.batch)
        optimizer = torch.optim.AdamW([keys], eps=1e-4)

        def loss(batch: Tensor) -> Tensor:
            logits = self.with_votes(episode, keys, self.weight, self.sharpness, episode.support[:, batch])
            return support_loss(logits, episode, batch)

        for step, batch in enumerate(islice(chain.from_iterable(epochs_of(episode, self.batch)), steps)):
            take_step(optimizer, lambda: loss(batch), self.lr * cosine(step / steps))  # noqa: B023
        return keys.detach()
