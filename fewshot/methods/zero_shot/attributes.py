from torch import Tensor, nn
from torch.nn import functional as F

from fewshot.methods.base import Backbone, Setup, Traits
from fewshot.methods.zero_shot.base import ZeroShot


class Attributes(ZeroShot):
    """Direct attribute prediction (Lampert, Nickisch and Harmeling 2009): predict them, then look the class up.

    Each attribute m has a classifier p(a_m | x), trained on the attributes of each image's class. A class with the
    attributes a has the logit sum_m log(p(a_m | x) / p(a_m)), where p(a_m) is its mean over the seen classes. An
    attribute that all seen classes share is left out: nothing can be learned about it.

    Departure: the classifiers are one linear layer, trained with the backbone, in place of an SVM for each.
    """

    traits = Traits(classes_from="attributes")

    def __init__(self, backbone: Backbone, setup: Setup) -> None:
        super().__init__(backbone, setup)
        self.predictor = nn.Linear(setup.features, setup.vector_size)

    def batch_loss(self, features: Tensor, labels: Tensor) -> Tensor:
        return F.binary_cross_entropy_with_logits(self.predictor(features), self.seen_vectors[labels])

    def scores(self, features: Tensor, class_vectors: Tensor) -> Tensor:
        logits, varies = self.predictor(features), self.seen_vectors.amax(0) > self.seen_vectors.amin(0)
        prior = self.seen_vectors.mean(0).where(varies, 0.5)
        present = (F.logsigmoid(logits) - prior.log()) * varies
        absent = (F.logsigmoid(-logits) - (1 - prior).log()) * varies
        return present @ class_vectors.mT + absent @ (1 - class_vectors).mT
