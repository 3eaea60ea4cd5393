"""Strided convolutions as products of patches and filters, for a compiled step.

Mapped over tasks, a convolution becomes a grouped one, which is slow and wants its maps in another order. A product
has neither fault, but it copies each value 2.25 times. That pays only where a compiler fuses the copy into the
operations beside it, and never at stride 1, with 9 copies.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F
from torch.overrides import TorchFunctionMode

_REPLACED = ((2, 2), (1, 1), (1, 1), 1)  # stride, padding, dilation and groups, as `nn.Conv2d` passes them


class ConvolutionsAsProducts(TorchFunctionMode):
    def __torch_function__(self, function: Callable[..., Any], _types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if function is not F.conv2d or args[3:] != _REPLACED or args[1].shape[2:] != (3, 3):
            return function(*args, **kwargs or {})
        maps, filters, bias = args[:3]
        if torch.is_autocast_enabled(kind := maps.device.type):  # it will be off when the derivatives are taken
            maps, filters = (each.to(torch.get_autocast_dtype(kind)) for each in (maps, filters))
        patches = _Cut.apply(maps.movedim(-3, -1), maps.shape[-2:])
        rows = _Product.apply(patches.flatten(0, -2), filters.movedim(1, -1).flatten(1), False, True)
        rows = rows if bias is None else rows + bias.to(rows.dtype)
        return rows.unflatten(0, patches.shape[:-1]).movedim(-1, -3)


class _Product(torch.autograd.Function):
    """`apply(left, right, turn_left, turn_right)` multiplies two matrices, after transposing those that it is told to.

    Each gradient is laid out in memory like its matrix. Mapped over tasks, torch's own product gives some transposed.
    """

    generate_vmap_rule = True

    @staticmethod
    def forward(left: Tensor, right: Tensor, turn_left: bool, turn_right: bool) -> Tensor:
        return (left.T if turn_left else left) @ (right.T if turn_right else right)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
        ctx.save_for_backward(*inputs[:2])
        ctx.turns = inputs[2:]

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Any:
        (left, right), (turn_left, turn_right) = ctx.saved_tensors, ctx.turns
        of_left = (right, gradient, turn_right, True) if turn_left else (gradient, right, False, not turn_right)
        of_right = (gradient, left, True, turn_left) if turn_right else (left, gradient, not turn_left, False)
        return _Product.apply(*of_left), _Product.apply(*of_right), None, None


class _Cut(torch.autograd.Function):
    """[..., height, width, channels] -> [..., rows, columns, 9 * channels]

    Cutting patches out and adding them back are linear, and each is the other's derivative, to any order.
    """

    generate_vmap_rule = True

    @staticmethod
    def forward(maps: Tensor, size: torch.Size) -> Tensor:
        return F.pad(maps, (0, 0, 1, 1, 1, 1)).unfold(-3, 3, 2).unfold(-3, 3, 2).movedim(-3, -1).flatten(-3)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
        ctx.size = inputs[1]

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Any:
        return _AddBack.apply(gradient, ctx.size), None


class _AddBack(_Cut):
    @staticmethod
    def forward(patches: Tensor, size: torch.Size) -> Tensor:
        patches = patches.unflatten(-1, (3, 3, -1))  # [..., rows, columns, down, right, channels]
        strips = _overlaid(*patches.unbind(-3), axis=-4)
        return _overlaid(*strips.unbind(-2), axis=-2)[..., : size[0], : size[1], :]

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Any:
        return _Cut.apply(gradient, ctx.size), None


def _overlaid(first: Tensor, middle: Tensor, last: Tensor, *, axis: int) -> Tensor:
    """Along one axis, patch i covers the places 2i - 1, 2i and 2i + 1, so its last is the first of patch i + 1."""
    first_of_next = F.pad(first, (0, 0) * (-axis - 1) + (-1, 1))
    return torch.stack([middle, last + first_of_next], axis).flatten(axis - 1, axis)
