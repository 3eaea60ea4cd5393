from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fewshot.config.options import Count, Fraction, NonNegative, Positive
from fewshot.methods.base import Backbone, EmbeddingMethod, Episode, Setup, Traits
from fewshot.methods.geometry import among_present, class_means, squared_distances


class FEAT(EmbeddingMethod):
    """Few-shot Embedding Adaptation with Transformer (Ye, Hu, Zhan and Sha 2020, arXiv 1812.03664).

    The class means, [tasks, way, features], attend to one another: one head, a residual, and layer norm. A query's
    logit is minus its squared distance to such an adapted mean, over `temperature`.

    A second loss, with the weight `contrast`, lets all examples of each class attend to one another. Each example
    should be nearest to the mean of its own class's results.

    The paper has a random `start`, an `attention_dropout` of 0.1, and an attention as wide as the features. With a
    `start` at zero, the attention adds nothing at first, which suits a short run.
    """

    traits = Traits(has_learned_head=True)

    def __init__(
        self,
        backbone: Backbone,
        setup: Setup,
        *,
        temperature: Positive = 64.0,
        contrast: NonNegative = 1.0,  # the weight of the second loss, within each class
        contrast_temperature: Positive = 16.0,
        dropout: Fraction = 0.5,  # of the attention's output
        attention_dropout: Fraction = 0.0,  # of its weights; the paper has 0.1
        size: Count | None = None,  # of the attention; null: that of the features
        start: Literal["zero", "random"] = "zero",  # of its output: zero, or random as in the paper
    ) -> None:
        super().__init__(backbone, setup)
        self.temperature, self.contrast, self.contrast_temperature = temperature, contrast, contrast_temperature
        self.projections = nn.Linear(setup.features, 3 * (size or setup.features), bias=False)
        self.output = nn.Linear(size or setup.features, setup.features)
        self.dropout, self.norm = nn.Dropout(dropout), nn.LayerNorm(setup.features)
        self.attention_dropout = nn.Dropout(attention_dropout)
        if start == "zero":
            nn.init.zeros_(self.output.weight)
            nn.init.zeros_(self.output.bias)
        else:
            for weight in (*self.projections.weight.detach().chunk(3), self.output.weight):
                nn.init.xavier_normal_(weight)

    def classify(self, episode: Episode) -> Tensor:
        adapted = self._adapted(class_means(episode), episode.membership().any(1, keepdim=True))
        return among_present(-squared_distances(episode.query, adapted) / self.temperature, episode)

    def loss(self, episode: Episode, query_labels: Tensor) -> Tensor:
        episode = episode.embedded(self.embed)
        loss = F.cross_entropy(self.classify(episode).flatten(0, 1), query_labels.flatten())
        if not self.contrast:
            return loss
        examples = torch.cat([episode.support, episode.query], 1)
        labels = torch.cat([episode.support_labels, query_labels], 1)
        adapted = Episode(self._adapted(examples, labels[:, None] == labels[..., None]), labels, examples, episode.way)
        logits = among_present(-squared_distances(examples, class_means(adapted)) / self.contrast_temperature, adapted)
        return loss + self.contrast * F.cross_entropy(logits.flatten(0, 1), labels.flatten())

    def _adapted(self, features: Tensor, may_attend: Tensor) -> Tensor:
        queries, keys, values = self.projections(features).chunk(3, dim=-1)
        attention = (queries @ keys.mT / keys.shape[-1] ** 0.5).where(may_attend, -torch.inf).softmax(-1)
        return self.norm(features + self.dropout(self.output(self.attention_dropout(attention) @ values)))
