import math

import torch
from torch import Tensor

from fewshot.backbones.base import Backbone
from fewshot.config.options import Count
from fewshot.data.episode import Episode
from fewshot.methods.base import Setup
from fewshot.methods.metric.descriptors import DescriptorMethod
from fewshot.methods.query_groups import in_query_groups


class DN4(DescriptorMethod):
    """Deep Nearest Neighbour Neural Network (Li et al. 2019, arXiv 1903.12290).

    A class is the pool of all its support images' local descriptors, [tasks, way, shots * positions, channels].
    Each descriptor of a query finds its `neighbours` nearest in that pool, and the logit is the sum of all those
    cosines. A map with fewer positions than `neighbours` takes that many. No departure from the paper.
    """

    test_options = ("neighbours",)

    def __init__(self, backbone: Backbone, setup: Setup, *, neighbours: Count = 3) -> None:
        super().__init__(backbone, setup)
        self.neighbours = min(neighbours, math.prod(setup.feature_shape[1:]))

    def classify(self, episode: Episode) -> Tensor:
        pools, is_filler = self._pools(episode)
        positions = episode.query.shape[2]

        def score(query: Tensor) -> Tensor:
            cosines = (pools.flatten(1, 2) @ query.flatten(1, 2).mT).unflatten(1, pools.shape[1:3])
            if is_filler is not None:
                cosines.masked_fill_(is_filler[..., None], -torch.inf)
            nearest = cosines.amax(2) if self.neighbours == 1 else cosines.topk(self.neighbours, dim=2).values.sum(2)
            return nearest.unflatten(2, (-1, positions)).sum(3).mT

        return in_query_groups(score, episode.query, pools[0, ..., 0].numel() * positions)

    def _pools(self, episode: Episode) -> tuple[Tensor, Tensor | None]:
        """Where shots are unequal, the smaller pools are filled up, and the second result marks the filling."""
        membership, (_, supports, positions, _) = episode.membership().mT, episode.support.shape
        # Training episodes have equal shots, and a compiled step may not look at values.
        shots = supports // episode.way if self.training else int(membership.sum(-1).max())
        is_member, places = membership.byte().topk(shots)
        pools = episode.support[torch.arange(episode.tasks, device=places.device)[:, None, None], places].flatten(2, 3)
        return pools, None if shots * episode.way == supports else (is_member == 0).repeat_interleave(positions, -1)
