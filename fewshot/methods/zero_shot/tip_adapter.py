from torch import Tensor

from fewshot.config.options import NonNegative, Positive
from fewshot.methods.base import Backbone, Episode, Setup, Traits
from fewshot.methods.geometry import balancing_weights, cosines
from fewshot.methods.zero_shot.class_names import ClassNames


class TipAdapter(ClassNames):
    """Tip-Adapter (Zhang et al. 2022, arXiv 2207.09519): the class names, and a vote of the support examples.

    To the zero-shot logits, each support example adds weight * exp(-sharpness * (1 - cosine)) for its class. So a
    class without examples is still known by its name.

    Departure: the support set gains no augmented copies. Choose `weight` and `sharpness` on validation classes; for
    ImageNet the authors' code searches them on the test images.
    """

    traits = Traits(classes_from="support and vectors", test_options=("scale", "weight", "sharpness"))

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
        affinities = (-self.sharpness * (1 - cosines(episode.query, episode.support))).exp()
        votes = episode.membership() * balancing_weights(episode.support_labels, episode.way)[..., None]
        return self.by_name(episode) + self.weight * affinities @ votes.to(affinities.dtype)
