"""A convolutional network whose shape is a few keys, for a search to choose."""

from torch import Tensor, nn
from torch.nn import functional as F

from fewshot.backbones.base import Blocks
from fewshot.backbones.conv4 import conv_norm
from fewshot.config.options import Count
from fewshot.errors import UsageError


class Stage(nn.Module):
    """`depth` times [convolution, batch norm, ReLU], then a 2x2 max-pool. `skip` adds the input before that."""

    def __init__(self, channels: int, width: int, kernel: int, depth: int, skip: bool) -> None:
        super().__init__()
        layers = [[*conv_norm(width if place else channels, width, kernel), nn.ReLU()] for place in range(depth)]
        self.layers = nn.Sequential(*(layer for own in layers for layer in own))
        self.skip = (
            (nn.Identity() if channels == width else nn.Sequential(*conv_norm(channels, width, 1))) if skip else None
        )

    def forward(self, maps: Tensor) -> Tensor:
        outputs = self.layers(maps)
        return F.max_pool2d(outputs + self.skip(maps) if self.skip else outputs, 2)


class Searchable(Blocks):
    """Four stages, flattened. At its defaults it is Conv-4."""

    def __init__(
        self,
        example_shape: tuple[int, ...],
        *,
        width: Count = 64,
        depth1: Count = 1,  # the first stage's convolutions
        width1: Count | None = None,  # their channels; null follows width
        kernel1: Count = 3,  # their side
        skip1: bool = False,  # whether its input is added to its output
        depth2: Count = 1,
        width2: Count | None = None,
        kernel2: Count = 3,
        skip2: bool = False,
        depth3: Count = 1,
        width3: Count | None = None,
        kernel3: Count = 3,
        skip3: bool = False,
        depth4: Count = 1,
        width4: Count | None = None,
        kernel4: Count = 3,
        skip4: bool = False,
    ) -> None:
        super().__init__()
        widths = [own or width for own in (width1, width2, width3, width4)]
        kernels = kernel1, kernel2, kernel3, kernel4
        if not all(kernel % 2 for kernel in kernels):
            raise UsageError("Each backbone.kernel must be odd, so that a stage keeps its map's size until it pools.")
        shapes = (
            (example_shape[0], *widths),
            widths,
            kernels,
            (depth1, depth2, depth3, depth4),
            (skip1, skip2, skip3, skip4),
        )
        self.blocks = nn.Sequential(*map(Stage, *shapes))
        self.map_size = tuple(side // 16 for side in example_shape[1:])

    def forward(self, inputs: Tensor) -> Tensor:
        maps = self.feature_map(inputs)
        if self.training and maps.shape[2:] != self.map_size:  # see `Conv4`
            maps = F.interpolate(maps, self.map_size, mode="bilinear")
        return maps.flatten(1)
