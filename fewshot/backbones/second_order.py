"""Two steps of a block, with derivatives that are cheap to take twice on a CPU. A first reading can skip it."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

Padding = tuple[int, int]


class PoolAndMeasure(torch.autograd.Function):
    """`apply(maps, measured)` gives their 2x2 max-pooling, and each channel's mean and variance in `maps[:measured]`.

    The three gradients are gathered in one tensor, which saves two passes over the maps.
    """

    @staticmethod
    def forward(ctx: Any, maps: Tensor, measured: int) -> tuple[Tensor, Tensor, Tensor]:
        mean, variance = torch.batch_norm_update_stats(maps[:measured], None, None, 0.0)
        pooled, chosen = F.max_pool2d(maps, 2, return_indices=True)
        ctx.save_for_backward(maps, mean, chosen)
        ctx.measured = measured
        return pooled, mean, variance

    @staticmethod
    def backward(ctx: Any, of_pooled: Tensor, of_mean: Tensor, of_variance: Tensor) -> Any:
        maps, mean, chosen = ctx.saved_tensors
        rows, places, of_pooled = (each.movedim(1, -1).flatten(1, 2) for each in (maps, chosen, of_pooled))
        share = maps.new_zeros(len(maps), 1, 1)  # of one value in its channel's mean
        share[: ctx.measured] = 1 / (ctx.measured * rows.shape[1])
        slope = 2 * share * of_variance
        of_rows = torch.addcmul(share * of_mean - slope * mean, rows, slope).scatter_add_(1, places, of_pooled)
        return of_rows.unflatten(1, maps.shape[2:]).movedim(-1, 1), None


class Convolution(torch.autograd.Function):
    """`apply(maps, filters, padding)` is `F.conv2d(maps, filters, padding=padding)`.

    torch's own second derivative swaps the images with the channels, and convolves with filters as large as the maps.
    """

    @staticmethod
    def forward(ctx: Any, maps: Tensor, filters: Tensor, padding: Padding) -> Tensor:
        ctx.save_for_backward(maps, filters)
        ctx.padding = padding
        return F.conv2d(maps, filters, padding=padding)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Any:
        return *_Gradients.apply(gradient, *ctx.saved_tensors, ctx.padding), None


class _Gradients(torch.autograd.Function):
    """Those of a convolution's maps and filters. It is linear in each, so their derivatives are of the same kinds."""

    @staticmethod
    def forward(ctx: Any, gradient: Tensor, maps: Tensor, filters: Tensor, padding: Padding) -> tuple[Tensor, Tensor]:
        ctx.save_for_backward(gradient, maps, filters)
        ctx.padding, ones = padding, (1, 1)
        return torch.ops.aten.convolution_backward(
            gradient, maps, filters, None, ones, padding, ones, False, (0, 0), 1, (True, True, False)
        )[:2]

    @staticmethod
    def backward(ctx: Any, as_maps: Tensor, as_filters: Tensor) -> Any:
        (gradient, maps, filters), padding = ctx.saved_tensors, ctx.padding
        of_gradient = F.conv2d(as_maps, filters, padding=padding).add_(F.conv2d(maps, as_filters, padding=padding))
        return of_gradient, *_Gradients.apply(gradient, as_maps, as_filters, padding), None
