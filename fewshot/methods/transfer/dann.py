import math

import torch
from torch import Tensor
from torch.nn import functional as F

from fewshot.config.options import Count, NonNegative
from fewshot.methods.base import Backbone, EmbeddingMethod, Episode, Setup, Traits
from fewshot.methods.parts import perceptron


class SourceOnly(EmbeddingMethod):
    """A classifier of the source's classes, used on the target as it is. Logits are [1, queries, source classes]."""

    traits = Traits(trains_on="examples", classes_from="training", has_learned_head=True)

    def __init__(self, backbone: Backbone, setup: Setup, *, hidden: Count = 100) -> None:
        super().__init__(backbone, setup)
        self.classifier = perceptron(setup.features, hidden, hidden, setup.train_classes)

    def classify(self, episode: Episode) -> Tensor:
        return self.classifier(episode.query)


class DANN(SourceOnly):
    """Domain-adversarial training (Ganin et al. 2016, arXiv 1505.07818).

    A second classifier learns to tell the source's features from the unlabelled target's. Its gradient reaches the
    backbone times -lambda, so the backbone learns features that do not show the domain. As training's progress p goes
    from 0 to 1, lambda = reversal * (2 / (1 + exp(-10 p)) - 1).

    Departure: the domain classifier has one output and a sigmoid, which equals a softmax of two.
    """

    traits = Traits(from_target="unlabelled")
    reversal_now: Tensor

    def __init__(
        self,
        backbone: Backbone,
        setup: Setup,
        *,
        hidden: Count = 100,
        reversal: NonNegative = 1.0,  # what the reversed gradient's weight rises to
    ) -> None:
        super().__init__(backbone, setup, hidden=hidden)
        self.domain_classifier, self.reversal = perceptron(setup.features, hidden, 1), reversal
        self.register_buffer("reversal_now", torch.zeros(()), persistent=False)

    def before_training_step(self, progress: float) -> None:
        self.reversal_now.fill_(self.reversal * (2 / (1 + math.exp(-10 * progress)) - 1))

    def tracked_values(self) -> dict[str, float]:
        return {"train/reversal": self.reversal_now.item()}

    def loss(self, episode: Episode, query_labels: Tensor) -> Tensor:
        features = episode.embedded(self.embed)
        assert features.unlabelled is not None
        source, target = features.query[0], features.unlabelled[0]
        guesses = self.domain_classifier(reversed_gradient(torch.cat([source, target]), self.reversal_now))[:, 0]
        is_target = torch.arange(len(guesses), device=guesses.device) >= len(source)
        domain_loss = F.binary_cross_entropy_with_logits(guesses, is_target.to(guesses.dtype))
        return F.cross_entropy(self.classifier(source), query_labels[0]) + domain_loss


def reversed_gradient(values: Tensor, factor: Tensor) -> Tensor:
    """The same values, whose gradient is multiplied by -factor."""
    return values.detach() - factor * (values - values.detach())
