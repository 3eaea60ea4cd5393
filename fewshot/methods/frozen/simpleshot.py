from functools import partial
from typing import Literal

from torch import Tensor
from torch.nn import functional as F

from fewshot.methods.base import Backbone, Episode, Setup, Traits
from fewshot.methods.frozen.base import Centred
from fewshot.methods.geometry import among_present, class_means, squared_distances


class SimpleShot(Centred):
    """SimpleShot (Wang, Chao, Weinberger and van der Maaten 2019, arXiv 1911.04623).

    The nearest class mean, after the mean feature of the base classes is subtracted and each feature is scaled to
    unit length. The paper calls the three `transform`s UN, L2N and CL2N.

    Departure: the base mean is that of a sample.
    """

    traits = Traits(test_options=("transform",))

    def __init__(
        self,
        backbone: Backbone,
        setup: Setup,
        *,
        # none, unit, or centred: less the base classes' mean, then unit
        transform: Literal["none", "unit", "centred"] = "centred",
    ) -> None:
        super().__init__(backbone, setup)
        self.transform = transform

    def classify(self, episode: Episode) -> Tensor:
        if self.transform != "none":
            episode = episode.embedded(self.centred if self.transform == "centred" else partial(F.normalize, dim=-1))
        return among_present(-squared_distances(episode.query, class_means(episode)), episode)
