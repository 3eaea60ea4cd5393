"""A backbone in bfloat16. Its weights, and the features that it returns, stay in float32."""

from collections.abc import Callable
from contextlib import nullcontext
from functools import wraps
from typing import Any, Literal

import torch
from torch import Tensor
from torch.nn import functional as F
from torch.overrides import TorchFunctionMode

# The last is for a backbone that is mapped over tasks, each with weights of its own.
Precision = Literal["fp32", "bf16", "bf16 in each task"]


def computed_in(
    precision: Precision, compute: Callable[..., Tensor], inputs: Tensor, *more: Any, **options: Any
) -> Tensor:
    if precision == "fp32":
        return compute(inputs, *more, **options)
    casts = _CastsUnderVmap() if precision == "bf16 in each task" else nullcontext()
    with torch.autocast(inputs.device.type, torch.bfloat16, cache_enabled=False), casts:
        return compute(inputs, *more, **options).float()


def in_its_precision(method: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """A decorator for a method of a backbone."""

    @wraps(method)
    def decorated(backbone: Any, inputs: Tensor, *more: Any, **options: Any) -> Tensor:
        return computed_in(backbone.precision, method.__get__(backbone), inputs, *more, **options)

    return decorated


def widened(values: Tensor) -> Tensor:
    """In float64, except on Apple's GPUs, which have none."""
    return values if values.device.type == "mps" else values.double()


class _CastsUnderVmap(TorchFunctionMode):
    """There autocast does not reach a convolution, and batch norm cannot mix bf16 inputs with fp32 statistics."""

    def __torch_function__(self, function: Callable[..., Any], _types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if function is F.conv2d and torch.is_autocast_enabled(args[0].device.type):
            args = [each.bfloat16() if isinstance(each, Tensor) else each for each in args]
        elif function is F.batch_norm:
            args = [args[0].float(), *args[1:]]
        return function(*args, **kwargs or {})
