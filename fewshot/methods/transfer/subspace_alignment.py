import torch
from torch import Tensor
from torch.nn import functional as F

from fewshot.config.options import Count
from fewshot.methods.base import Backbone, Episode, Setup, Traits
from fewshot.methods.transfer.dann import SourceOnly

_KEPT_OF_THE_TARGET, _SOURCE_EXAMPLES = 2048, 4096
_PENALTY = 1e-3


class SubspaceAlignment(SourceOnly):
    """Subspace alignment (Fernando, Habrard, Sebban and Tuytelaars 2013).

    Training is that of `SourceOnly`, and also collects the latest unlabelled features of the target. S and T hold the
    first `size` principal components of the classifier's last hidden layer, standardised, on the source and on the
    target; Ganin et al. 2016 use that layer too. A new classifier is fitted to the source's activations times S S^T T,
    and applied to the target's times T. With `aligned=false`, T is S: the control.

    Departure: the classifier is a ridge regression onto one-hot labels, where the paper has a nearest neighbour or an
    SVM.
    """

    traits = Traits(from_target="unlabelled", freezes_parent=True)
    of_target: Tensor  # [examples, features], the latest first
    collected: Tensor
    weight: Tensor
    bias: Tensor

    def __init__(
        self, backbone: Backbone, setup: Setup, *, hidden: Count = 100, size: Count = 64, aligned: bool = True
    ) -> None:
        super().__init__(backbone, setup, hidden=hidden)
        self.size = size
        self.aligned = aligned
        self.base_examples = max(2, _SOURCE_EXAMPLES // max(1, setup.train_classes))
        self.register_buffer("of_target", torch.zeros(_KEPT_OF_THE_TARGET, setup.features))
        self.register_buffer("collected", torch.zeros((), dtype=torch.int64))
        self.register_buffer("weight", torch.zeros(hidden, setup.train_classes))
        self.register_buffer("bias", torch.zeros(setup.train_classes))

    def loss(self, episode: Episode, query_labels: Tensor) -> Tensor:
        features = episode.embedded(self.embed)
        assert features.unlabelled is not None
        self.of_target.copy_(torch.cat([features.unlabelled[0].detach(), self.of_target])[:_KEPT_OF_THE_TARGET])
        self.collected += features.unlabelled.shape[1]
        return F.cross_entropy(self.classifier(features.query[0]), query_labels[0])

    def study_base_classes(self, features: Tensor, labels: Tensor) -> None:
        target = self.of_target[: int(self.collected)] if self.aligned and self.collected > 1 else features
        features, target = self.classifier[:-1](features), self.classifier[:-1](target)
        (centre, spread, own), (mean, deviation, other) = self._subspace(features), self._subspace(target)
        rows = (features - centre) / spread @ own @ own.T @ other
        targets = F.one_hot(labels, len(self.bias)).to(rows.dtype)
        gram = rows.T @ rows + _PENALTY * len(rows) * torch.eye(rows.shape[1], device=rows.device)
        self.weight.copy_(other @ torch.linalg.solve(gram, rows.T @ targets) / deviation[:, None])
        self.bias.copy_(targets.mean(0) - mean @ self.weight)

    def classify(self, episode: Episode) -> Tensor:
        return self.classifier[:-1](episode.query) @ self.weight + self.bias

    def _subspace(self, features: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The mean, the spread, and the components as [features, size]. A unit that is nearly dead is not blown up."""
        spread, mean = torch.std_mean(features, 0, correction=0)
        spread = spread + spread.mean() / 10 + 1e-12
        return mean, spread, torch.linalg.svd((features - mean) / spread, full_matrices=False).Vh[: self.size].T
