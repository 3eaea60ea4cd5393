import math
from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fewshot.config.options import NonNegative, Positive
from fewshot.methods.base import Backbone, EmbeddingMethod, Episode, Setup, Traits
from fewshot.methods.geometry import among_present
from fewshot.methods.once import solved_once

_CHANNELS_OF_CONV4 = 64


class FRN(EmbeddingMethod):
    """Feature Map Reconstruction Networks (Wertheimer, Tang and Hariharan 2021, arXiv 2012.01506).

    S stacks a class's local descriptors, [shots * positions, channels]. Ridge regression rebuilds a query's
    descriptors Q from them, as rho Q (S^T S + lambda I)^-1 S^T S, with lambda = penalty * rows of S / channels.
    The logit is minus scale times the mean squared error of a position. The penalty, rho and the scale are learned.

    The authors divide a ResNet's maps by the root of their channels, and not those of Conv-4. Without `divide_maps`,
    that is done where there are more than Conv-4's 64. Their `auxiliary` loss, with a weight of 0.03, keeps the
    classes' descriptors apart. Their first stage is `pretraining`: plain batches, which are rebuilt from a learned
    map for each base class.
    """

    traits = Traits(needs_feature_maps=True, training_options=("auxiliary", "pretraining"))

    def __init__(
        self,
        backbone: Backbone,
        setup: Setup,
        *,
        penalty: Positive = 1.0,  # where the learned ridge penalty starts
        scale: Positive = 1.0,  # where the learned multiplier of the logits starts
        # by the root of their channels; null: where there are over 64, as the authors do for ResNet-12
        divide_maps: bool | None = None,
        # the weight of a loss that keeps the classes' descriptors apart; the paper has 0.03
        auxiliary: NonNegative = 0.0,
        # true: train on plain batches, which are rebuilt from a learned map of each base class
        pretraining: bool = False,
    ) -> None:
        super().__init__(backbone, setup)
        self.log_penalty = nn.Parameter(torch.tensor(math.log(penalty)), requires_grad=not pretraining)
        self.log_rho = nn.Parameter(torch.zeros(()), requires_grad=not pretraining)
        self.scale = nn.Parameter(torch.tensor(float(scale)))
        self.values_per_example = setup.features**2
        is_divided = setup.features > _CHANNELS_OF_CONV4 if divide_maps is None else divide_maps
        self.divisor = setup.features**0.5 if is_divided else 1
        self.auxiliary = auxiliary
        self.pretraining = pretraining
        if pretraining:
            self.trains_on, positions = "examples", math.prod(setup.feature_shape[1:])
            self.class_maps = nn.Parameter(torch.randn(setup.train_classes, positions, setup.features))

    def idle_options(self) -> dict[str, str]:
        return {"auxiliary": "method.pretraining has no support set"} if self.pretraining else {}

    def take_over(self, weights: Mapping[str, Tensor]) -> None:
        if "class_maps" in weights:
            self.load_state_dict({"scale": weights["scale"]}, strict=False)

    def embed(self, inputs: Tensor) -> Tensor:
        """[examples, positions, channels]"""
        return self.backbone.feature_map(inputs).flatten(2).mT / self.divisor

    def loss(self, episode: Episode, query_labels: Tensor) -> Tensor:
        if self.pretraining:
            return F.cross_entropy(self._base_class_logits(self.embed(episode.query[0])), query_labels[0])
        features = episode.embedded(self.embed)
        loss = F.cross_entropy(self.classify(features).flatten(0, 1), query_labels.flatten())
        return loss + self.auxiliary * _overlap(features) if self.auxiliary else loss

    def _base_class_logits(self, query: Tensor) -> Tensor:
        """In the dual form, as a class has far fewer descriptors than channels. rho is 1 here."""
        maps, (positions, channels) = self.class_maps, self.class_maps.shape[1:]
        grams, penalty = maps @ maps.mT, self.log_penalty.exp() * positions / channels
        products = query.flatten(0, 1) @ maps.mT
        weights = products @ torch.linalg.inv_ex(grams + penalty * torch.eye(positions, device=maps.device))[0]
        errors = query.square().sum(-1).flatten() + (weights * (weights @ grams - 2 * products)).sum(-1)
        return -self.scale * errors.unflatten(1, query.shape[:2]).mean(2).T

    def classify(self, episode: Episode) -> Tensor:
        query, squared_errors = episode.query, solved_once("errors", lambda: self._squared_errors(episode))
        # The error is Q E, and its squared length is the sum of the entries of (Q^T Q) * (E E^T).
        distances = (query.mT @ query).flatten(2) @ squared_errors.flatten(2).mT / query.shape[2]
        return among_present(-self.scale * distances, episode)

    def _squared_errors(self, episode: Episode) -> Tensor:
        support, (positions, channels) = episode.support, episode.support.shape[2:]
        members, identity = episode.membership().to(support.dtype).mT, torch.eye(channels, device=support.device)
        grams = (members @ (support.mT @ support).flatten(2)).unflatten(2, (channels, channels))
        penalties = self.log_penalty.exp() * members.sum(-1).clamp_min(1) * positions / channels
        projections, _ = torch.linalg.solve_ex(grams + penalties[..., None, None] * identity, grams)
        errors = self.log_rho.exp() * projections - identity
        return errors @ errors.mT


def _overlap(episode: Episode) -> Tensor:
    """The squared products of all descriptors of different classes. As in the authors' code, the whole support set,
    and not each descriptor, is brought to unit length.
    """
    rows = F.normalize(episode.support.flatten(1)).view_as(episode.support).flatten(1, 2)
    labels = episode.support_labels.repeat_interleave(episode.support.shape[2], dim=1)
    return ((rows @ rows.mT).square() * (labels[..., None] < labels[:, None])).sum((1, 2)).mean()
