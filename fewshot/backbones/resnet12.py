"""The residual network of few-shot papers."""

from itertools import pairwise
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fewshot.backbones.base import Blocks
from fewshot.backbones.conv4 import conv_norm
from fewshot.config.options import Count, Fraction, Natural

_SLOPE = 0.1


class _Block(nn.Module):
    def __init__(self, channels: int, width: int, dropout: float, drop_block: int, rise: int, pools: bool) -> None:
        super().__init__()
        self.dropout, self.drop_block, self.rise, self.pools = dropout, drop_block, rise, pools
        self.body = nn.Sequential(
            *conv_norm(channels, width),
            nn.LeakyReLU(_SLOPE),
            *conv_norm(width, width),
            nn.LeakyReLU(_SLOPE),
            *conv_norm(width, width),
        )
        self.shortcut = nn.Sequential(*conv_norm(channels, width, kernel=1))

    def forward(self, inputs: Tensor) -> Tensor:
        maps = self.body(inputs) + self.shortcut(inputs)
        maps = F.leaky_relu(F.max_pool2d(maps, 2) if self.pools else maps, _SLOPE)
        return without_blocks(maps, self._share(), self.drop_block) if self.training and self.dropout else maps

    def _share(self) -> float | Tensor:
        # Batch norm counts the training batches, on the device and in the checkpoint.
        batches = getattr(self.shortcut[1], "num_batches_tracked", None)
        return self.dropout * (batches / self.rise).clamp(max=1) if self.rise and batches is not None else self.dropout


def without_blocks(maps: Tensor, share: float | Tensor, side: int) -> Tensor:
    """DropBlock (Ghiasi et al. 2018, arXiv 1810.12890): squares that cover about `share` of each channel are zeroed."""
    height, width = maps.shape[2:]
    side = min(side, height, width)
    corners = torch.rand(*maps.shape[:2], height - side + 1, width - side + 1, device=maps.device)
    corners = corners < share * height * width / (side**2 * corners.shape[2:].numel())
    kept = 1 - F.max_pool2d(F.pad(corners.float(), [side - 1] * 4), side, stride=1)
    return maps * (kept / kept.mean().clamp_min(1e-6)).to(maps.dtype)


class ResNet12(Blocks):
    """Four residual blocks of three convolutions, each of which halves the map.

    The widths are those of Lee et al. 2019. They have a `dropout` of 0.1 after each block, which in the last two drops
    squares of the side `drop_block`, at a rate that rises from 0 over `drop_block_rise` batches. They flatten the last
    map, where most later papers take its mean. Xie et al. 2022 leave out the `last_pool`.
    """

    def __init__(
        self,
        example_shape: tuple[int, ...],
        *,
        widths: tuple[Count, ...] = (64, 160, 320, 640),
        dropout: Fraction = 0.0,  # after each block; MetaOptNet has 0.1
        drop_block: Count = 5,  # in the last two blocks, it drops squares of this side
        drop_block_rise: Natural = 0,  # their share rises from 0 over this many batches; MetaOptNet has 40000
        last_pool: bool = True,  # false: the last block keeps the size of its map, as DeepBDC has it
        pooling: Literal["mean", "flatten"] = "mean",  # of the last map: mean, or flatten as MetaOptNet does
    ) -> None:
        super().__init__()
        self.pooling, self.blocks = pooling, nn.Sequential()
        for number, pair in enumerate(pairwise((example_shape[0], *widths)), 1):
            side, rise = (drop_block, drop_block_rise) if number >= len(widths) - 1 else (1, 0)
            self.blocks.append(_Block(*pair, dropout, side, rise, pools=last_pool or number < len(widths)))
        for module in self.modules():
            if isinstance(module, nn.Conv2d):
                nn.init.kaiming_normal_(module.weight, a=_SLOPE, mode="fan_out")

    def forward(self, inputs: Tensor) -> Tensor:
        maps = self.feature_map(inputs)
        return maps.mean((2, 3)) if self.pooling == "mean" else maps.flatten(1)
