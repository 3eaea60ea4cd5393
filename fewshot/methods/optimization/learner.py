"""The network that MAML and its relatives adapt: a backbone, a linear head, and batch norm within the task."""

from abc import abstractmethod
from typing import Literal

import torch
from torch import Tensor, nn

from fewshot.backbones.task_norm import TaskNorm, use_task_norms
from fewshot.methods.base import Backbone, Method, Setup, Traits
from fewshot.methods.functional import run_parts
from fewshot.methods.inner_loop import Parameters, trainable

SupportSet = tuple[Tensor, Tensor, Tensor]  # the examples, their labels, and their weights in the loss
HeadStart = Literal["torch", "xavier", "normal"]  # the last has a deviation of 1


def linear_head(setup: Setup, at_zero: bool, start: HeadStart = "torch") -> nn.Linear:
    head = nn.Linear(setup.features, setup.outputs)
    if at_zero:
        nn.init.zeros_(head.weight)
    elif start == "xavier":
        nn.init.xavier_uniform_(head.weight)
    elif start == "normal":
        nn.init.normal_(head.weight)
    if at_zero or start != "torch":
        nn.init.zeros_(head.bias)
    return head


class NormalisedInEachTask(Method):
    traits = Traits(has_learned_head=True, hint_for_one_query="For an inductive answer, set method.transductive=false.")

    def __init__(self, backbone: Backbone, setup: Setup, transductive: bool) -> None:
        super().__init__(backbone, setup)
        use_task_norms(backbone, keep=backbone.frozen_modules)
        self._norms = {name: module for name, module in self.named_modules() if isinstance(module, TaskNorm)}
        # Only batch norm lets queries see each other, and a backbone may have none, or only frozen ones.
        self.transductive = transductive and bool(self._norms)
        self.separates_queries = not transductive and bool(self._norms)

    def hold_norm_scales(self) -> None:
        """TensorFlow's batch norm learns only a shift, unless it is asked for more."""
        for norm in self._norms.values():
            if norm.weight is not None:
                norm.weight.requires_grad_(False)

    def weights(self) -> Parameters:
        """Those of the network, without what a method learns about adapting it."""
        return {name: value for name, value in trainable(self).items() if name.startswith(("backbone.", "head."))}

    def outside_norms(self) -> Parameters:
        return {name: value for name, value in self.weights().items() if name.rpartition(".")[0] not in self._norms}

    @abstractmethod
    def logits(self, parameters: Parameters, inputs: Tensor) -> Tensor:
        """[examples, way] with `parameters` in place of the method's own, normalised by the inputs' statistics."""

    def query_logits(self, parameters: Parameters, support: Tensor, query: Tensor) -> Tensor:
        """Unless the method is transductive, the queries are normalised by the support set's statistics alone."""
        if not self.separates_queries:
            return self.logits(parameters, query)
        try:
            for norm in self._norms.values():
                norm.measured = len(support)
            return self.logits(parameters, torch.cat([support, query]))[len(support) :]
        finally:
            for norm in self._norms.values():
                norm.measured = None


class Learner(NormalisedInEachTask):
    def __init__(
        self, backbone: Backbone, setup: Setup, transductive: bool, zero_head: bool = False, start: HeadStart = "torch"
    ) -> None:
        super().__init__(backbone, setup, transductive)
        self.fixed_way = setup.way
        self.head = linear_head(setup, zero_head, start)
        self.zero_head = zero_head

    def idle_options(self) -> dict[str, str]:
        return {"head_start": "method.zero_head is set"} if self.zero_head else {}

    def support_set(self, support: Tensor, labels: Tensor) -> SupportSet:
        return support, labels, self.task.weights(labels, self.head.out_features)

    def support_loss(self, parameters: Parameters, support_set: SupportSet) -> Tensor:
        support, labels, weights = support_set
        return self.task.loss(self.logits(parameters, support), labels, weights)

    def logits(self, parameters: Parameters, inputs: Tensor) -> Tensor:
        return run_parts(self, ("backbone", "head"), parameters, inputs)
