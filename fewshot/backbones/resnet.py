"""The standard residual networks of up to 34 layers (He et al. 2016, arXiv 1512.03385)."""

from typing import Literal

from torch import Tensor, nn
from torch.nn import functional as F

from fewshot.backbones.base import Blocks
from fewshot.backbones.conv4 import conv_norm
from fewshot.config.options import Count, Natural


class _Block(nn.Module):
    def __init__(self, channels: int, width: int, stride: int) -> None:
        super().__init__()
        self.body = nn.Sequential(*conv_norm(channels, width, stride=stride), nn.ReLU(), *conv_norm(width, width))
        keeps_shape = (channels, stride) == (width, 1)
        self.shortcut = (
            nn.Identity() if keeps_shape else nn.Sequential(*conv_norm(channels, width, kernel=1, stride=stride))
        )

    def forward(self, maps: Tensor) -> Tensor:
        return F.relu(self.body(maps) + self.shortcut(maps))


class ResNet(Blocks):
    """Stages of `depths` blocks. Each later stage halves the map and doubles the width. The last map is averaged.

    The `small` stem is one 3x3 convolution, as SimpleShot and TIM have it at 84 px. The `imagenet` stem shrinks the
    image four times, by a 7x7 convolution and a pooling, as Chen et al. 2019 have it at 224 px. DeepBDC has that with
    a `last_stride` of 1.
    """

    def __init__(
        self,
        example_shape: tuple[int, ...],
        *,
        depths: tuple[Natural, ...] = (2, 2, 2, 2),  # the blocks of each stage
        width: Count = 64,  # of the first stage; each later one doubles it
        # small, for up to 84 px, or imagenet, which shrinks the image four times
        stem: Literal["small", "imagenet"] = "small",
        last_stride: Count = 2,  # 1: the last stage keeps the size of its map
    ) -> None:
        super().__init__()
        if stem == "small":
            entry = nn.Sequential(*conv_norm(example_shape[0], width), nn.ReLU())
        else:
            entry = nn.Sequential(
                *conv_norm(example_shape[0], width, kernel=7, stride=2), nn.ReLU(), nn.MaxPool2d(3, 2, 1)
            )
        self.blocks, channels = nn.Sequential(entry), width
        for stage, depth in enumerate(depths):
            if depth:
                own, stride = width * 2**stage, 1 if stage == 0 else last_stride if stage == len(depths) - 1 else 2
                first, channels = _Block(channels, own, stride), own
                self.blocks.append(nn.Sequential(first, *(_Block(own, own, 1) for _ in range(depth - 1))))
        for module in self.modules():
            if isinstance(module, nn.Conv2d):
                nn.init.kaiming_normal_(module.weight, mode="fan_out")
