import torch
from torch import Tensor, nn

from fewshot.config.options import Count, Positive
from fewshot.methods.base import Backbone, EmbeddingMethod, Episode, Setup, Traits
from fewshot.methods.geometry import among_present, balancing_weights, cosines


class MatchingNet(EmbeddingMethod):
    """Matching Networks (Vinyals et al. 2016, arXiv 1606.04080).

    A query attends over the support examples, softmax(scale * cosine), [tasks, queries, supports]. A class's
    probability is the attention on its examples, and the logits are the logarithms of these.

    With `fce` (full context embeddings) a bidirectional LSTM over the support set refines its features, and
    each query is refined by an LSTM that reads the support set `fce_steps` times. Queries never see each other.

    The paper has no `scale`. A bare cosine lies in [-1, 1] and keeps the softmax nearly flat; `scale=1` is the paper's
    formula. In the rerun by Ravi and Larochelle 2017, a class's logit is the sum of its examples' cosines:
    `summed_cosines`. At 1 shot that is the same. At unequal shots, the sums are weighted to favour no class.
    """

    traits = Traits(test_options=("scale",))

    def __init__(
        self,
        backbone: Backbone,
        setup: Setup,
        *,
        scale: Positive = 16.0,  # multiplies the cosines; the paper has 1
        summed_cosines: bool = False,  # true: sum each class's cosines before the softmax, as Ravi and Larochelle do
        fce: bool = False,  # full context embeddings
        fce_steps: Count = 3,  # K, the reads of the query's attention LSTM
    ) -> None:
        super().__init__(backbone, setup)
        self.scale, self.summed_cosines, self.fce, self.fce_steps = scale, summed_cosines, fce, fce_steps
        self.has_learned_head = fce
        if fce:
            self.support_lstm = nn.LSTM(setup.features, setup.features, batch_first=True, bidirectional=True)
            # The paper appends the read-out to the hidden state. Appended to the input, it gives the same gates.
            self.query_cell = nn.LSTMCell(2 * setup.features, setup.features)

    def idle_options(self) -> dict[str, str]:
        return {} if self.fce else {"fce_steps": "method.fce is false"}

    def classify(self, episode: Episode) -> Tensor:
        support, query = episode.support, episode.query
        if self.fce:
            support = self._support_in_context(support)
            query = self._query_in_context(query, support)
        likeness = self.scale * cosines(query, support)
        membership = episode.membership().to(likeness.dtype)
        if self.summed_cosines:
            weights = balancing_weights(episode.support_labels, episode.way)[:, None]
            return among_present((weights * likeness) @ membership, episode)
        probabilities = likeness.softmax(-1) @ membership
        return probabilities.clamp_min(torch.finfo(likeness.dtype).tiny).log()

    def _support_in_context(self, support: Tensor) -> Tensor:
        forwards, backwards = self.support_lstm(support)[0].chunk(2, dim=-1)
        return support + forwards + backwards

    def _query_in_context(self, query: Tensor, support: Tensor) -> Tensor:
        hidden, cell = query, torch.zeros_like(query).flatten(0, 1)
        for _ in range(self.fce_steps):
            read = (hidden @ support.mT).softmax(-1) @ support
            output, cell = self.query_cell(torch.cat([query, read], -1).flatten(0, 1), (hidden.flatten(0, 1), cell))
            hidden = output.view_as(query) + query
        return hidden
