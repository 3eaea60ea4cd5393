import math
from collections.abc import Mapping
from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fewshot.config.options import Count
from fewshot.methods.base import Backbone, EmbeddingMethod, Episode, Setup, Traits
from fewshot.methods.geometry import among_present, class_means, cosines

_FIRST_SCALE = 10.0


class Dynamic(EmbeddingMethod):
    """Dynamic few-shot learning without forgetting (Gidaris and Komodakis 2018, arXiv 1804.09458).

    A cosine classifier has a weight for each base class. A new class's weight is a * its mean unit feature + b * a mix
    of the base weights, where each support example attends to those by softmax(scale * cos(Q z, key)).

    Training takes plain batches. In each of `tasks` tasks, `episode.way` of the batch's classes pose as new: their
    weights are hidden, and generated from a few examples. The other examples are classified among all classes, and
    the new classes' queries weigh as much as the rest together.

    Departures: the backbone keeps its last ReLU. The keys start as the pretrained weights.
    """

    traits = Traits(trains_on="examples", freezes_parent=True, has_learned_head=True)

    def __init__(self, backbone: Backbone, setup: Setup, *, tasks: Count = 8) -> None:
        super().__init__(backbone, setup)
        self.tasks, self.shot, self.way = tasks, setup.train_shot, max(1, min(setup.way, setup.train_classes - 1))
        self.weights = nn.Parameter(torch.randn(setup.train_classes, setup.features) / setup.features**0.5)
        self.keys, self.query_map = nn.Parameter(self.weights.detach().clone()), nn.Parameter(torch.eye(setup.features))
        self.of_mean, self.of_mix = nn.Parameter(torch.ones(setup.features)), nn.Parameter(torch.ones(setup.features))
        self.log_scales = nn.Parameter(torch.full((2,), math.log(_FIRST_SCALE)))  # of the logits, and of the attention

    @torch.no_grad()
    def take_over(self, weights: Mapping[str, Tensor]) -> None:
        if (pretrained := weights.get("pretraining.weight")) is not None and pretrained.shape == self.weights.shape:
            self.weights.copy_(F.normalize(pretrained))
            self.keys.copy_(self.weights)

    def generated(self, episode: Episode, hidden: Tensor | None = None) -> Tensor:
        """[tasks, way, features]. `hidden`, [tasks, base classes], are those that may not be attended to."""
        unit = F.normalize(episode.support, dim=-1)
        scores = self.log_scales[1].exp() * cosines(unit @ self.query_map, self.keys)
        scores = scores if hidden is None else scores.masked_fill(hidden[:, None], -torch.inf)
        each = self.of_mean * unit + self.of_mix * (scores.softmax(-1) @ F.normalize(self.weights))
        return class_means(replace(episode, support=each))

    def classify(self, episode: Episode) -> Tensor:
        return among_present(self._logits(episode.query, self.generated(episode)), episode)

    def classify_with_base_classes(self, episode: Episode, base_means: Tensor) -> Tensor:
        return torch.cat([self.classify(episode), self._logits(episode.query, self.weights)], -1)

    def loss(self, episode: Episode, query_labels: Tensor) -> Tensor:
        features, labels = self.embed(episode.query[0]), query_labels[0]
        members = labels == torch.arange(len(self.weights), device=labels.device)[:, None]
        # Classes that have a query to spare come first.
        new = (
            (features.new_empty(self.tasks, len(members)).uniform_() + (members.sum(1) > self.shot))
            .topk(self.way)
            .indices
        )
        hidden = members.new_zeros(self.tasks, len(members)).scatter(1, new, True)
        is_member, places = members[new].to(features.dtype).topk(min(self.shot, len(labels)))
        own = torch.arange(self.way, device=labels.device)[:, None].where(is_member > 0, -1)
        weights = self.generated(Episode(features[places.flatten(1)], own.flatten(1), features[None], self.way), hidden)

        logits = self._logits(features, self.weights).expand(self.tasks, -1, -1)
        logits = logits.scatter(2, new[:, None].expand(-1, len(labels), -1), self._logits(features, weights))
        losses = F.cross_entropy(logits.mT, labels.expand(self.tasks, -1), reduction="none")
        is_support = torch.zeros_like(losses).scatter_add(1, places.flatten(1), is_member.flatten(1)) > 0
        groups = (hidden[:, labels] & ~is_support, ~hidden[:, labels])
        return torch.stack([(losses * group).sum() / group.sum().clamp_min(1) for group in groups]).mean()

    def _logits(self, features: Tensor, weights: Tensor) -> Tensor:
        return self.log_scales[0].exp() * cosines(features, weights)
