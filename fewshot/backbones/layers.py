"""Layers in turn, with faster convolutions on a CPU. It changes no result: a first reading can skip it."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fewshot import compat
from fewshot.backbones import second_order, winograd
from fewshot.backbones.task_norm import TaskNorm


class Layers(nn.Sequential):
    """An `nn.Sequential` whose convolutions have no bias, and are each followed by a batch norm.

    Where a max-pooling comes straight after those two, the convolution is 3x3 with a stride of 1.
    """

    def forward(self, maps: Tensor) -> Tensor:
        layers = list(self)
        if not is_eager_on_cpu(maps) or torch.is_autocast_enabled("cpu"):  # bf16 wants the plain operations too
            return in_turn(layers, maps)
        while layers:
            layer = layers.pop(0)
            if not isinstance(layer, nn.Conv2d):
                maps = layer(maps)
            elif isinstance(norm := layers[0], nn.BatchNorm2d) and not norm.training:
                del layers[0]
                mean, variance = norm.get_buffer("running_mean"), norm.get_buffer("running_var")
                maps = _convolve(layer, maps, *normalised_filters(layer, norm, mean, variance))
            elif isinstance(norm, TaskNorm) and layers[1:] and halves(layers[1], maps):
                maps, layers = _pooled_then_normalised(layer, norm, maps), layers[2:]
            else:
                maps = _convolve(layer, maps, layer.weight, None)
        return maps


def in_turn(layers: list[nn.Module], maps: Tensor) -> Tensor:
    for layer in layers:
        maps = layer(maps)
    return maps


def halves(layer: nn.Module, maps: Tensor) -> bool:
    """Whether it does what `F.max_pool2d(maps, 2)` does, which is the only pooling that the faster ways know."""
    if not isinstance(layer, nn.MaxPool2d) or (layer.kernel_size, layer.stride) != (2, 2):
        return False
    return not (layer.ceil_mode and any(side % 2 for side in maps.shape[2:]))


def is_eager_on_cpu(maps: Tensor) -> bool:
    """A GPU's library, a compiler and `torch.func` each have their own ways, and want the plain operations."""
    is_traced = torch.overrides.has_torch_function((maps,)) or torch.compiler.is_compiling() or torch.jit.is_tracing()
    return not (is_traced or compat.is_under_torch_func()) and maps.is_cpu and len(maps) > 0


def normalised_filters(
    convolution: nn.Conv2d, norm: nn.Module, mean: Tensor, variance: Tensor
) -> tuple[Tensor, Tensor]:
    """The filters and the bias of one convolution that does the work of both layers."""
    scale = norm.weight * (variance + norm.eps).rsqrt()  # type: ignore[operator]
    return convolution.weight * scale[:, None, None, None], norm.bias - mean * scale  # type: ignore[operator]


def _pooled_then_normalised(convolution: nn.Conv2d, norm: TaskNorm, maps: Tensor) -> Tensor:
    """A positive scale keeps the largest value the largest, so a quarter of the values need be normalised.

    Where the scale is negative, the filter changes its sign instead.
    """
    signs = torch.where(norm.weight < 0, -1, 1)
    maps = second_order.Convolution.apply(maps, convolution.weight * signs[:, None, None, None], convolution.padding)
    pooled, mean, variance = second_order.PoolAndMeasure.apply(maps, norm.measured or len(maps))
    scale = signs * norm.weight * (variance + norm.eps).rsqrt()
    return torch.addcmul(norm.bias - mean * scale, pooled.movedim(1, -1), scale).movedim(-1, 1)


def _convolve(layer: nn.Conv2d, maps: Tensor, filters: Tensor, bias: Tensor | None) -> Tensor:
    if (layer.kernel_size, layer.stride) != ((3, 3), (1, 1)) or not winograd.pays(maps, filters):
        return F.conv2d(maps, filters, bias, layer.stride, layer.padding)
    maps = winograd.Convolution.apply(maps, filters, bias)
    return maps if layer.padding == (1, 1) else maps[..., 1:-1, 1:-1]
