"""A feature map as a set of local descriptors, one for each position."""

from dataclasses import replace

import torch
from torch import Tensor
from torch.nn import functional as F

from fewshot.backbones.task_norm import BatchNorm
from fewshot.methods.base import Backbone, EmbeddingMethod, Episode, Setup, Traits


class DescriptorMethod(EmbeddingMethod):
    """With `class_batches`, batch norm trains on a task's queries as one batch, and on each class's support as another.

    At one shot that batch is a single image. Li et al. then freeze the statistics early, and train on with those.
    """

    traits = Traits(needs_feature_maps=True)

    def __init__(self, backbone: Backbone, setup: Setup, class_batches: bool) -> None:
        super().__init__(backbone, setup)
        self.class_batches = class_batches and setup.feature_shape[1:] != (1, 1)  # one value has no variance

    def embed(self, inputs: Tensor) -> Tensor:
        """[examples, positions, channels], each descriptor at unit length."""
        return F.normalize(self.backbone.feature_map(inputs).flatten(2).mT, dim=-1)

    @property
    def trains_its_norms(self) -> bool:
        return any(each.training for each in self.backbone.modules() if isinstance(each, BatchNorm))

    def forward(self, episode: Episode) -> Tensor:
        if not (self.class_batches and self.trains_its_norms):
            return super().forward(episode)
        labels, orders = episode.support_labels.sort(stable=True)
        query = torch.stack([*map(self.embed, episode.query)])
        # Equal parts keep the shapes fixed. They are the classes wherever those have equal shots.
        support = [
            torch.cat([self.embed(examples[part]) for part in order.chunk(episode.way)])
            for examples, order in zip(episode.support, orders, strict=True)
        ]
        return self.classify(replace(episode, support=torch.stack(support), support_labels=labels, query=query))
