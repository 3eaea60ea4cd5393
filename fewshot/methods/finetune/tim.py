from collections.abc import Callable
from dataclasses import replace
from functools import partial

from torch import Tensor
from torch.nn import functional as F

from fewshot.config.options import Natural, NonNegative, Positive
from fewshot.methods.base import Backbone, Episode, Setup, Traits
from fewshot.methods.finetune.heads import Head
from fewshot.methods.finetune.pretrained import Pretrained
from fewshot.methods.geometry import among_present, balancing_weights, class_means, mean_entropy, weighted_cross_entropy
from fewshot.methods.inner_loop import Adam, Parameters, adapt, map_tasks


class TIM(Pretrained):
    """Transductive Information Maximisation (Boudiaf et al. 2020, arXiv 2008.11297), by gradient descent.

    On frozen features z of unit length, p(class | z) = softmax(-scale / 2 * |w - z|^2), where the class weights
    w, [way, features], start at the class means. Adam then minimises

        support_weight * support loss + entropy * mean H(query prediction) - balance * H(mean query prediction).

    The last term assumes that the queries are spread evenly over the classes. It is 1 in the paper.

    Departure: its own pretraining has no label smoothing. That of `prototypes` can, as a first stage.
    """

    traits = Traits(test_options=("scale", "support_weight", "entropy", "balance", "inner_steps", "inner_lr"))

    def __init__(
        self,
        backbone: Backbone,
        setup: Setup,
        *,
        scale: Positive = 15.0,
        support_weight: NonNegative = 0.1,  # of the support loss
        entropy: NonNegative = 0.1,  # of the queries' mean entropy
        balance: NonNegative = 1.0,  # of the entropy of their mean prediction; 0 where classes are not equally common
        inner_steps: Natural = 1000,
        inner_lr: Positive = 1e-4,
    ) -> None:
        super().__init__(backbone, setup, Head("linear"))
        self.scale, self.support_weight, self.entropy, self.balance = scale, support_weight, entropy, balance
        self.test_steps: int = inner_steps
        self.rule = Adam(inner_lr)
        self.transductive = inner_steps > 0 and entropy + balance > 0

    def classify(self, episode: Episode) -> Tensor:
        support, query = F.normalize(episode.support, dim=-1), F.normalize(episode.query, dim=-1)
        means = class_means(replace(episode, support=support))
        solve = partial(self._solve, partial(self.mean_entropy, episode=episode))
        return among_present(map_tasks(solve, means, support, episode.support_labels, query), episode)

    def mean_entropy(self, logits: Tensor, episode: Episode) -> Tensor:
        return mean_entropy(logits)

    def _solve(
        self, entropy: Callable[[Tensor], Tensor], means: Tensor, support: Tensor, labels: Tensor, query: Tensor
    ) -> Tensor:
        weights = balancing_weights(labels, len(means))

        def logits(parameters: Parameters, features: Tensor) -> Tensor:
            weight = parameters["weight"]  # |z|^2 is the same for all classes, and is left out
            return self.scale * (features @ weight.T - weight.square().sum(-1) / 2)

        def loss(parameters: Parameters, _step: int) -> Tensor:
            of_queries = logits(parameters, query)
            return (
                self.support_weight * weighted_cross_entropy(logits(parameters, support), labels, weights)
                + self.entropy * entropy(of_queries)
                - self.balance * entropy(of_queries.log_softmax(-1).logsumexp(0, keepdim=True))
            )

        return logits(adapt(loss, {"weight": means}, range(self.test_steps), self.rule)[0], query)
