from torch import Tensor
from torch.nn import functional as F

from fewshot.config.options import Natural, Positive
from fewshot.methods.base import Backbone, EmbeddingMethod, Episode, Setup, Traits
from fewshot.methods.inner_loop import SGD, Parameters, adapt, map_tasks, trainable
from fewshot.methods.once import solved_once
from fewshot.methods.optimization.learner import HeadStart, linear_head


class ANIL(EmbeddingMethod):
    """Almost No Inner Loop (Raghu, Raghu, Bengio and Vinyals 2020, arXiv 1909.09157).

    MAML whose inner loop moves only the linear head, [way, features]. So the backbone runs once on each example,
    and the outer gradient reaches it through the features of the queries and of the support set.

    Departures: batch norm uses its running statistics at test, so the method is not transductive. The inner loss
    is a mean, as in `MAML`.
    """

    traits = Traits(
        targets=("classes", "numbers"), has_learned_head=True, test_options=("test_inner_steps", "inner_lr")
    )

    def __init__(
        self,
        backbone: Backbone,
        setup: Setup,
        *,
        inner_steps: Natural = 5,
        test_inner_steps: Natural | None = None,  # null follows inner_steps
        inner_lr: Positive = 0.05,
        zero_head: bool = False,  # start the head at zero
        head_start: HeadStart = "torch",  # or else: torch, xavier, or normal (with a deviation of 1)
    ) -> None:
        super().__init__(backbone, setup)
        self.fixed_way = setup.way
        self.head = linear_head(setup, zero_head, head_start)
        self.zero_head = zero_head
        self.inner_steps, self.rule = inner_steps, SGD(inner_lr)
        self.test_steps: int = inner_steps if test_inner_steps is None else test_inner_steps

    def idle_options(self) -> dict[str, str]:
        return {"head_start": "method.zero_head is set"} if self.zero_head else {}

    def classify(self, episode: Episode) -> Tensor:
        steps = range(self.inner_steps if self.training else self.test_steps)

        def solve(support: Tensor, labels: Tensor, query: Tensor) -> Tensor:
            balance = self.task.weights(labels, episode.way)

            def loss(head: Parameters, _step: int) -> Tensor:
                return self.task.loss(F.linear(support, head["weight"], head["bias"]), labels, balance)

            head = solved_once(
                "head", lambda: adapt(loss, trainable(self.head), steps, self.rule, second_order=True)[0]
            )
            return F.linear(query, head["weight"], head["bias"])

        return map_tasks(solve, episode.support, episode.support_labels, episode.query)
