"""Batch norm for methods whose weights differ from task to task."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

BatchNorm = nn.BatchNorm1d | nn.BatchNorm2d | nn.BatchNorm3d


class TaskNorm(nn.Module):
    """Batch norm without running statistics, which no task's adapted weights would match."""

    def __init__(self, norm: BatchNorm) -> None:
        super().__init__()
        self.weight, self.bias, self.eps = norm.weight, norm.bias, norm.eps
        self.measured: int | None = None  # take the statistics from this many leading examples; None for all

    def forward(self, inputs: Tensor) -> Tensor:
        inputs = inputs.to(torch.promote_types(inputs.dtype, torch.float32))
        if self.measured is None and len(inputs) > 1:
            return F.batch_norm(inputs, None, None, self.weight, self.bias, training=True, eps=self.eps)
        values = inputs.movedim(1, -1)
        variance, mean = torch.var_mean(values[: self.measured].flatten(0, -2), dim=0, correction=0)
        values = (values - mean) * (variance + self.eps).rsqrt()
        if self.weight is not None:
            values = values * self.weight + self.bias
        return values.movedim(-1, 1)


def use_task_norms(module: nn.Module) -> None:
    for parent in list(module.modules()):
        for name, child in parent.named_children():
            if isinstance(child, BatchNorm):
                setattr(parent, name, TaskNorm(child))
