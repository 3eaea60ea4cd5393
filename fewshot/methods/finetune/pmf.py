from functools import partial

import torch
from torch import Tensor
from torch.nn import functional as F

from fewshot.config.options import Natural, NonNegative, Positive
from fewshot.errors import UsageError
from fewshot.methods.base import Backbone, Episode, Setup, Traits
from fewshot.methods.functional import run_with
from fewshot.methods.geometry import balancing_weights, weighted_cross_entropy
from fewshot.methods.inner_loop import Adam, Parameters, adapt, map_tasks, trainable
from fewshot.methods.metric.meta_baseline import MetaBaseline
from fewshot.methods.once import solved_once

_MOST_SHIFT = 1 / 8  # of the side


class PMF(MetaBaseline):
    """Pretrain, meta-train, fine-tune (Hu, Li, Stühmer, Kim and Hospedales 2022, arXiv 2204.07305).

    A backbone that was pretrained without labels is trained as `MetaBaseline`. At test it is tuned on each task by
    Adam: altered copies of the support images are the queries, and the support images give the class means.

    Departures: `inner_lr` is an option, to be swept on validation, where the paper picks it for each domain on five
    episodes. Every step alters the images, in colour and place, and every task takes the same random numbers.
    """

    traits = Traits(test_options=("inner_steps", "inner_lr"))

    def __init__(
        self,
        backbone: Backbone,
        setup: Setup,
        *,
        scale: Positive = 10.0,
        inner_steps: Natural = 50,
        inner_lr: NonNegative = 1e-4,  # sweep it on validation; the paper tries 0, 1e-4, 1e-3 and 1e-2
    ) -> None:
        super().__init__(backbone, setup, scale=scale)
        if len(setup.input_shape) != 3:
            raise UsageError("P>M>F is for images, as it alters their colours and places.")
        self.test_steps: int = inner_steps
        self.rule = Adam(inner_lr)
        self.embeds_once = backbone.is_frozen or not (inner_steps and inner_lr)

    def idle_options(self) -> dict[str, str]:
        reason = "the backbone is frozen (see backbone.frozen and backbone.trained_blocks)"
        return dict.fromkeys(self.traits.test_options, reason) if self.backbone.is_frozen else {}

    def forward(self, episode: Episode) -> Tensor:
        if self.training or self.embeds_once:
            return super().forward(episode)

        def solve(support: Tensor, labels: Tensor, query: Tensor) -> Tensor:
            def logits(parameters: Parameters, inputs: Tensor) -> Tensor:
                task = Episode(support[None], labels[None], inputs[None], episode.way)
                return self.classify(task.embedded(partial(run_with, self.backbone, parameters)))[0]

            def loss(parameters: Parameters, numbers: Tensor) -> Tensor:
                return weighted_cross_entropy(logits(parameters, altered(support, numbers)), labels, balance)

            balance = balancing_weights(labels, episode.way)
            tuned = solved_once("tuned", lambda: adapt(loss, trainable(self.backbone), all_numbers, self.rule)[0])
            return logits(tuned, query)

        all_numbers = torch.rand(
            self.test_steps, episode.support.shape[1], 5, generator=torch.Generator().manual_seed(0)
        )
        all_numbers = all_numbers.to(episode.support)
        return map_tasks(solve, episode.support, episode.support_labels, episode.query)


def altered(images: Tensor, numbers: Tensor) -> Tensor:
    """In brightness, saturation, contrast and place, by [images, 5] numbers from 0 to 1. A half changes nothing."""
    brightness, saturation, contrast = numbers[:, :3, None, None].split(1, dim=1)
    images = images + brightness - 0.5
    images = images.mean(1, keepdim=True) + 2 * saturation * (images - images.mean(1, keepdim=True))
    images = images.mean((1, 2, 3), keepdim=True) + (contrast + 0.5) * (images - images.mean((1, 2, 3), keepdim=True))
    shifts = F.pad(2 * _MOST_SHIFT * (2 * numbers[:, 3:, None] - 1), (2, 0))
    grid = F.affine_grid(torch.eye(2, 3).to(numbers) + shifts, list(images.shape), align_corners=False)
    return F.grid_sample(images, grid, mode="nearest", align_corners=False)
