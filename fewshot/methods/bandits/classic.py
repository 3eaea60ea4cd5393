from functools import cache
from typing import Any, Literal

import torch
from torch import Tensor

from fewshot.config.options import NonNegative
from fewshot.errors import UsageError
from fewshot.methods.base import Backbone, Policy, Setup, Traits

_MOST_PULLS_TO_PLAN = 16
Counts = tuple[tuple[int, int], ...]  # each arm's wins and losses


class ClassicBandit(Policy):
    """The controls of `RL2`, which know the task's form and learn nothing across tasks.

    `greedy` pulls the arm of the highest posterior mean, under a uniform prior. `ucb1` pulls each once, and then by
    mean + `bonus` * sqrt(2 ln t / n) (Auer et al. 2002). `thompson` samples the posterior. `optimal` is the best policy
    for uniform chances, by dynamic programming.
    """

    traits = Traits(trains_on="nothing")

    def __init__(
        self,
        backbone: Backbone,
        setup: Setup,
        *,
        # random, greedy, ucb1, thompson or optimal
        rule: Literal["random", "greedy", "ucb1", "thompson", "optimal"] = "thompson",
        bonus: NonNegative = 1.0,  # of ucb1
    ) -> None:
        super().__init__(backbone, setup)
        self.rule, self.bonus = rule, bonus
        if rule == "optimal" and setup.features > _MOST_PULLS_TO_PLAN:
            raise UsageError(f"method.rule=optimal plans for up to {_MOST_PULLS_TO_PLAN} pulls. Lower dataset.pulls.")

    def idle_options(self) -> dict[str, str]:
        return {} if self.rule == "ucb1" else {"bonus": f"method.rule is {self.rule}"}

    def choose(self, last: Tensor, pulls_left: int, state: Any) -> tuple[Tensor, Tensor]:
        state = last if state is None else state + last
        pulls, wins = state.unbind(1)
        if self.rule == "ucb1":
            bound = wins / pulls + self.bonus * (2 * pulls.sum(-1, keepdim=True).log() / pulls).sqrt()
            scores = bound.where(pulls > 0, torch.inf)
        elif self.rule == "thompson":
            scores = torch.distributions.Beta(1 + wins, 1 + pulls - wins).sample()
        elif self.rule == "optimal":
            counts = (tuple(map(tuple, own)) for own in torch.stack([wins, pulls - wins], -1).long().tolist())
            scores = last.new_tensor([arm_values(own, pulls_left) for own in counts])
        else:
            scores = (1 + wins) / (2 + pulls) if self.rule == "greedy" else torch.rand_like(wins)
        return scores.argmax(-1), state


def arm_values(counts: Counts, pulls: int) -> list[float]:
    """The expected reward from pulling each arm now, and the best ones after it."""

    def after(arm: int, changed: tuple[int, int]) -> float:
        return _best_value(tuple(sorted([*counts[:arm], changed, *counts[arm + 1 :]])), pulls - 1)

    return [
        ((wins + 1) * (1 + after(arm, (wins + 1, losses))) + (losses + 1) * after(arm, (wins, losses + 1)))
        / (wins + losses + 2)
        for arm, (wins, losses) in enumerate(counts)
    ]


@cache
def _best_value(counts: Counts, pulls: int) -> float:
    return max(arm_values(counts, pulls)) if pulls else 0.0
