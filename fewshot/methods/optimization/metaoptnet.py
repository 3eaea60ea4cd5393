import torch
from torch import Tensor, nn

from fewshot.backbones.base import Backbone
from fewshot.config.options import Count, Positive
from fewshot.data.episode import Episode
from fewshot.methods.base import EmbeddingMethod, Setup
from fewshot.methods.geometry import among_present, balancing_weights
from fewshot.methods.once import solved_once


class MetaOptNet(EmbeddingMethod):
    """MetaOptNet (Lee, Maji, Ravichandran and Soatto 2019, arXiv 1904.03758): a linear SVM, trained through.

    With the support set's Gram matrix K and one-hot labels Y, the dual of Crammer and Singer's SVM is: minimise
    tr(A^T (K + I) A) / 2 - tr(A^T Y), where A <= C Y and each row of A, [supports, way], sums to 0. The I is that of
    the authors' code. The logits are a learned scale times X_query X_support^T A.

    Departure: the problem is solved by accelerated projected gradient descent, and the outer gradient goes through
    those `iterations`. The paper has an interior-point solver, and differentiates its conditions of optimality.
    """

    test_options = ("iterations",)

    def __init__(
        self,
        backbone: Backbone,
        setup: Setup,
        *,
        inverse_penalty: Positive = 0.1,
        scale: Positive = 1.0,
        iterations: Count = 50,
    ) -> None:
        super().__init__(backbone, setup)
        self.inverse_penalty, self.iterations = inverse_penalty, iterations
        self.scale = nn.Parameter(torch.tensor(float(scale)))

    def classify(self, episode: Episode) -> Tensor:
        weights = solved_once("weights", lambda: episode.support.mT @ self._dual(episode))
        return among_present(self.scale * episode.query @ weights, episode)

    def _dual(self, episode: Episode) -> Tensor:
        support, targets = episode.support, episode.membership().to(episode.support.dtype)
        gram = support @ support.mT + torch.eye(support.shape[1], device=support.device)
        limits = self.inverse_penalty * balancing_weights(episode.support_labels, episode.way)[..., None].to(gram.dtype)
        rate = 1 / gram.detach().abs().sum(-1, keepdim=True)  # for each row, which keeps a step from overshooting
        dual = ahead = torch.zeros_like(targets)
        for step in range(self.iterations):
            slack = limits * targets - ahead + rate * (gram @ ahead - targets)
            earlier, dual = dual, limits * targets - _on_simplex(among_present(slack, episode), limits)
            ahead = dual + step / (step + 3) * (dual - earlier)
        return dual


def _on_simplex(values: Tensor, total: Tensor) -> Tensor:
    """The nearest rows that are not negative and sum to `total`."""
    counts = torch.arange(1, values.shape[-1] + 1, device=values.device)
    thresholds = (values.sort(-1, descending=True).values.cumsum(-1) - total) / counts
    return (values - thresholds.amax(-1, keepdim=True)).relu()
