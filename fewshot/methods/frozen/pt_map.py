from dataclasses import replace

import torch
from torch import Tensor
from torch.nn import functional as F

from fewshot.config.options import Natural, Positive
from fewshot.methods.base import Backbone, Episode, Setup, Traits
from fewshot.methods.finetune.heads import Head
from fewshot.methods.finetune.pretrained import Pretrained
from fewshot.methods.geometry import among_present, class_means, signed_power, squared_distances

_SINKHORN_ITERATIONS = 20


class PTMAP(Pretrained):
    """PT-MAP (Hu, Gripon and Pateux 2021, arXiv 2006.03806).

    Features are raised to `power` and scaled to unit length. The support set and the queries are each centred on
    their own mean, and scaled again. Then, in turn: share the queries among the class centres by optimal transport,
    [queries, way], and move each centre by `rate` towards the weighted mean of its support examples and its shares.

    The transport gives every class the same number of queries, so the method assumes that they are balanced.

    Departures: Sinkhorn's algorithm takes a fixed number of iterations. A negative feature keeps its sign.
    """

    traits = Traits(transductive=True, test_options=("power", "scale", "rate", "iterations"))

    def __init__(
        self,
        backbone: Backbone,
        setup: Setup,
        *,
        power: Positive = 0.5,
        scale: Positive = 10.0,  # multiplies the squared distances
        rate: Positive = 0.2,  # at which the centres move
        iterations: Natural = 20,
    ) -> None:
        super().__init__(backbone, setup, Head("linear"))
        self.power, self.scale, self.rate, self.iterations = power, scale, rate, iterations

    def classify(self, episode: Episode) -> Tensor:
        support, query = self._transformed(episode.support), self._transformed(episode.query)
        centres, members = class_means(replace(episode, support=support)), episode.membership().to(support.dtype)
        examples = torch.cat([support, query], 1)
        for _ in range(self.iterations):
            weights = torch.cat([members, self._transport(query, centres, episode).softmax(-1)], 1).mT
            centres = centres.lerp(weights @ examples / weights.sum(-1, keepdim=True).clamp_min(1), self.rate)
        return self._transport(query, centres, episode)

    def _transformed(self, features: Tensor) -> Tensor:
        features = F.normalize(signed_power(features, self.power), dim=-1)
        return F.normalize(features - features.mean(1, keepdim=True), dim=-1)

    def _transport(self, query: Tensor, centres: Tensor, episode: Episode) -> Tensor:
        """Logits whose softmax has equal sums for all classes."""
        logits = -self.scale * squared_distances(query, centres)
        for _ in range(_SINKHORN_ITERATIONS):
            logits = logits - among_present(logits, episode).logsumexp(2, keepdim=True)
            logits = logits - logits.logsumexp(1, keepdim=True)
        return among_present(logits, episode)
