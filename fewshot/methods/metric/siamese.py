import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fewshot.backbones.base import Backbone
from fewshot.data.episode import Episode
from fewshot.methods.base import EmbeddingMethod, Setup
from fewshot.methods.geometry import best_of_each_class, same_class

_TASKS_AT_ONCE = 16


class Siamese(EmbeddingMethod):
    """Siamese networks (Koch, Zemel and Salakhutdinov 2015).

    p(same class) = sigmoid(w . |h1 - h2| + b), trained by binary cross-entropy. A query takes the class of the
    support example with the highest p, so a class's logit is the best of its examples' pair logits.

    Departures: the backbone is the chosen one, as in the rerun by Vinyals et al. 2016, not Koch's network for
    105 px. The pairs are all those of a query and a support example, [tasks, queries, supports], with "same"
    and "different" weighted equally, where the paper draws equally many of each. The layer has a bias, and
    starts as an L1 distance.
    """

    has_learned_head = True

    def __init__(self, backbone: Backbone, setup: Setup) -> None:
        super().__init__(backbone, setup)
        self.verifier = nn.Linear(setup.features, 1)
        nn.init.constant_(self.verifier.weight, -(setup.features**-0.5))
        nn.init.constant_(self.verifier.bias, 0.4 * setup.features**0.5)

    def classify(self, episode: Episode) -> Tensor:
        return best_of_each_class(self._pair_logits(episode), episode)

    def loss(self, episode: Episode, query_labels: Tensor) -> Tensor:
        logits = self._pair_logits(episode.embedded(self.embed))
        same = same_class(episode, query_labels).to(logits.dtype)
        weights = same / same.sum() + (1 - same) / (1 - same).sum()
        return F.binary_cross_entropy_with_logits(logits, same, weights / 2, reduction="sum")

    def same_class_logits(self, left: Tensor, right: Tensor) -> Tensor:
        return self.verifier((left - right).abs())[:, 0]

    def _pair_logits(self, episode: Episode) -> Tensor:
        # A few tasks and one support example at a time, so that the differences stay in cache.
        groups = zip(episode.query.split(_TASKS_AT_ONCE), episode.support.split(_TASKS_AT_ONCE), strict=True)
        return torch.cat([self._verdicts(query, support) for query, support in groups])

    def _verdicts(self, query: Tensor, support: Tensor) -> Tensor:
        return torch.cat([self.verifier((query - example).abs()) for example in support.split(1, dim=1)], dim=-1)
