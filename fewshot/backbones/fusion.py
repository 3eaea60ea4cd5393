"""Faster ways through the layers of the built-in networks. They change no result: a first reading can skip this file.

A batch norm is folded into the filters before it wherever its statistics can be had without the convolution's output.
At test they are stored. In the first layer they follow from the image, since a convolution is linear in the patches of
its input: if those have mean m and covariance C, a filter w has outputs of mean w.m and variance w.C.w. That spares the
network's largest tensor most of its passes through memory.
"""

from contextlib import AbstractContextManager, nullcontext
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fewshot.backbones.base import Backbone
from fewshot.backbones.conv4 import Conv4, LocalConv4, StridedConv4
from fewshot.backbones.joined_conv4 import JoinedConv4
from fewshot.backbones.resnet import ResNet
from fewshot.backbones.resnet12 import ResNet12
from fewshot.backbones.task_norm import TaskNorm

Norm = nn.BatchNorm2d | TaskNorm
_MOST_IMAGE_CHANNELS = 3


def fuse(backbone: Backbone) -> None:
    """Its layers, and the names of its weights, stay as they are. Another network's layers may have hooks to run."""
    if isinstance(backbone, Conv4 | LocalConv4 | StridedConv4 | JoinedConv4 | ResNet | ResNet12):
        for module in backbone.modules():
            if type(module) is nn.Sequential and isinstance(next(module.children(), None), nn.Conv2d):
                module.__class__ = Fused


class Fused(nn.Sequential):
    """Each of its convolutions has no bias, and a batch norm after it."""

    def forward(self, maps: Tensor) -> Tensor:
        layers = list(self)
        for place, (one, other) in enumerate(pairwise(self)):
            if isinstance(one, nn.ReLU | nn.LeakyReLU) and isinstance(other, nn.MaxPool2d):
                layers[place : place + 2] = other, one  # the same function, on a quarter of the values
        while layers:
            layer = layers.pop(0)
            if isinstance(layer, nn.Conv2d) and layers and isinstance(norm := layers[0], Norm):
                maps, layers = _convolved_and_normalised(maps, layer, norm), layers[1:]
            else:
                maps = layer(maps)
        return maps


def _convolved_and_normalised(maps: Tensor, layer: nn.Conv2d, norm: Norm) -> Tensor:
    if isinstance(norm, nn.BatchNorm2d) and not norm.training:
        scale = norm.weight * (norm.get_buffer("running_var") + norm.eps).rsqrt()
        filters, bias = layer.weight * scale[:, None, None, None], norm.bias - norm.get_buffer("running_mean") * scale
        return F.conv2d(maps, filters, bias, layer.stride, layer.padding)
    if layer.in_channels <= _MOST_IMAGE_CHANNELS and layer.kernel_size == (3, 3):
        return _of_images(maps, layer, norm)
    return norm(layer(maps))


def _of_images(images: Tensor, layer: nn.Conv2d, norm: Norm) -> Tensor:
    """As a product of patches and filters, which is also fast with other filters in each task."""
    filters, measured = layer.weight.movedim(1, -1).flatten(1), norm.measured if isinstance(norm, TaskNorm) else None
    with _in_full_precision(images):
        # Moved near to their mean first, as the covariance is a small difference of large terms.
        shift = images[:measured].mean((0, 2, 3), keepdim=True).detach()
        patches = _patches(images, layer, shift)
        rows = patches[:, :measured].flatten(1)
        moments = rows @ rows.T / (count := rows.shape[1])
        centre = moments[-1, :-1]
        covariance = moments[:-1, :-1] - centre.outer(centre)
        mean, variance = filters @ centre, (filters @ covariance * filters).sum(1).clamp_min(0)
        if isinstance(norm, nn.BatchNorm2d):
            _track(norm, mean + filters @ shift.flatten().repeat(9), variance * (count / (count - 1)))
    scale = norm.weight * (variance + norm.eps).rsqrt()
    columns = torch.cat([filters * scale[:, None], (norm.bias - mean * scale)[:, None]], 1).T
    return (patches.flatten(1).T @ columns).unflatten(0, patches.shape[1:]).movedim(-1, 1)


def _patches(images: Tensor, layer: nn.Conv2d, shift: Tensor) -> Tensor:
    """[9 * channels + 1, images, rows, columns], ending in a 1 for the bias. So the copy moves whole rows."""
    stride, padding = layer.stride[0], int(layer.padding[0])
    windows = (F.pad(images.contiguous(), [padding] * 4) - shift).unfold(2, 3, stride).unfold(3, 3, stride)
    rows = [windows[..., down, right].transpose(0, 1) for down in range(3) for right in range(3)]
    return torch.cat([*rows, torch.ones_like(rows[0][:1])])


@torch.no_grad()
def _track(norm: nn.BatchNorm2d, mean: Tensor, variance: Tensor) -> None:
    norm.get_buffer("running_mean").lerp_(mean, norm.momentum or 0)
    norm.get_buffer("running_var").lerp_(variance, norm.momentum or 0)
    norm.get_buffer("num_batches_tracked").add_(1)


def _in_full_precision(images: Tensor) -> AbstractContextManager[object]:
    kind = images.device.type
    return torch.autocast(kind, enabled=False) if torch.amp.is_autocast_available(kind) else nullcontext()
