from collections.abc import Iterator
from functools import partial

from torch import Tensor
from torch.nn import functional as F

from fewshot.config.options import NonNegative, Positive
from fewshot.methods.base import Backbone, Candidate, Episode, Setup, Traits
from fewshot.methods.geometry import balancing_weights
from fewshot.methods.zero_shot.class_names import ClassNames

_GRID = [50 / 500 ** (step / 19) for step in range(20)]  # from 50 down to 0.1


class TipAdapter(ClassNames):
    """Tip-Adapter (Zhang et al. 2022, arXiv 2207.09519): the class names, and a vote of the support examples.

    To the zero-shot logits, each support example adds weight * exp(-sharpness * (1 - cosine)) for its class. So a
    class without examples is still known by its name.

    Departures: the support set gains no augmented copies. Validation examples, where there are some, choose `weight`
    and `sharpness` from one grid for all data; for ImageNet the authors' code searches them on the test images.
    """

    traits = Traits(
        classes_from="support and vectors",
        test_options=("scale", "weight", "sharpness"),
        chosen_options=("weight", "sharpness"),
    )

    def __init__(
        self,
        backbone: Backbone,
        setup: Setup,
        *,
        scale: Positive = 100.0,  # multiplies the cosines to the names
        weight: NonNegative = 1.0,  # alpha, of the votes
        sharpness: Positive = 5.5,  # beta
    ) -> None:
        super().__init__(backbone, setup, scale=scale)
        self.weight, self.sharpness = weight, sharpness

    def classify(self, episode: Episode) -> Tensor:
        return self.with_votes(episode, self.keys(episode), self.weight, self.sharpness, episode.query)

    def candidates(self, episode: Episode) -> Iterator[Candidate]:
        keys = self.keys(episode)
        return (partial(self.with_votes, episode, keys, weight, sharpness) for sharpness in _GRID for weight in _GRID)

    def keys(self, episode: Episode) -> Tensor:
        return F.normalize(episode.support, dim=-1)

    def with_votes(self, episode: Episode, keys: Tensor, weight: float, sharpness: float, query: Tensor) -> Tensor:
        affinities = (-sharpness * (1 - F.normalize(query, dim=-1) @ keys.mT)).exp()
        votes = episode.membership() * balancing_weights(episode.support_labels, episode.way)[..., None]
        return self.scale * self.cosines_to_names(query, episode) + weight * affinities @ votes.to(affinities.dtype)
