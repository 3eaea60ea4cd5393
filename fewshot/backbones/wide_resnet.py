"""The wide residual network (Zagoruyko and Komodakis 2016, arXiv 1605.07146)."""

from itertools import pairwise
from typing import Annotated

from pydantic import Field
from torch import Tensor, nn

from fewshot.backbones.base import Blocks
from fewshot.config.options import Count, Fraction
from fewshot.errors import UsageError

Depth = Annotated[int, Field(ge=10, le=1000)]


class _Block(nn.Module):
    """Batch norm and ReLU come before each convolution."""

    def __init__(self, channels: int, width: int, stride: int, dropout: float) -> None:
        super().__init__()
        self.entry = nn.Sequential(nn.BatchNorm2d(channels), nn.ReLU())
        self.body = nn.Sequential(
            nn.Conv2d(channels, width, 3, stride, 1, bias=False),
            *(nn.BatchNorm2d(width), nn.ReLU(), nn.Dropout(dropout)),
            nn.Conv2d(width, width, 3, 1, 1, bias=False),
        )
        self.shortcut = nn.Conv2d(channels, width, 1, stride, bias=False) if (channels, stride) != (width, 1) else None

    def forward(self, maps: Tensor) -> Tensor:
        entered = self.entry(maps)
        return self.body(entered) + (self.shortcut(entered) if self.shortcut else maps)


class WideResNet(Blocks):
    """Three stages of (depth - 4) / 6 blocks, with 16, 32 and 64 times `widen` channels. The last map is averaged."""

    def __init__(
        self, example_shape: tuple[int, ...], *, depth: Depth = 28, widen: Count = 10, dropout: Fraction = 0.0
    ) -> None:
        super().__init__()
        if depth % 6 != 4:
            raise UsageError(f"'backbone.depth' must be one of 10, 16, 22, 28 and so on, not {depth}.")
        widths, stages = (16, 16 * widen, 32 * widen, 64 * widen), []
        for (channels, width), stride in zip(pairwise(widths), (1, 2, 2), strict=True):
            further = (_Block(width, width, 1, dropout) for _ in range((depth - 4) // 6 - 1))
            stages.append(nn.Sequential(_Block(channels, width, stride, dropout), *further))
        stages[-1].extend([nn.BatchNorm2d(widths[-1]), nn.ReLU()])
        self.blocks = nn.Sequential(nn.Conv2d(example_shape[0], widths[0], 3, 1, 1, bias=False), *stages)
        for module in self.modules():
            if isinstance(module, nn.Conv2d):
                nn.init.kaiming_normal_(module.weight, mode="fan_out")
