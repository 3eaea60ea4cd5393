import math
from collections.abc import Mapping
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fewshot.config.options import Count, Fraction, Positive
from fewshot.methods.base import Backbone, EmbeddingMethod, Episode, Setup, Traits
from fewshot.methods.geometry import among_present, class_means, cosines, squared_distances


class DeepBDC(EmbeddingMethod):
    """Meta DeepBDC (Xie, Long, Lv, Wang and Li 2022, arXiv 2204.04567): Brownian distance covariance as a pooling.

    Each channel of a map is a vector over the positions. A holds the distances between them, [channels, channels],
    at a learned scale. Less its row and column means, and plus its overall mean, its upper triangle is the feature.
    Queries are then compared with class means. `size` first cuts the channels to that many, by a 1x1 convolution.

    The authors' first stage is `pretraining`: plain batches, under a linear classifier of those features after
    `dropout`. They then train a model for each shot, with the product as the `similarity` at one and the distance at
    more.
    """

    traits = Traits(needs_feature_maps=True, training_options=("pretraining", "dropout"))

    def __init__(
        self,
        backbone: Backbone,
        setup: Setup,
        *,
        size: Count | None = None,  # cut the channels to this many first
        similarity: Literal["distance", "product", "cosine"] = "distance",
        scale: Positive = 1.0,  # multiplies it
        pretraining: bool = False,  # true: train on plain batches, under a linear classifier of the pooled features
        dropout: Fraction = 0.8,  # before that classifier
    ) -> None:
        super().__init__(backbone, setup)
        self.similarity, self.scale, self.has_learned_head = similarity, scale, size is not None
        self.reduction = nn.Sequential()
        if size:
            self.reduction.extend([nn.Conv2d(setup.features, size, 1, bias=False), nn.BatchNorm2d(size), nn.ReLU()])
        self.log_temperature = nn.Parameter(torch.tensor(-math.log(2 * math.prod(setup.feature_shape[1:]))))
        self.pretraining, channels = pretraining, size or setup.features
        if pretraining:
            self.trains_on = "examples"
            linear = nn.Linear(channels * (channels + 1) // 2, setup.train_classes)
            self.classifier = nn.Sequential(nn.Dropout(dropout), linear)

    def idle_options(self) -> dict[str, str]:
        return {} if self.pretraining else {"dropout": "method.pretraining is false"}

    def take_over(self, weights: Mapping[str, Tensor]) -> None:
        """The pooling, where the first stage had the same one."""
        shapes, theirs = (
            {name: w.shape for name, w in each.items() if name.startswith(("reduction.", "log_temperature"))}
            for each in (self.state_dict(), weights)
        )
        if shapes == theirs:
            self.load_state_dict({name: weights[name] for name in shapes}, strict=False)

    def loss(self, episode: Episode, query_labels: Tensor) -> Tensor:
        if not self.pretraining:
            return super().loss(episode, query_labels)
        return F.cross_entropy(self.classifier(self.embed(episode.query.flatten(0, 1))), query_labels.flatten())

    def embed(self, inputs: Tensor) -> Tensor:
        channels = self.reduction(self.backbone.feature_map(inputs)).flatten(2)
        squares = squared_distances(channels, channels).clamp_min(0)
        distances = (self.log_temperature.exp() * squares + 1e-5).sqrt()
        distances = distances - distances.mean(1, keepdim=True)
        distances = distances - distances.mean(2, keepdim=True)
        rows, columns = torch.triu_indices(*distances.shape[1:], device=distances.device)
        return distances[:, rows, columns]

    def classify(self, episode: Episode) -> Tensor:
        query, means = episode.query, class_means(episode)
        if self.similarity == "distance":
            return among_present(-self.scale * squared_distances(query, means), episode)
        similarities = cosines(query, means) if self.similarity == "cosine" else query @ means.mT
        return among_present(self.scale * similarities, episode)
