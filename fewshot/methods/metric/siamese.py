from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fewshot.methods.base import Backbone, EmbeddingMethod, Episode, Setup, Traits
from fewshot.methods.geometry import among_present, best_of_each_class, class_means, same_class

_TASKS_AT_ONCE = 16


class Siamese(EmbeddingMethod):
    """Siamese networks (Koch, Zemel and Salakhutdinov 2015).

    p(same class) = sigmoid(w . |h1 - h2| + b), trained by binary cross-entropy. A class's logit is that of the query
    and the class's mean. The paper is about one shot, where that is the example itself. `nearest` takes the best of
    the class's examples instead, which is noisier.

    Departures: the backbone is the chosen one, as in the rerun by Vinyals et al. 2016, not Koch's network for
    105 px. The pairs are all those of a query and a support example, [tasks, queries, supports], with "same"
    and "different" weighted equally, where the paper draws equally many of each. The layer has a bias, and
    starts as a mean L1 distance, so that the sigmoid is not saturated at any number of features.
    """

    traits = Traits(has_learned_head=True, test_options=("nearest",))

    def __init__(self, backbone: Backbone, setup: Setup, *, nearest: bool = False) -> None:
        super().__init__(backbone, setup)
        self.verifier, self.nearest = nn.Linear(setup.features, 1), nearest
        nn.init.constant_(self.verifier.weight, -4 / setup.features)
        nn.init.constant_(self.verifier.bias, 1.6)

    def classify(self, episode: Episode) -> Tensor:
        if self.nearest:
            return best_of_each_class(self._pair_logits(episode), episode)
        return among_present(self._pair_logits(replace(episode, support=class_means(episode))), episode)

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
