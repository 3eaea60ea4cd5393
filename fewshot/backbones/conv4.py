"""The four-block networks of most few-shot papers."""

import math
from typing import Literal

from torch import Tensor, nn
from torch.nn import functional as F

from fewshot.backbones.base import Blocks
from fewshot.config.options import Count, Fraction


def conv_norm(channels: int, width: int, kernel: int = 3, stride: int = 1, padded: bool = True) -> list[nn.Module]:
    # No bias: batch norm would subtract it again.
    return [nn.Conv2d(channels, width, kernel, stride, kernel // 2 * padded, bias=False), nn.BatchNorm2d(width)]


def start_as_xavier(network: nn.Module) -> None:
    """Glorot and Bengio's start, as in TensorFlow. Under batch norm, a filter's size sets how far a step turns it."""
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d):
            nn.init.xavier_uniform_(layer.weight)


class Conv4(Blocks):
    """Four times [3x3 convolution, batch norm, ReLU, 2x2 max-pool], flattened (Vinyals et al. 2016).

    Where training takes images of another size (`augment.sizes`), the last map is resized, so that the features keep
    their number.

    With `pooling`, the features are each channel's mean or largest value over the last map. With `round_up`, a
    max-pool keeps the last row and column of a map of odd size, so that 84 px end as 6x6 and not 5x5.
    """

    def __init__(
        self,
        example_shape: tuple[int, ...],
        *,
        width: Count = 64,
        pooling: Literal["flatten", "mean", "max"] = "flatten",  # of the last map: flatten, mean or max
        round_up: bool = False,  # a max-pool keeps an odd last row and column, as in Reptile's network
        dropout: Fraction = 0.0,  # after each block
        xavier: bool = False,  # start the filters as TensorFlow does
    ) -> None:
        super().__init__()

        def block(channels: int) -> nn.Module:
            layers = [*conv_norm(channels, width), nn.ReLU(), nn.MaxPool2d(2, ceil_mode=round_up)]
            return nn.Sequential(*layers, nn.Dropout(dropout)) if dropout else nn.Sequential(*layers)

        self.blocks = nn.Sequential(block(example_shape[0]), block(width), block(width), block(width))
        self.map_size = tuple(math.ceil(side / 16) if round_up else side // 16 for side in example_shape[1:])
        self.pooling = pooling
        if xavier:
            start_as_xavier(self)

    def forward(self, inputs: Tensor) -> Tensor:
        maps = self.feature_map(inputs)
        if self.pooling != "flatten":
            return maps.mean((2, 3)) if self.pooling == "mean" else maps.amax((2, 3))
        if self.training and maps.shape[2:] != self.map_size:
            maps = F.interpolate(maps, self.map_size, mode="bilinear")
        return maps.flatten(1)


class LocalConv4(Blocks):
    """Conv4 that pools in its first two blocks only, so that its map keeps many positions.

    Sung et al. 2018 leave those two unpadded. Li et al. 2019 pad them, and give the ReLU a `slope` below zero.
    """

    def __init__(
        self,
        example_shape: tuple[int, ...],
        *,
        width: Count = 64,
        padded: bool = True,  # false: the two blocks that pool have no padding
        slope: Fraction = 0.2,  # of the ReLU, below zero
    ) -> None:
        super().__init__()
        self.blocks = nn.Sequential(
            nn.Sequential(*conv_norm(example_shape[0], width, padded=padded), nn.LeakyReLU(slope), nn.MaxPool2d(2)),
            nn.Sequential(*conv_norm(width, width, padded=padded), nn.LeakyReLU(slope), nn.MaxPool2d(2)),
            *(nn.Sequential(*conv_norm(width, width), nn.LeakyReLU(slope)) for _ in range(2)),
        )


class StridedConv4(Blocks):
    """Four times [3x3 convolution of stride 2, batch norm, ReLU] (Finn et al. 2017, for Omniglot).

    MAML averages the last map over its positions; Reptile flattens it.
    """

    def __init__(
        self,
        example_shape: tuple[int, ...],
        *,
        width: Count = 64,
        flatten: bool = False,
        xavier: bool = False,  # start the filters as TensorFlow does
    ) -> None:
        super().__init__()
        self.blocks = nn.Sequential(
            nn.Sequential(*conv_norm(example_shape[0], width, stride=2), nn.ReLU()),
            *(nn.Sequential(*conv_norm(width, width, stride=2), nn.ReLU()) for _ in range(3)),
        )
        self.flatten = flatten
        if xavier:
            start_as_xavier(self)

    def forward(self, inputs: Tensor) -> Tensor:
        maps = self.feature_map(inputs)
        return maps.flatten(1) if self.flatten else maps.mean((2, 3))
