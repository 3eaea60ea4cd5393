"""The network that MAML and Reptile adapt: a backbone, a linear head, and batch norm within the task."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fewshot.backbones.base import Backbone
from fewshot.methods.base import Method, Setup
from fewshot.methods.inner_loop import Parameters, run_with, trainable

_BATCH_NORMS = (nn.BatchNorm1d, nn.BatchNorm2d, nn.BatchNorm3d)


class TaskNorm(nn.Module):
    """Batch norm without running statistics, which would not suit weights that differ from task to task."""

    def __init__(self, norm: nn.BatchNorm1d | nn.BatchNorm2d | nn.BatchNorm3d) -> None:
        super().__init__()
        self.weight, self.bias, self.eps = norm.weight, norm.bias, norm.eps
        self.measured: int | None = None  # take the statistics from this many leading examples; None for all

    def forward(self, inputs: Tensor) -> Tensor:
        inputs = inputs.to(torch.promote_types(inputs.dtype, torch.float32))
        if self.measured is None:
            return F.batch_norm(inputs, None, None, self.weight, self.bias, training=True, eps=self.eps)
        values = inputs.movedim(1, -1)
        variance, mean = torch.var_mean(values[: self.measured].flatten(0, -2), dim=0, correction=0)
        values = (values - mean) * (variance + self.eps).rsqrt()
        if self.weight is not None:
            values = values * self.weight + self.bias
        return values.movedim(-1, 1)


class Learner(Method):
    has_learned_head = True

    def __init__(self, backbone: Backbone, setup: Setup) -> None:
        super().__init__(backbone, setup)
        self.fixed_way = setup.way
        self.head = nn.Linear(setup.features, setup.way)
        for parent in list(backbone.modules()):
            for name, child in parent.named_children():
                if isinstance(child, _BATCH_NORMS):
                    setattr(parent, name, TaskNorm(child))
        self._norms = {name: module for name, module in self.named_modules() if isinstance(module, TaskNorm)}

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
