import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fewshot.methods.base import Backbone, Setup, Traits
from fewshot.methods.zero_shot.base import ZeroShot


class ALE(ZeroShot):
    """Attribute label embedding (Akata et al. 2013): a logit is f(x)^T W a, for a class's unit vector a.

    With r the number of wrong classes that come within a margin of 1 of the right one, the loss is their mean hinge
    times 1 + 1/2 + ... + 1/r. So the first places of the ranking count most.

    Departures: the features have length 10, and the class vectors are centred first. The paper estimates r by sampling.
    """

    traits = Traits(freezes_parent=True)

    def __init__(self, backbone: Backbone, setup: Setup) -> None:
        super().__init__(backbone, setup)
        self.compatibility = nn.Linear(setup.features, setup.vector_size, bias=False)

    def scores(self, features: Tensor, class_vectors: Tensor) -> Tensor:
        return self.compatibility(10 * F.normalize(features, dim=-1)) @ self.centred(class_vectors).mT

    def batch_loss(self, features: Tensor, labels: Tensor) -> Tensor:
        scores = self.scores(features, self.seen_vectors)
        hinges = (1 + scores - scores.gather(1, labels[:, None])).relu().scatter(1, labels[:, None], 0.0)
        harmonic = (1 / torch.arange(1, scores.shape[1] + 1, device=scores.device, dtype=scores.dtype)).cumsum(0)
        within = (hinges > 0).sum(1).clamp_min(1)
        return (harmonic[within - 1] * hinges.sum(1) / within).mean()
