import torch
from torch import Tensor, nn

from fewshot.config.options import Count, Positive
from fewshot.methods.base import Backbone, Episode, Setup, Traits
from fewshot.methods.inner_loop import LearnedRates, adapt, map_tasks
from fewshot.methods.once import solved_once
from fewshot.methods.optimization.learner import Learner


class MetaSGD(Learner):
    """Meta-SGD (Li, Zhou, Chen and Li 2017, arXiv 1707.09835).

    MAML whose step is weights - rates * gradient, entry by entry. The rates have the weights' shapes, start at
    `inner_lr`, are learned with them, and may turn negative. The logits are [tasks, queries, way].

    Batch norm, `transductive` and `zero_head` are as in `MAML`.
    """

    traits = Traits(targets=("classes", "numbers"), test_options=("transductive",))

    def __init__(
        self,
        backbone: Backbone,
        setup: Setup,
        *,
        inner_steps: Count = 1,
        inner_lr: Positive = 0.05,  # where the rates start
        transductive: bool = True,  # false: batch norm uses the support set's statistics
        zero_head: bool = False,  # start the head at zero
    ) -> None:
        super().__init__(backbone, setup, transductive, zero_head)
        self.test_steps: int = inner_steps
        self.rates = nn.ParameterList(torch.full_like(weight, inner_lr) for weight in self.outside_norms().values())

    def forward(self, episode: Episode) -> Tensor:
        start = self.outside_norms()
        rule = LearnedRates(lambda _step: dict(zip(start, self.rates, strict=True)))

        def solve(support: Tensor, labels: Tensor, query: Tensor) -> Tensor:
            steps = [self.support_set(support, labels)] * self.test_steps
            adapted = solved_once("adapted", lambda: adapt(self.support_loss, start, steps, rule, second_order=True)[0])
            return self.query_logits(adapted, support, query)

        return map_tasks(solve, episode.support, episode.support_labels, episode.query)
