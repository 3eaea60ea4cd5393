import math
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fewshot.config.options import Fraction
from fewshot.errors import UsageError
from fewshot.methods.base import Backbone, Episode, Setup
from fewshot.methods.geometry import among_present
from fewshot.methods.metric.descriptors import DescriptorMethod
from fewshot.methods.query_groups import in_query_groups

_FIRST_SCALE = 50.0


class CovaMNet(DescriptorMethod):
    """Covariance Metric Networks (Li et al. 2019, AAAI).

    A class is the covariance C of all its support images' local descriptors, [tasks, way, channels, channels].
    A query's descriptor x scores x.C.x, which is large along the class's main directions, and the logit is the
    sum of these under a learned weight w for each position. That is the inner product of C with the sum of
    w x x^T, and is computed so: a matrix for each query, and nothing for each pair.

    `unit_length=query_channels` is the authors' code: the support stays as it is, each channel of a query has unit
    length over the positions, and the weights start near zero. With `descriptors`, all descriptors have unit length
    and the weights start equal, which learns sooner. `dropout` acts on the scores of the positions. As in that
    code, it ends when batch norm is frozen.
    """

    def __init__(
        self,
        backbone: Backbone,
        setup: Setup,
        *,
        # or query_channels, as in the authors' code
        unit_length: Literal["descriptors", "query_channels"] = "descriptors",
        dropout: Fraction = 0.0,  # of the positions' scores, while the backbone's batch norm is trained
        class_batches: bool = False,  # true: in training, batch norm sees the queries and each class apart
    ) -> None:
        super().__init__(backbone, setup, class_batches)
        positions = math.prod(setup.feature_shape[1:])
        if positions == 1:
            raise UsageError(
                "method=covamnet takes a covariance over the positions of a feature map, and this backbone's has "
                "only one. Use backbone=conv4_local, or larger images."
            )
        self.scales_channels, self.dropout = unit_length == "query_channels", dropout
        self.has_learned_head = self.scales_channels
        self.position_weights = nn.Parameter(torch.ones(positions, 1))
        self.scale = 1.0 if self.scales_channels else _FIRST_SCALE / positions
        if self.scales_channels:
            nn.init.normal_(self.position_weights, std=0.02)

    def embed(self, inputs: Tensor) -> Tensor:
        return self.backbone.feature_map(inputs).flatten(2).mT if self.scales_channels else super().embed(inputs)

    def classify(self, episode: Episode) -> Tensor:
        covariances, weights = self._covariances(episode), self.position_weights * self.scale
        query = F.normalize(episode.query, dim=2) if self.scales_channels else episode.query
        if self.dropout and self.trains_its_norms:  # each pair loses positions of its own
            forms = (torch.einsum("tqpc,twcd->tqwpd", query, covariances) * query[:, :, None]).sum(-1)
            return among_present(F.dropout(forms, self.dropout) @ weights[:, 0], episode)

        def score(group: Tensor) -> Tensor:
            return ((weights * group).mT @ group).flatten(2) @ covariances.flatten(2).mT

        return among_present(in_query_groups(score, query, covariances[0, 0].numel()), episode)

    def _covariances(self, episode: Episode) -> Tensor:
        support, membership = episode.support, episode.membership().to(episode.support.dtype)
        counts = support.shape[2] * membership.sum(1).clamp_min(1)[..., None]
        means = membership.mT @ support.sum(2) / counts
        centred = support - (membership @ means)[:, :, None]
        scatter = membership.mT @ (centred.mT @ centred).flatten(2)
        return (scatter / (counts - 1)).unflatten(2, (support.shape[3], -1))
