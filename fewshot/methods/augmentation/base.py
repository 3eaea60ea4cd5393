"""What the methods of this family share."""

from abc import abstractmethod
from dataclasses import replace
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional as F

from fewshot.methods.base import Backbone, EmbeddingMethod, Episode, Setup, Traits
from fewshot.methods.geometry import among_present, class_means, cosines, same_class
from fewshot.methods.logistic import logistic_regression
from fewshot.methods.parts import gaussian

_REGRESSION_STEPS = 20
_SCALE = 10.0


class Augmenting(EmbeddingMethod):
    """Adds about `samples` made features to each class, and fits a logistic regression to all.

    Features are scaled so that their entries have a mean square of 1. The two controls are options of a trained run:
    `samples=0`, and `noise`, which puts that much Gaussian noise around the support in the generator's place.
    A backbone that is not frozen learns beside the generator, as a nearest class mean by cosine.
    """

    traits = Traits(freezes_parent=True, has_learned_head=True, test_options=("samples", "noise", "inverse_penalty"))

    def __init__(self, backbone: Backbone, setup: Setup, samples: int, noise: float, inverse_penalty: float) -> None:
        super().__init__(backbone, setup)
        self.samples, self.noise, self.inverse_penalty = samples, noise, inverse_penalty
        self.values_per_example = samples * setup.features // 4

    @abstractmethod
    def made(self, episode: Episode, each: int) -> Tensor:
        """[tasks, supports, each, features]: new examples of each support example's class."""

    def generator_loss(self, episode: Episode, query_labels: Tensor) -> Tensor:
        """On features that count as constants."""
        raise NotImplementedError

    def embed(self, inputs: Tensor) -> Tensor:
        features = self.backbone(inputs)
        return F.normalize(features, dim=-1) * features.shape[-1] ** 0.5

    def enlarged(self, episode: Episode) -> Episode:
        support, labels = episode.support, episode.support_labels
        if not (each := -(-self.samples * episode.way // support.shape[1])):
            return episode
        if self.noise:
            made = support[:, :, None] + self.noise * self.gaussian(support, each, support.shape[-1])
        else:
            made = self.made(episode, each)
        support = torch.cat([support, made.flatten(1, 2)], 1)
        labels = torch.cat([labels, labels.repeat_interleave(each, 1)], 1)
        return replace(episode, support=support, support_labels=labels)

    def classify(self, episode: Episode) -> Tensor:
        enlarged = self.enlarged(episode).embedded(partial(F.normalize, dim=-1))
        # So that mere copies of the support set would change nothing.
        inverse_penalty = self.inverse_penalty * episode.support.shape[1] / enlarged.support.shape[1]
        return logistic_regression(enlarged, inverse_penalty, _REGRESSION_STEPS)

    def loss(self, episode: Episode, query_labels: Tensor) -> Tensor:
        features = episode.embedded(self.embed)
        loss = self.generator_loss(features.embedded(Tensor.detach), query_labels)
        if self.backbone.is_frozen:
            return loss
        logits = among_present(_SCALE * cosines(features.query, class_means(features)), features)
        return loss + F.cross_entropy(logits.flatten(0, 1), query_labels.flatten())

    def gaussian(self, support: Tensor, *shape: int, seed: int = 0) -> Tensor:
        """[tasks, supports, *shape]"""
        return gaussian(support, support.shape[1], *shape, is_training=self.training, seed=seed)


def partners(episode: Episode, query_labels: Tensor) -> Tensor:
    """For each query, a random support example of its class."""
    same = same_class(episode, query_labels)
    places = (same + torch.rand_like(same, dtype=episode.query.dtype) / 2).argmax(-1)
    return episode.support.take_along_dim(places[..., None], 1)


def joined(*parts: Tensor) -> Tensor:
    """Along the last axis. The others are broadcast."""
    leading = torch.broadcast_shapes(*(part.shape[:-1] for part in parts))
    return torch.cat([part.expand(*leading, -1) for part in parts], -1)
