"""A faster way to compute a network's first block within a task. It changes no result: a first reading can skip it.

The first convolution makes the network's largest tensor from its smallest, and the derivatives of batch norm then
pass over that tensor dozens of times. But a convolution is linear in the 3x3 patches of its input. If those have
mean m and covariance C, a filter w has outputs of mean w.m and variance w.C.w, so we normalise the filters instead.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fewshot.backbones.task_norm import TaskNorm


class FirstBlock(nn.Sequential):
    """[3x3 convolution without bias, batch norm, further layers], on images."""

    def forward(self, images: Tensor) -> Tensor:
        convolution, norm, *further = self
        if not isinstance(norm, TaskNorm):
            return super().forward(images)
        assert isinstance(convolution, nn.Conv2d)
        padded, stride = F.pad(images.movedim(1, -1), (0, 0, 1, 1, 1, 1)), convolution.stride[0]
        patches = padded.unfold(1, 3, stride).unfold(2, 3, stride).movedim(3, -1).flatten(3)
        filters = convolution.weight.movedim(1, -1).flatten(1)

        with torch.autocast(images.device.type, enabled=False):  # the variance is a small difference of large terms
            patches = patches - patches[: norm.measured].mean((0, 1, 2))
            measured = patches[: norm.measured].flatten(0, 2)
            variance = (filters @ (measured.T @ measured / len(measured)) * filters).sum(1).clamp_min(0)
            filters = filters * (norm.weight * (variance + norm.eps).rsqrt())[:, None]

        # A product, as a convolution with other filters in each task is slow. The bias is one more column.
        maps = (F.pad(patches, (0, 1), value=1.0) @ torch.cat([filters, norm.bias[:, None]], 1).T).movedim(-1, 1)
        for layer in further:
            maps = layer(maps)
        return maps
