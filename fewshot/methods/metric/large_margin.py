import torch
from torch import Tensor
from torch.nn import functional as F

from fewshot.config.options import NonNegative
from fewshot.methods.base import Backbone, Episode, Setup
from fewshot.methods.geometry import same_class, squared_distances
from fewshot.methods.metric.protonet import ProtoNet
from fewshot.methods.metric.triplet import triplet_hinges


class LargeMargin(ProtoNet):
    """Large-margin few-shot learning (Wang et al. 2018, arXiv 1807.02872).

    ProtoNet's loss, plus `weight` times the mean of max(0, d+ - d- + margin) on squared distances. The margin is set
    once, to half the mean length of the first batch's features. Testing is ProtoNet's.

    Departure: the triplets are all those of a query and two support examples, where the paper samples some.
    """

    margin: Tensor

    def __init__(self, backbone: Backbone, setup: Setup, *, weight: NonNegative = 1.0) -> None:
        super().__init__(backbone, setup)
        self.weight = weight
        self.register_buffer("margin", torch.zeros(()))

    def loss(self, episode: Episode, query_labels: Tensor) -> Tensor:
        features = episode.embedded(self.embed)
        self.margin.copy_(self.margin.where(self.margin > 0, features.query.detach().norm(dim=-1).mean() / 2))
        distances, same = squared_distances(features.query, features.support), same_class(episode, query_labels)
        hinges, _ = triplet_hinges(distances, same, self.margin, distances.detach().max() + 1)
        triplets = (same.sum(-1) * (~same).sum(-1)).sum(-1).clamp_min(1)
        own = F.cross_entropy(self.classify(features).flatten(0, 1), query_labels.flatten())
        return own + self.weight * (hinges / triplets).mean()
