import math

import torch
from torch import Tensor

from fewshot.backbones.precision import widened
from fewshot.config.options import Count
from fewshot.methods.base import Backbone, Episode, Setup, Traits
from fewshot.methods.geometry import among_present, best_of_each_class
from fewshot.methods.metric.descriptors import DescriptorMethod
from fewshot.methods.query_groups import in_query_groups


class DN4(DescriptorMethod):
    """Deep Nearest Neighbour Neural Network (Li et al. 2019, arXiv 1903.12290).

    A class is the pool of all its support images' local descriptors.
    Each descriptor of a query finds its `neighbours` nearest in that pool, and the logit is the sum of all those
    cosines. A map with fewer positions than `neighbours` takes that many. No departure from the paper.
    """

    traits = Traits(test_options=("neighbours",))

    def __init__(
        self,
        backbone: Backbone,
        setup: Setup,
        *,
        neighbours: Count = 3,
        class_batches: bool = False,  # true: in training, batch norm sees the queries and each class apart
    ) -> None:
        super().__init__(backbone, setup, class_batches)
        self.neighbours = min(neighbours, math.prod(setup.feature_shape[1:]))

    def classify(self, episode: Episode) -> Tensor:
        _, supports, positions, _ = episode.support.shape

        def score(query: Tensor) -> Tensor:
            cosines = (episode.support.flatten(1, 2) @ query.flatten(1, 2).mT).unflatten(1, (supports, positions))
            return self._nearest_by_class(cosines, episode).unflatten(1, (-1, positions)).sum(2)

        return among_present(in_query_groups(score, episode.query, supports * positions**2), episode)

    def _nearest_by_class(self, cosines: Tensor, episode: Episode) -> Tensor:
        """[tasks, supports, positions, descriptors] -> [tasks, descriptors, way], at any shots and in fixed shapes."""
        if self.neighbours == 1:
            return best_of_each_class(cosines.amax(2).mT, episode)
        # A class's nearest descriptors are among the nearest of each of its images.
        candidates = cosines.topk(self.neighbours, dim=2, sorted=False).values.flatten(1, 2).mT
        labels = episode.support_labels.repeat_interleave(self.neighbours, dim=1)
        # Cosines span less than 4, so this sorts them class by class, the nearest first.
        order = (4 * labels[:, None] - widened(candidates.detach())).argsort(-1)
        counts = self.neighbours * episode.membership().sum(1)
        firsts = (counts.cumsum(1) - counts)[..., None] + torch.arange(self.neighbours, device=counts.device)
        places = firsts.flatten(1).clamp_max(labels.shape[1] - 1)[:, None].expand(-1, order.shape[1], -1)
        return candidates.gather(2, order.gather(2, places)).unflatten(2, (episode.way, -1)).sum(3)
