import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fewshot.config.options import NonNegative, Positive
from fewshot.methods.base import Backbone, Setup
from fewshot.methods.geometry import cosines
from fewshot.methods.zero_shot.base import ZeroShot

_WARM_UP_SCALE = 16.0


class DeViSE(ZeroShot):
    """DeViSE (Frome et al. 2013): embed images and class vectors in one space, and take the nearest class.

    f is the backbone and a linear layer; g centres a class vector and, with `learn_class_map`, applies a learned
    matrix that starts as the identity. Both end at unit length, and the logit is f(x) . g(y). The loss is
    max(0, margin - f(x) . g(y) + max over the other classes y' of f(x) . g(y')).

    Departures: the paper sums over the other classes until one breaks the margin, and leaves f at any length. It starts
    from a pretrained classifier; in its place, a softmax loss on the same logits fades over the first `warm_up`.
    """

    warm_up_weight: Tensor

    def __init__(
        self,
        backbone: Backbone,
        setup: Setup,
        *,
        margin: Positive = 0.1,
        learn_class_map: bool = False,  # learn a matrix on the class vectors too
        warm_up: NonNegative = 0.5,  # the share of training over which a softmax loss fades
    ) -> None:
        super().__init__(backbone, setup)
        self.image_map = nn.Linear(setup.features, setup.vector_size)
        self.class_map = nn.Parameter(torch.eye(setup.vector_size)) if learn_class_map else None
        self.margin, self.warm_up = margin, warm_up
        self.register_buffer("warm_up_weight", torch.zeros(()), persistent=False)

    def before_training_step(self, progress: float) -> None:
        self.warm_up_weight.fill_(1 - progress / self.warm_up if progress < self.warm_up else 0)

    def scores(self, features: Tensor, class_vectors: Tensor) -> Tensor:
        classes = self.centred(class_vectors)
        return cosines(self.image_map(features), classes if self.class_map is None else classes @ self.class_map)

    def batch_loss(self, features: Tensor, labels: Tensor) -> Tensor:
        scores = self.scores(features, self.seen_vectors)
        own, best_other = scores.gather(1, labels[:, None])[:, 0], scores.scatter(1, labels[:, None], -1.0).amax(1)
        hinge = (self.margin - own + best_other).relu().mean()
        return hinge + self.warm_up_weight * F.cross_entropy(_WARM_UP_SCALE * scores, labels)
