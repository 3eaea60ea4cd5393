import math

import torch
from torch import Tensor, nn

from fewshot.backbones.base import Backbone
from fewshot.config.options import Positive
from fewshot.data.episode import Episode
from fewshot.methods.base import EmbeddingMethod, Setup
from fewshot.methods.geometry import among_present
from fewshot.methods.once import solved_once


class FRN(EmbeddingMethod):
    """Feature Map Reconstruction Networks (Wertheimer, Tang and Hariharan 2021, arXiv 2012.01506).

    S stacks a class's local descriptors, [shots * positions, channels]. Ridge regression rebuilds a query's
    descriptors Q from them, as rho Q (S^T S + lambda I)^-1 S^T S, with lambda = penalty * rows of S / channels.
    The logit is minus scale times the mean squared error of a position. The penalty, rho and the scale are learned.

    Departure: there is no second loss that keeps the classes' descriptors apart.
    """

    needs_feature_maps = True

    def __init__(self, backbone: Backbone, setup: Setup, *, penalty: Positive = 1.0, scale: Positive = 1.0) -> None:
        super().__init__(backbone, setup)
        self.log_penalty, self.log_rho = nn.Parameter(torch.tensor(math.log(penalty))), nn.Parameter(torch.zeros(()))
        self.scale = nn.Parameter(torch.tensor(float(scale)))
        self.values_per_example = setup.features**2

    def embed(self, inputs: Tensor) -> Tensor:
        """[examples, positions, channels]"""
        return self.backbone.feature_map(inputs).flatten(2).mT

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
