from typing import Literal

import torch
from torch import Tensor, nn

from fewshot.config.options import Count, Natural, Positive
from fewshot.methods.base import Backbone, Episode, Setup, Traits
from fewshot.methods.inner_loop import Adam, Parameters, adapt, map_tasks, minibatches, trainable
from fewshot.methods.once import solved_once
from fewshot.methods.optimization.learner import HeadStart, Learner

_QUERIES_AT_ONCE = 16  # bounds the memory of the inductive pass, which repeats the support set for each query


class Reptile(Learner):
    """Reptile (Nichol, Achiam and Schulman 2018, arXiv 1803.02999).

    Train on each task's support set for `inner_steps` minibatches, then move the weights towards the mean of
    the results. The loss has weights - mean(adapted weights) as its gradient, so outer SGD at rate e is the
    paper's update; its value is the last minibatch's loss after adaptation. The inner optimiser is Adam with
    beta1 = 0. Its second moments carry over from task to task in training, and are only read in testing.

    `transductive=true` normalises the queries by their own batch statistics. With `false`, each query is
    alone in a batch with the support set, as in the paper.

    The authors' code has `inner_reduction=sum`. That matters because the second moments of the training batches
    also serve the smaller batches at test: with `mean`, batches half as large take steps twice as long.

    Departure: tasks that run side by side start from the same second moments and leave their mean behind,
    where the authors' code runs them one after the other. All tasks share one order of minibatches.
    """

    traits = Traits(
        targets=("classes", "numbers"),
        trains_on="support_sets",
        test_options=("test_inner_steps", "test_inner_batch", "inner_lr", "transductive"),
    )
    inner_steps_taken: Tensor

    def __init__(
        self,
        backbone: Backbone,
        setup: Setup,
        *,
        inner_steps: Count = 8,
        inner_batch: Count = 10,
        test_inner_steps: Natural = 50,
        test_inner_batch: Count = 5,
        inner_lr: Positive = 1e-3,
        transductive: bool = True,  # false: each query is alone in a batch with the support set
        # of a minibatch's losses: sum, as in the authors' code, or mean
        inner_reduction: Literal["mean", "sum"] = "sum",
        zero_head: bool = False,  # start the head at zero
        head_start: HeadStart = "torch",  # or else: torch, xavier, or normal (with a deviation of 1)
    ) -> None:
        super().__init__(backbone, setup, transductive, zero_head, head_start)
        self.inner_steps, self.inner_batch, self.test_batch = inner_steps, inner_batch, test_inner_batch
        self.test_steps: int = test_inner_steps
        self.rule, self.reduction = Adam(inner_lr, beta1=0.0), inner_reduction
        self.register_buffer("inner_steps_taken", torch.zeros(()))
        self.second_moments = nn.Module()
        for name, parameter in trainable(self).items():
            self.second_moments.register_buffer(name.replace(".", "/"), torch.zeros_like(parameter))

    def forward(self, episode: Episode) -> Tensor:
        batches = _batches(episode, self.test_batch, self.test_steps)

        def solve(support: Tensor, labels: Tensor, query: Tensor) -> Tensor:
            adapted = solved_once("adapted", lambda: self._adapt(support, labels, batches)[0])
            if not self.separates_queries:
                return self.logits(adapted, query)
            alone = torch.func.vmap(
                lambda one: self.logits(adapted, torch.cat([support, one[None]]))[-1], chunk_size=_QUERIES_AT_ONCE
            )
            return alone(query)

        return map_tasks(solve, episode.support, episode.support_labels, episode.query)

    def loss(self, episode: Episode, query_labels: Tensor) -> Tensor:
        batches = _batches(episode, self.inner_batch, self.inner_steps)

        def solve(support: Tensor, labels: Tensor) -> tuple[Parameters, Parameters, Tensor]:
            adapted, moments = self._adapt(support, labels, batches)
            return adapted, moments, self.task.loss(self.logits(adapted, support[batches[-1]]), labels[batches[-1]])

        with torch.no_grad():
            adapted, moments, losses = map_tasks(solve, episode.support, episode.support_labels)
            self.inner_steps_taken += len(batches)
            for name, stored in self._moments().items():
                stored.copy_(moments[name].mean(0))
        pull = sum((value - adapted[name].mean(0)).square().sum() / 2 for name, value in trainable(self).items())
        assert isinstance(pull, Tensor)
        return losses.mean() + (pull - pull.detach())

    def _adapt(self, support: Tensor, labels: Tensor, batches: list[Tensor | slice]) -> tuple[Parameters, Parameters]:
        support, labels, weights = self.support_set(support, labels)

        def batch_loss(parameters: Parameters, batch: Tensor | slice) -> Tensor:
            losses = self.task.losses(self.logits(parameters, support[batch]), labels[batch])
            return (weights[batch] * losses).sum() / (len(losses) if self.reduction == "mean" else 1)

        start = self.inner_steps_taken, None, self._moments()
        adapted, (_, _, moments) = adapt(batch_loss, trainable(self), batches, self.rule, state=start)
        return adapted, moments

    def _moments(self) -> Parameters:
        return {name.replace("/", "."): moment for name, moment in self.second_moments.named_buffers()}


def _batches(episode: Episode, size: int, steps: int) -> list[Tensor | slice]:
    return minibatches(episode.support.shape[1], size, steps, full=True, device=episode.support.device)
