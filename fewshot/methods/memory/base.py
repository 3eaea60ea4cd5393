"""What the memory methods share: a head of fixed way, and an encoder that need not wait for it."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fewshot.methods.base import Backbone, EmbeddingMethod, Episode, Setup, Traits
from fewshot.methods.geometry import cosines

_SCALE = 10.0


class MemoryMethod(EmbeddingMethod):
    """These sit at chance for long: the memory is of no use without features, and features earn nothing without it.

    Two remedies depart from the papers. The features are standardised by a batch norm. And for the first
    `warm_up` of training, a fading second loss asks each example to be nearest to its own class within its task.
    """

    traits = Traits(has_learned_head=True)
    warm_up_weight: Tensor

    def __init__(self, backbone: Backbone, setup: Setup, warm_up: float) -> None:
        super().__init__(backbone, setup)
        self.fixed_way = setup.way
        self.standardise = nn.BatchNorm1d(setup.features, affine=False)
        self.warm_up = 0.0 if backbone.is_frozen else warm_up
        self.register_buffer("warm_up_weight", torch.ones(()), persistent=False)

    def idle_options(self) -> dict[str, str]:
        return {"warm_up": "the backbone is frozen"} if self.backbone.is_frozen else {}

    def before_training_step(self, progress: float) -> None:
        self.warm_up_weight.fill_(1 - progress / self.warm_up if progress < self.warm_up else 0)

    def embed(self, inputs: Tensor) -> Tensor:
        return self.standardise(self.backbone(inputs))

    def loss(self, episode: Episode, query_labels: Tensor) -> Tensor:
        features = episode.embedded(self.embed)
        loss = self.loss_on_features(features, query_labels)
        return loss + self.warm_up_weight * neighbour_loss(features, query_labels) if self.warm_up else loss

    def loss_on_features(self, episode: Episode, query_labels: Tensor) -> Tensor:
        return F.cross_entropy(self.classify(episode).flatten(0, 1), query_labels.flatten())


def neighbour_loss(episode: Episode, query_labels: Tensor) -> Tensor:
    """Minus the log of the attention, by cosine, that an example gives to each other one of its class."""
    features = torch.cat([episode.support, episode.query], 1)
    labels = torch.cat([episode.support_labels, query_labels], 1)
    itself = torch.eye(labels.shape[1], dtype=torch.bool, device=labels.device)
    attention = (_SCALE * cosines(features, features)).masked_fill(itself, -torch.inf).log_softmax(-1)
    alike = (labels[..., None] == labels[:, None]) & ~itself
    return -attention.where(alike, 0).sum() / alike.sum().clamp_min(1)
