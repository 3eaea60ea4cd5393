from torch import Tensor

from fewshot.config.options import Positive
from fewshot.methods.base import Backbone, Episode, Setup, Traits
from fewshot.methods.finetune.heads import Head
from fewshot.methods.finetune.pretrained import Pretrained
from fewshot.methods.geometry import among_present, cosines
from fewshot.methods.once import solved_once
from fewshot.methods.ridge import dual_ridge


class KernelRidge(Pretrained):
    """Kernel ridge regression (Saunders, Gammerman and Vovk 1998) onto one-hot labels Y, on a pretrained backbone.

    With k(x, y) = exp(sharpness * (cos(x, y) - 1)), the logits are k(query, support) (K + penalty I)^-1 Y, where K is
    k among the support examples. A class may so have several clusters, and a query far from all scores near 0.
    """

    traits = Traits(test_options=("sharpness", "penalty"))

    def __init__(
        self,
        backbone: Backbone,
        setup: Setup,
        *,
        sharpness: Positive = 3.0,  # the kernel is exp(sharpness * (cosine - 1))
        penalty: Positive = 0.3,
    ) -> None:
        super().__init__(backbone, setup, Head("linear"))
        self.sharpness, self.penalty = sharpness, penalty

    def classify(self, episode: Episode) -> Tensor:
        def to_support(features: Tensor) -> Tensor:
            return (self.sharpness * (cosines(features, episode.support) - 1)).exp()

        dual = solved_once("dual", lambda: dual_ridge(to_support(episode.support), episode, self.penalty))
        return among_present(to_support(episode.query) @ dual, episode)
