"""What the targets are, the loss that trains a network to give them, and the metrics that judge it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, ClassVar, Literal

from fewshot.metrics import ACCURACY, MSE, REWARD, Metric

if TYPE_CHECKING:  # a report reads runs without torch
    from torch import Tensor

Targets = Literal["classes", "numbers", "rewards", "tokens"]


class Task(ABC):
    targets: ClassVar[Targets] = "numbers"
    has_background: ClassVar[bool] = False  # whether label 0 stands for no class at all

    @abstractmethod
    def losses(self, outputs: Tensor, targets: Tensor) -> Tensor:
        """[examples], for outputs of [examples, size]."""

    @abstractmethod
    def measure(self, outputs: Tensor, targets: Tensor) -> dict[Metric, Tensor]:
        """For outputs of [tasks, queries, size]: each metric as [tasks, ...], whose mean is the task's value.

        The first metric chooses checkpoints.
        """

    def weights(self, targets: Tensor, way: int) -> Tensor:
        """Of a support set's examples in the loss, [examples]."""
        return targets.new_ones(len(targets))

    def loss(self, outputs: Tensor, targets: Tensor, weights: Tensor | float = 1) -> Tensor:
        return (weights * self.losses(outputs, targets)).mean()


class Classification(Task):
    """The outputs are logits, and the targets are labels from 0 to way - 1."""

    targets: ClassVar[Targets] = "classes"

    def losses(self, outputs: Tensor, targets: Tensor) -> Tensor:
        return -outputs.log_softmax(-1).gather(-1, targets[..., None])[..., 0]

    def measure(self, outputs: Tensor, targets: Tensor) -> dict[Metric, Tensor]:
        return {ACCURACY: outputs.argmax(-1) == targets}

    def weights(self, targets: Tensor, way: int) -> Tensor:
        """All classes weigh the same, or a fitted head would learn to answer the largest. At equal shots each is 1."""
        counts = targets.new_zeros((*targets.shape[:-1], way)).scatter_add(-1, targets, targets.new_ones(targets.shape))
        return targets.shape[-1] / (counts.gather(-1, targets) * (counts > 0).sum(-1, keepdim=True))


class Regression(Task):
    """The targets have the outputs' shape."""

    def losses(self, outputs: Tensor, targets: Tensor) -> Tensor:
        return (outputs - targets).square().mean(-1)

    def measure(self, outputs: Tensor, targets: Tensor) -> dict[Metric, Tensor]:
        return {MSE: (outputs - targets).square()}


class Rewards(Task):
    """The outputs are the pulled arms, [tasks, pulls], and the targets their chances, [tasks, arms, pulls]."""

    targets = "rewards"

    def losses(self, outputs: Tensor, targets: Tensor) -> Tensor:
        return -self.measure(outputs, targets)[REWARD].mean(1)

    def measure(self, outputs: Tensor, targets: Tensor) -> dict[Metric, Tensor]:
        """A pull counts as its arm's chance. That has the reward's mean, and less variance."""
        return {REWARD: targets.gather(1, outputs[:, None])[:, 0]}


CLASSIFICATION = Classification()
