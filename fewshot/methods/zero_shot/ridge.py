from torch import Tensor, nn
from torch.nn import functional as F

from fewshot.config.options import NonNegative
from fewshot.methods.base import Backbone, Setup, Traits
from fewshot.methods.geometry import cosines
from fewshot.methods.zero_shot.base import ZeroShot


class OutputCodes(ZeroShot):
    """Semantic output codes (Palatucci et al. 2009): regress to the class's vector, then take the nearest.

    The loss is the mean of |W f(x) + b - a|^2, plus `penalty` times |W|^2.

    Departures: that ridge regression is solved by the run's optimiser, and not in closed form. Features and centred
    class vectors have unit length, and the nearest class is that of the highest cosine.
    """

    traits = Traits(freezes_parent=True)

    def __init__(self, backbone: Backbone, setup: Setup, *, penalty: NonNegative = 1e-4) -> None:
        super().__init__(backbone, setup)
        self.regression, self.penalty = nn.Linear(setup.features, setup.vector_size), penalty

    def scores(self, features: Tensor, class_vectors: Tensor) -> Tensor:
        return cosines(self.regression(F.normalize(features, dim=-1)), self.centred(class_vectors))

    def batch_loss(self, features: Tensor, labels: Tensor) -> Tensor:
        errors = self.regression(F.normalize(features, dim=-1)) - self.centred(self.seen_vectors)[labels]
        return errors.square().sum(-1).mean() + self.penalty * self.regression.weight.square().sum()
