from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from fewshot.config.options import Natural, Positive
from fewshot.methods.base import Backbone, Episode, Setup, Traits
from fewshot.methods.inner_loop import SGD, LearnedRates, Parameters, Update, adapt, map_tasks
from fewshot.methods.once import solved_once
from fewshot.methods.optimization.learner import HeadStart, Learner, SupportSet

_LEAST_EARLY_WEIGHT = 0.03  # as a share of what it starts at


class MAML(Learner):
    """Model-Agnostic Meta-Learning (Finn, Abbeel and Levine 2017, arXiv 1703.03400).

    For each task, take `inner_steps` of gradient descent on the support loss, and score the queries with the
    adapted weights: [tasks, queries, way]. The outer gradient goes through those steps; with `first_order` it
    treats their gradients as constants. The inner loop leaves batch norm's parameters alone.

    `transductive=true` normalises the queries by their own batch statistics, as the authors' code does. With
    `false` they are normalised by the support set's, in training too, and do not see each other.

    Three options are from MAML++ (Antoniou, Edwards and Storkey 2019, arXiv 1810.09502). `learned_rates` learns a
    rate for each weight tensor and step, and `step_norms` batch norm's scale and shift for each step; further steps
    at test repeat the last. `step_losses` scores the queries after every step, with weights that start equal and
    pass to the last step over `step_losses_fade` of training.

    The inner loss is the mean over the support set, where the authors' code has `way` times that, so their rate
    of 0.4 at 5 ways is `inner_lr=2`. Their batch norm learns no scale, which is `norm_scales=false`. Their head
    starts as `head_start=normal` does on Omniglot, and as `xavier` on Mini-ImageNet.
    """

    traits = Traits(
        targets=("classes", "numbers"), test_options=("test_inner_steps", "inner_lr", "inner_clip", "transductive")
    )
    step_weights: Tensor

    def __init__(
        self,
        backbone: Backbone,
        setup: Setup,
        *,
        inner_steps: Natural = 5,
        test_inner_steps: Natural | None = None,  # null follows inner_steps
        inner_lr: Positive = 0.05,
        inner_clip: Positive | None = None,  # a limit on the norm of each inner gradient
        first_order: bool = False,
        transductive: bool = True,  # false: batch norm uses the support set's statistics
        zero_head: bool = False,  # start the head at zero
        head_start: HeadStart = "torch",  # or else: torch, xavier, or normal (with a deviation of 1)
        norm_scales: bool = True,  # false: batch norm learns only its shift
        learned_rates: bool = False,  # learn a rate for each weight tensor and step, from inner_lr
        step_norms: bool = False,  # learn batch norm's scale and shift for each step
        step_losses: bool = False,  # train on the query loss after every step
        step_losses_fade: Positive = 0.15,  # the share of training over which their weight passes to the last step
    ) -> None:
        super().__init__(backbone, setup, transductive, zero_head, head_start)
        if not norm_scales:
            self.hold_norm_scales()
        self.inner_steps = inner_steps
        self.test_steps: int = inner_steps if test_inner_steps is None else test_inner_steps
        self.inner_lr, self.inner_clip, self.first_order = inner_lr, inner_clip, first_order
        self.learned_rates = learned_rates
        self.step_losses, self.fade = step_losses and inner_steps > 1, step_losses_fade
        if learned_rates:
            self.rates = nn.Parameter(torch.full((max(inner_steps, 1), len(self.outside_norms())), inner_lr))
            self.test_options = tuple(name for name in self.traits.test_options if name != "inner_lr")
        # Batch norm's own parameters then stay as they start, and each step learns what to add to them.
        self.varied_by_step = sorted(self.weights().keys() - self.outside_norms().keys()) if step_norms else []
        held = [self.get_parameter(name).requires_grad_(False) for name in self.varied_by_step]
        self.norm_changes = nn.ParameterList(torch.zeros(max(inner_steps, 1), len(each)) for each in held)
        if self.step_losses:
            self.register_buffer("step_weights", torch.full((inner_steps,), 1 / inner_steps), persistent=False)

    def idle_options(self) -> dict[str, str]:
        fade = {"step_losses_fade": "it needs method.step_losses, and several inner steps"}
        return super().idle_options() | ({} if self.step_losses else fade)

    def before_training_step(self, progress: float) -> None:
        if self.step_losses:
            early = max(1 - progress / self.fade, _LEAST_EARLY_WEIGHT) / self.inner_steps
            self.step_weights.fill_(early)[-1] = 1 - early * (self.inner_steps - 1)

    def forward(self, episode: Episode) -> Tensor:
        steps = range(self.inner_steps if self.training else self.test_steps)

        def solve(support: Tensor, labels: Tensor, query: Tensor) -> Tensor:
            support_set = self.support_set(support, labels)
            adapted = solved_once("adapted", lambda: self._adapt(self.outside_norms(), support_set, steps)[0])
            return self.query_logits(adapted | self._norms_at(max(steps, default=0)), support, query)

        return map_tasks(solve, episode.support, episode.support_labels, episode.query)

    def loss(self, episode: Episode, query_labels: Tensor) -> Tensor:
        if not self.step_losses:
            return super().loss(episode, query_labels)

        def solve(support: Tensor, labels: Tensor, query: Tensor, answers: Tensor) -> Tensor:
            parameters, state, losses = self.outside_norms(), None, []
            for step in range(self.inner_steps):
                parameters, state = self._adapt(parameters, self.support_set(support, labels), [step], state)
                logits = self.query_logits(parameters | self._norms_at(step), support, query)
                losses.append(self.task.loss(logits, answers))
            return (self.step_weights * torch.stack(losses)).sum()

        return map_tasks(solve, episode.support, episode.support_labels, episode.query, query_labels).mean()

    def _adapt(self, parameters: Parameters, support: SupportSet, steps: Sequence[int], state: Any = None) -> Update:
        def loss(weights: Parameters, step: int) -> Tensor:
            return self.support_loss(weights | self._norms_at(step), support)

        def rates(step: int) -> Parameters:
            return dict(zip(parameters, self.rates[min(step, len(self.rates) - 1)], strict=True))

        rule = LearnedRates(rates) if self.learned_rates else SGD(self.inner_lr)
        return adapt(
            loss, parameters, steps, rule, state=state, second_order=not self.first_order, clip=self.inner_clip
        )

    def _norms_at(self, step: int) -> Parameters:
        return {
            name: self.get_parameter(name) + changes[min(step, len(changes) - 1)]
            for name, changes in zip(self.varied_by_step, self.norm_changes, strict=True)
        }
