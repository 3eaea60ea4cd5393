from torch import Tensor, nn
from torch.nn import functional as F

from fewshot.backbones.base import Backbone
from fewshot.config.options import Natural, Positive
from fewshot.data.episode import Episode
from fewshot.methods.base import Setup
from fewshot.methods.inner_loop import SGD, Parameters, adapt, map_tasks
from fewshot.methods.optimization.learner import Learner


class MAML(Learner):
    """Model-Agnostic Meta-Learning (Finn, Abbeel and Levine 2017, arXiv 1703.03400).

    For each task, take `inner_steps` of gradient descent on the support loss, and score the queries with the
    adapted weights: [tasks, queries, way]. The outer gradient goes through those steps; with `first_order` it
    treats their gradients as constants. The inner loop leaves batch norm's parameters alone.

    `transductive=true` normalises the queries by their own batch statistics, as the authors' code does. With
    `false` they are normalised by the support set's, in training too, and do not see each other.

    Departures: the inner loss is the mean over the support set, where the authors' code has `way` times that,
    so their rate of 0.4 at 5 ways is `inner_lr=2`. Batch norm has a scale as well as a shift. The weights
    start as torch's do, and `zero_head` starts the head at zero.
    """

    test_options = ("test_inner_steps", "inner_lr", "inner_clip", "transductive")

    def __init__(
        self,
        backbone: Backbone,
        setup: Setup,
        *,
        inner_steps: Natural = 5,
        test_inner_steps: Natural | None = None,
        inner_lr: Positive = 0.05,
        inner_clip: Positive | None = None,
        first_order: bool = False,
        transductive: bool = True,
        zero_head: bool = False,
    ) -> None:
        super().__init__(backbone, setup, transductive)
        self.inner_steps = inner_steps
        self.test_steps: int = inner_steps if test_inner_steps is None else test_inner_steps
        self.rule, self.inner_clip = SGD(inner_lr), inner_clip
        self.first_order = first_order
        if zero_head:
            nn.init.zeros_(self.head.weight)
            nn.init.zeros_(self.head.bias)

    def forward(self, episode: Episode) -> Tensor:
        return map_tasks(self._solve, episode.support, episode.support_labels, episode.query)

    def _solve(self, support: Tensor, labels: Tensor, query: Tensor) -> Tensor:
        def support_loss(parameters: Parameters, _step: int) -> Tensor:
            return F.cross_entropy(self.logits(parameters, support), labels)

        steps = range(self.inner_steps if self.training else self.test_steps)
        adapted, _ = adapt(
            support_loss,
            self.outside_norms(),
            steps,
            self.rule,
            second_order=not self.first_order,
            clip=self.inner_clip,
        )
        return (
            self.logits_by_support(adapted, support, query) if self.separates_queries else self.logits(adapted, query)
        )
