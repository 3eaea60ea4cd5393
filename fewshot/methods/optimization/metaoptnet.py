import torch
from torch import Tensor, nn

from fewshot.backbones.precision import widened
from fewshot.config.options import Count, Fraction, Positive
from fewshot.methods.base import Backbone, EmbeddingMethod, Episode, Setup, Traits
from fewshot.methods.geometry import among_present
from fewshot.methods.once import solved_once
from fewshot.methods.svm import dual_svm


class MetaOptNet(EmbeddingMethod):
    """MetaOptNet (Lee, Maji, Ravichandran and Soatto 2019, arXiv 1904.03758): a linear SVM, trained through.

    With the support set's Gram matrix K and one-hot labels Y, the dual of Crammer and Singer's SVM is: minimise
    tr(A^T (K + I) A) / 2 - tr(A^T Y), where A <= C Y and each row of A, [supports, way], sums to 0. The I is that of
    the authors' code. The logits are a learned scale times X_query X_support^T A.

    As in the paper, an interior-point method finds A, and the outer gradient is that of its conditions of optimality.
    `label_smoothing` is the share of a query's target that goes to the other classes.
    """

    traits = Traits(test_options=("iterations",), training_options=("label_smoothing",))

    def __init__(
        self,
        backbone: Backbone,
        setup: Setup,
        *,
        inverse_penalty: Positive = 0.1,  # C
        scale: Positive = 1.0,  # where the learned multiplier of the logits starts
        iterations: Count = 15,  # of the interior-point solver
        label_smoothing: Fraction = 0.0,  # the share of a query's label that goes to the other classes
    ) -> None:
        super().__init__(backbone, setup)
        self.inverse_penalty, self.iterations, self.label_smoothing = inverse_penalty, iterations, label_smoothing
        self.scale = nn.Parameter(torch.tensor(float(scale)))

    def classify(self, episode: Episode) -> Tensor:
        weights = solved_once("weights", lambda: self._weights(episode))
        return among_present(self.scale * episode.query @ weights, episode)

    def loss(self, episode: Episode, query_labels: Tensor) -> Tensor:
        log_p, present = self(episode).log_softmax(-1), episode.membership().any(1, keepdim=True)
        own = log_p.gather(2, query_labels[..., None])[..., 0]
        others = (log_p.where(present, 0).sum(-1) - own) / (present.sum(-1) - 1).clamp_min(1)
        return -own.lerp(others, self.label_smoothing).mean()

    def _weights(self, episode: Episode) -> Tensor:
        support = widened(episode.support)
        gram = support @ support.mT + torch.eye(support.shape[1], device=support.device)
        return (support.mT @ dual_svm(gram, episode, self.inverse_penalty, self.iterations)).to(episode.support.dtype)
