from torch import Tensor
from torch.nn import functional as F

from fewshot.backbones.task_norm import BatchNorm
from fewshot.config.options import Natural, Positive
from fewshot.methods.base import Backbone, Episode, Setup, Traits
from fewshot.methods.functional import run_parts
from fewshot.methods.geometry import among_present, balancing_weights, class_means, weighted_cross_entropy
from fewshot.methods.inner_loop import SGD, Parameters, adapt, map_tasks
from fewshot.methods.once import solved_once
from fewshot.methods.optimization.learner import NormalisedInEachTask


class ProtoMAML(NormalisedInEachTask):
    """Proto-MAML (Triantafillou et al. 2020, arXiv 1903.03096).

    MAML whose head starts at the task's prototypes p: W = 2 p and b = -|p|^2, over `temperature`. So it starts as
    ProtoNet, at any way, and the outer gradient reaches the backbone through the prototypes too. As in the paper,
    it is first order, and queries are normalised by the support set's statistics.

    Those of a few images are far from the ones that a backbone was trained under. So one that starts from other
    weights keeps its running statistics, unless `running_statistics` says otherwise.

    Departure: the paper has no temperature.
    """

    traits = Traits(
        has_learned_head=False,
        test_options=("test_inner_steps", "inner_lr", "transductive"),
        training_options=("first_order",),
    )

    def __init__(
        self,
        backbone: Backbone,
        setup: Setup,
        *,
        inner_steps: Natural = 5,
        test_inner_steps: Natural | None = None,  # null follows inner_steps
        inner_lr: Positive = 0.01,
        first_order: bool = True,
        transductive: bool = False,  # true: batch norm uses the queries' own statistics
        temperature: Positive = 1.0,  # divides the head's start
        # batch norm keeps these; null: where the backbone starts from other weights
        running_statistics: bool | None = None,
    ) -> None:
        if (setup.has_parent or backbone.pretrained) if running_statistics is None else running_statistics:
            backbone.frozen_modules |= {module for module in backbone.modules() if isinstance(module, BatchNorm)}
        super().__init__(backbone, setup, transductive)
        self.inner_steps, self.rule, self.first_order = inner_steps, SGD(inner_lr), first_order
        self.test_steps: int = inner_steps if test_inner_steps is None else test_inner_steps
        self.temperature = temperature

    def forward(self, episode: Episode) -> Tensor:
        steps = range(self.inner_steps if self.training else self.test_steps)

        def adapted(support: Tensor, labels: Tensor) -> Parameters:
            task = Episode(run_parts(self, ["backbone"], {}, support)[None], labels[None], support[None], episode.way)
            [prototypes], balance = class_means(task), balancing_weights(labels, episode.way)
            head = {"weight": 2 * prototypes, "bias": -prototypes.square().sum(-1)}
            start = self.outside_norms() | {name: value / self.temperature for name, value in head.items()}

            def loss(parameters: Parameters, _step: int) -> Tensor:
                return weighted_cross_entropy(
                    among_present(self.logits(parameters, support)[None], task)[0], labels, balance
                )

            return adapt(loss, start, steps, self.rule, second_order=not self.first_order)[0]

        def solve(support: Tensor, labels: Tensor, query: Tensor) -> Tensor:
            return self.query_logits(solved_once("adapted", lambda: adapted(support, labels)), support, query)

        return among_present(map_tasks(solve, episode.support, episode.support_labels, episode.query), episode)

    def logits(self, parameters: Parameters, inputs: Tensor) -> Tensor:
        return F.linear(run_parts(self, ["backbone"], parameters, inputs), parameters["weight"], parameters["bias"])
