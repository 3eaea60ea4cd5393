"""What the zero-shot methods share."""

from abc import abstractmethod

import torch
from torch import Tensor
from torch.nn import functional as F

from fewshot.methods.base import Backbone, EmbeddingMethod, Episode, Setup, Traits


class ZeroShot(EmbeddingMethod):
    """Trains on plain batches of the seen classes, and keeps their vectors: [seen classes, size]."""

    traits = Traits(trains_on="examples", classes_from="vectors", has_learned_head=True)
    seen_vectors: Tensor

    def __init__(self, backbone: Backbone, setup: Setup) -> None:
        super().__init__(backbone, setup)
        self.register_buffer("seen_vectors", torch.zeros(setup.train_classes, setup.vector_size))

    @abstractmethod
    def scores(self, features: Tensor, class_vectors: Tensor) -> Tensor:
        """[..., queries, features] and [..., way, size] -> [..., queries, way]"""

    @abstractmethod
    def batch_loss(self, features: Tensor, labels: Tensor) -> Tensor:
        """Of [examples, features], whose labels are rows of `seen_vectors`."""

    def classify(self, episode: Episode) -> Tensor:
        assert episode.class_vectors is not None
        return self.scores(episode.query, episode.class_vectors.to(episode.query.dtype))

    def loss(self, episode: Episode, query_labels: Tensor) -> Tensor:
        assert episode.class_vectors is not None
        self.seen_vectors.copy_(episode.class_vectors[0])
        return self.batch_loss(self.embed(episode.query[0]), query_labels[0])

    def centred(self, class_vectors: Tensor) -> Tensor:
        """Less the seen classes' mean, at unit length. Most of a name's vector is what all names have in common."""
        return F.normalize(class_vectors - self.seen_vectors.mean(0), dim=-1)
