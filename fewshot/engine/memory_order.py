"""Elementwise operations with their axes in the order of memory, for a compiled step.

torch's compiler lays a result out by the order of its axes. So it would transpose maps and filters that hold their
channels last after every product, and transpose them back for the next.
"""

from typing import Any

import torch
from torch import Tensor, fx


class InMemoryOrder(fx.Interpreter):
    """A traced program as a function. Traced in its turn, it gives the program to compile."""

    def __call__(self, *arguments: Any) -> Any:
        return self.run(*arguments)

    def call_function(self, target: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if torch.Tag.pointwise in getattr(target, "tags", ()):
            return _permuted(target, *args, **kwargs)
        return target(*args, **kwargs)


def _permuted(operation: Any, *args: Any, **kwargs: Any) -> Any:
    """The first result only shows the order. Nothing uses it, so the compiler drops it."""
    result = operation(*args, **kwargs)
    if not isinstance(result, Tensor) or result.is_contiguous():
        return result
    if "memory_format" in kwargs or any(result is each for each in (*args, *kwargs.values())):  # or in place
        return result
    order = result.dim_order()
    # A tensor without axes stays so, or it would have a say in the result's type.
    permuted = (
        each.expand_as(result).permute(order) if isinstance(each, Tensor) and each.ndim else each for each in args
    )
    return operation(*permuted, **kwargs).movedim(tuple(range(result.ndim)), order)
