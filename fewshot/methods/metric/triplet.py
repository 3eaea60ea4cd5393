import torch
from torch import Tensor
from torch.nn import functional as F

from fewshot.config.options import Positive
from fewshot.methods.base import Backbone, EmbeddingMethod, Episode, Setup, Traits
from fewshot.methods.geometry import best_of_each_class, same_class, squared_distances

_FAR = 5.0  # no squared distance between unit vectors exceeds 4


class Triplet(EmbeddingMethod):
    """The triplet loss (Schroff, Kalenichenko and Philbin 2015, arXiv 1503.03832).

    Features have unit length. For an anchor at squared distance d+ from an example of its class and d- from
    one of another, the loss is max(0, d+ + margin - d-). A query takes the class of its nearest support example.

    Departure: each query is an anchor, with all pairs of support examples.
    The loss is the mean over the triplets that break the margin; the paper picks semi-hard negatives instead.
    """

    traits = Traits(training_options=("margin",))

    def __init__(self, backbone: Backbone, setup: Setup, *, margin: Positive = 0.2) -> None:
        super().__init__(backbone, setup)
        self.margin = margin

    def embed(self, inputs: Tensor) -> Tensor:
        return F.normalize(self.backbone(inputs), dim=-1)

    def classify(self, episode: Episode) -> Tensor:
        return best_of_each_class(-squared_distances(episode.query, episode.support), episode)

    def loss(self, episode: Episode, query_labels: Tensor) -> Tensor:
        features = episode.embedded(self.embed)
        distances = squared_distances(features.query, features.support)
        hinges, breaking = triplet_hinges(distances, same_class(episode, query_labels), self.margin, _FAR)
        return (hinges / breaking.clamp_min(1)).mean()


def triplet_hinges(
    distances: Tensor, same: Tensor, margin: Tensor | float, far: Tensor | float
) -> tuple[Tensor, Tensor]:
    """For each task: the sum of max(0, d+ + margin - d-), and how many are above 0. No distance reaches `far`."""
    # With the negatives sorted, those that break a positive's margin are the first ones. So the triplets are
    # summed without being listed, at any shots.
    negatives = distances.where(~same, far + margin).sort(-1).values
    limits = distances + margin
    breaking = torch.searchsorted(negatives.detach(), limits.detach()) * same
    hinges = breaking * limits - F.pad(negatives.cumsum(-1), (1, 0)).gather(-1, breaking)
    return hinges.sum((1, 2)), breaking.sum((1, 2))
