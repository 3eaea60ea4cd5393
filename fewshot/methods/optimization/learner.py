"""The network that MAML and Reptile adapt: a backbone, a linear head, and batch norm within the task."""

import torch
from torch import Tensor, nn

from fewshot.backbones.base import Backbone
from fewshot.backbones.task_norm import TaskNorm, use_task_norms
from fewshot.methods.base import Method, Setup
from fewshot.methods.functional import run_with
from fewshot.methods.inner_loop import Parameters, trainable


class Learner(Method):
    has_learned_head = True

    def __init__(self, backbone: Backbone, setup: Setup, transductive: bool) -> None:
        super().__init__(backbone, setup)
        self.fixed_way = setup.way
        self.head = nn.Linear(setup.features, setup.way)
        use_task_norms(backbone, keep=backbone.frozen_modules)
        self._norms = {name: module for name, module in self.named_modules() if isinstance(module, TaskNorm)}
        # Only batch norm lets queries see each other, and a backbone may have none, or only frozen ones.
        self.transductive = transductive and bool(self._norms)
        self.separates_queries = not transductive and bool(self._norms)

    def outside_norms(self) -> Parameters:
        return {name: value for name, value in trainable(self).items() if name.rpartition(".")[0] not in self._norms}

    def logits(self, parameters: Parameters, inputs: Tensor) -> Tensor:
        """[examples, way] with `parameters` in place of the method's own, normalised by the inputs' statistics."""
        for part in ("backbone", "head"):
            own = {name.removeprefix(f"{part}."): v for name, v in parameters.items() if name.startswith(f"{part}.")}
            inputs = run_with(self.get_submodule(part), own, inputs)
        return inputs

    def logits_by_support(self, parameters: Parameters, support: Tensor, query: Tensor) -> Tensor:
        """The queries' logits, normalised by the support set's statistics alone."""
        try:
            for norm in self._norms.values():
                norm.measured = len(support)
            return self.logits(parameters, torch.cat([support, query]))[len(support) :]
        finally:
            for norm in self._norms.values():
                norm.measured = None
