"""The first convolution and its pooling, a few images at a time, on a CPU. A first reading can skip it.

At 84 px that convolution writes 1.8 MB for each image. Here that tensor never leaves the cache, and all that is kept
of it for the gradient is which positions the pooling chose. The convolution is a product of the filters with the
image's 3x3 patches, which end in a 1 for the bias.
"""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from fewshot.backbones.scratch import Scratch, scratch_like

_POSITIONS_A_THREAD = 2**14  # in a group of images


def patch_statistics(images: Tensor, padding: int) -> tuple[Tensor, Tensor, int]:
    """The mean of the patches, their covariance, and their number."""
    count, size = 0, 9 * images.shape[1]
    # Moved near to their mean first, as the covariance is a small difference of large terms.
    shift, sums = images.mean((0, 2, 3)).repeat(9), images.new_zeros((size + 1, size + 1), dtype=torch.float64)
    for _, patches in _patches(images, padding, scratch_like(images)):
        patches.flatten(1)[:-1] -= shift[:, None]
        sums, count = sums + (_by_image(patches) @ _by_image(patches).mT).sum(0), count + patches[0].numel()
    mean = sums[-1, :-1] / count
    return shift + mean.to(images), (sums[:-1, :-1] / count - mean.outer(mean)).to(images), count


class ConvolveAndPool(torch.autograd.Function):
    """`apply(images, filters, bias, padding)` is `F.max_pool2d(F.conv2d(images, filters, bias, 1, padding), 2)`."""

    @staticmethod
    def forward(ctx: Any, images: Tensor, filters: Tensor, bias: Tensor, padding: int) -> Tensor:
        columns, scratch = F.pad(filters.movedim(1, -1).flatten(1), (0, 1)).T, scratch_like(images)
        columns[-1] = bias
        shape = len(images), len(filters), *((side + 2 * padding - 2) // 2 for side in images.shape[2:])
        pooled = torch.empty(shape, dtype=images.dtype, memory_format=torch.channels_last)
        chosen = torch.empty_like(pooled, dtype=torch.int32)
        for part, patches in _patches(images, padding, scratch):
            places = _like(pooled[part], "places", scratch, torch.int64)
            maps = _convolved(patches, columns, scratch)
            torch.ops.aten.max_pool2d_with_indices.out(maps, [2, 2], out=pooled[part], indices=places)
            if any(ctx.needs_input_grad):
                chosen[part] = places
        ctx.save_for_backward(images, chosen)
        ctx.padding = padding
        return pooled

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Any:
        of_columns = _WeighPatches.apply(gradient, *ctx.saved_tensors, ctx.padding)
        return None, of_columns[:-1].unflatten(0, (3, 3, -1)).permute(3, 2, 0, 1), of_columns[-1], None


class _WeighPatches(torch.autograd.Function):
    """[patch size, filters]: for each filter, the sum of the chosen patches, weighted by `gradient`."""

    @staticmethod
    def forward(ctx: Any, gradient: Tensor, images: Tensor, chosen: Tensor, padding: int) -> Tensor:
        ctx.save_for_backward(images, chosen)
        ctx.padding, scratch, filters = padding, scratch_like(images), gradient.shape[1]
        total = images.new_zeros(9 * images.shape[1] + 1, filters)
        for part, patches in _patches(images, padding, scratch):
            places = _like(chosen[part], "places", scratch, torch.int64).copy_(chosen[part])
            spread = scratch("maps", *patches.shape[1:], filters)
            torch.ops.aten.max_pool2d_with_indices_backward.grad_input(
                *(gradient[part], spread.movedim(-1, 1), [2, 2], [2, 2], [0, 0], [1, 1], False, places),
                grad_input=spread.movedim(-1, 1),
            )
            total += (_by_image(patches) @ spread.flatten(1, 2)).sum(0)
        return total

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, columns: Tensor) -> Any:
        """For a second derivative: the convolution with `columns`, at the chosen positions."""
        images, chosen = ctx.saved_tensors
        result, scratch = torch.empty_like(chosen, dtype=images.dtype), scratch_like(images)
        for part, patches in _patches(images, ctx.padding, scratch):
            places = _like(chosen[part], "places", scratch, torch.int64).copy_(chosen[part])
            maps, places, own = (
                each.movedim(1, -1).flatten(1, 2)
                for each in (_convolved(patches, columns, scratch), places, result[part])
            )
            torch.gather(maps, 1, places, out=own)
        return result, None, None, None


def _patches(images: Tensor, padding: int, scratch: Scratch) -> Iterator[tuple[slice, Tensor]]:
    """For each group, its place among the images, and [9 * channels + 1, images, rows, columns]."""
    channels, height, width = images.shape[1:]
    size = max(1, _POSITIONS_A_THREAD * torch.get_num_threads() // (height * width))
    for start in range(0, len(images), size):
        group = images[start : start + size]
        framed = scratch("framed", channels, len(group), height + 2 * padding, width + 2 * padding, zeros=True)
        framed[..., padding : padding + height, padding : padding + width] = group.transpose(0, 1)
        windows = framed.unfold(2, 3, 1).unfold(3, 3, 1).permute(4, 5, 0, 1, 2, 3)
        patches = scratch("patches", 9 * channels + 1, *windows.shape[3:])
        patches[:-1].view(windows.shape).copy_(windows)
        patches[-1] = 1
        yield slice(start, start + size), patches


def _by_image(patches: Tensor) -> Tensor:
    """Threads share a sum over very many positions badly, and do better with whole images."""
    return patches.flatten(2).transpose(0, 1)


def _convolved(patches: Tensor, columns: Tensor, scratch: Scratch) -> Tensor:
    maps = scratch("maps", *patches.shape[1:], columns.shape[1])
    torch.mm(patches.flatten(1).T, columns, out=maps.flatten(0, 2))
    return maps.movedim(-1, 1)


def _like(maps: Tensor, name: str, scratch: Scratch, dtype: torch.dtype) -> Tensor:
    return scratch(name, *maps.movedim(1, -1).shape, dtype=dtype).movedim(-1, 1)
