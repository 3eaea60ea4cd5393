"""A faster way to compute a network's first block. It changes no result: a first reading can skip it.

The first convolution makes the network's largest tensor from its smallest, and batch norm and its derivatives then
pass over that tensor again and again. But a convolution is linear in the 3x3 patches of its input. If those have
mean m and covariance C, a filter w has outputs of mean w.m and variance w.C.w, so we normalise the filters instead.
"""

from contextlib import AbstractContextManager, nullcontext

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fewshot.backbones.image_groups import ConvolveAndPool, patch_statistics
from fewshot.backbones.layers import Layers, halves, in_turn, is_eager_on_cpu, normalised_filters
from fewshot.backbones.task_norm import TaskNorm

_LEAST_LARGE_SIDE = 24


class FirstBlock(Layers):
    """[3x3 convolution without bias, batch norm, further layers], on images."""

    def forward(self, images: Tensor) -> Tensor:
        convolution, norm, *further = self
        assert isinstance(convolution, nn.Conv2d)
        is_large = is_eager_on_cpu(images) and min(images.shape[2:]) >= _LEAST_LARGE_SIDE
        trains_in_bf16 = torch.is_autocast_enabled("cpu") and torch.is_grad_enabled()  # then groups are no faster
        in_groups = is_large and halves(further[0], images) and not (images.requires_grad or trains_in_bf16)
        if isinstance(norm, TaskNorm) and not in_groups:
            return in_turn(further, _within_a_task(images, convolution, norm))
        if not isinstance(norm, TaskNorm | nn.BatchNorm2d) or not (norm.training or in_groups):
            return super().forward(images)
        filters, bias = normalised_filters(convolution, norm, *_statistics(images, convolution, norm, in_groups))
        if in_groups:
            with _in_full_precision(images):  # the groups are computed in buffers of float32
                return in_turn(further[1:], ConvolveAndPool.apply(images, filters, bias, int(convolution.padding[0])))
        filters = filters.to(memory_format=torch.channels_last)
        return in_turn(further, F.conv2d(images, filters, bias, convolution.stride, convolution.padding))


def _statistics(
    images: Tensor, convolution: nn.Conv2d, norm: TaskNorm | nn.BatchNorm2d, in_groups: bool
) -> tuple[Tensor, Tensor]:
    """The mean and the variance that batch norm would take for each filter."""
    if isinstance(norm, TaskNorm):
        images = norm.measured_part(images)
    elif not norm.training:
        return norm.get_buffer("running_mean"), norm.get_buffer("running_var")
    filters = convolution.weight.movedim(1, -1).flatten(1)
    with _in_full_precision(images):
        if in_groups:
            centre, covariance, count = patch_statistics(images, int(convolution.padding[0]))
        else:
            patches = _patches(images, convolution).flatten(1)
            centre, count = patches.mean(1), patches.shape[1]
            covariance = _covariance(patches - centre[:, None])
        mean, variance = filters @ centre, _variance(filters, covariance)
    if isinstance(norm, nn.BatchNorm2d):
        _track(norm, mean, variance * (count / (count - 1)))
    return mean, variance


def _within_a_task(images: Tensor, convolution: nn.Conv2d, norm: TaskNorm) -> Tensor:
    patches, filters = _patches(images, convolution), convolution.weight.movedim(1, -1).flatten(1)
    with _in_full_precision(images):
        patches = patches - patches[:, : norm.measured].mean((1, 2, 3), keepdim=True)
        variance = _variance(filters, _covariance(patches[:, : norm.measured].flatten(1)))
    scaled = filters * (norm.weight * (variance + norm.eps).rsqrt())[:, None]
    # A product, as a convolution with other filters in each task is slow. The bias is one more column.
    rows = F.pad(patches.movedim(0, -1), (0, 1), value=1.0)
    return (rows @ torch.cat([scaled, norm.bias[:, None]], 1).T).movedim(-1, 1)


def _in_full_precision(images: Tensor) -> AbstractContextManager[object]:
    """The variance is a small difference of large terms."""
    kind = images.device.type
    return torch.autocast(kind, enabled=False) if torch.amp.is_autocast_available(kind) else nullcontext()


def _covariance(centred: Tensor) -> Tensor:
    return centred @ centred.T / centred.shape[1]


def _variance(filters: Tensor, covariance: Tensor) -> Tensor:
    return (filters @ covariance * filters).sum(1).clamp_min(0)


def _patches(images: Tensor, convolution: nn.Conv2d) -> Tensor:
    """[9 * channels, images, rows, columns]: in this order the copy moves whole rows."""
    stride, padding = convolution.stride[0], int(convolution.padding[0])
    windows = F.pad(images.contiguous(), [padding] * 4).unfold(2, 3, stride).unfold(3, 3, stride)
    return windows.permute(4, 5, 1, 0, 2, 3).flatten(0, 2)


@torch.no_grad()
def _track(norm: nn.BatchNorm2d, mean: Tensor, variance: Tensor) -> None:
    assert norm.momentum is not None
    norm.get_buffer("running_mean").lerp_(mean, norm.momentum)
    norm.get_buffer("running_var").lerp_(variance, norm.momentum)
    norm.get_buffer("num_batches_tracked").add_(1)
