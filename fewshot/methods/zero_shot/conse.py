from torch import Tensor, nn
from torch.nn import functional as F

from fewshot.config.options import Count
from fewshot.methods.base import Backbone, Setup, Traits
from fewshot.methods.geometry import cosines
from fewshot.methods.zero_shot.base import ZeroShot


class ConSE(ZeroShot):
    """Convex combination of semantic embeddings (Norouzi et al. 2014, arXiv 1312.5650).

    An ordinary classifier of the seen classes is all that is trained. An image's vector is sum_t p_t s_t / sum_t p_t
    over its `top` likeliest seen classes, with their probabilities p and vectors s. A logit is the cosine to that.

    Departure: the class vectors are centred first.
    """

    traits = Traits(test_options=("top",))

    def __init__(self, backbone: Backbone, setup: Setup, *, top: Count = 10) -> None:
        super().__init__(backbone, setup)
        self.classifier, self.top = nn.Linear(setup.features, setup.train_classes), min(top, setup.train_classes)

    def batch_loss(self, features: Tensor, labels: Tensor) -> Tensor:
        return F.cross_entropy(self.classifier(features), labels)

    def scores(self, features: Tensor, class_vectors: Tensor) -> Tensor:
        logits, likeliest = self.classifier(features).topk(self.top)
        shares = logits.new_zeros(*logits.shape[:-1], len(self.seen_vectors)).scatter(-1, likeliest, logits.softmax(-1))
        return cosines(shares @ self.centred(self.seen_vectors), self.centred(class_vectors))
