"""R2D2's network."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fewshot.backbones.base import Backbone
from fewshot.backbones.conv4 import conv_norm
from fewshot.config.options import Count, Fraction

_SLOPE = 0.1


class JoinedConv4(Backbone):
    """Four convolutions, with the maps of the last two joined and flattened (Bertinetto et al. 2019).

    The fourth block pools with a stride of 1, and the third's map is pooled likewise to match it: 9x9 at 84 px.
    """

    def __init__(
        self,
        example_shape: tuple[int, ...],
        *,
        widths: tuple[Count, Count, Count, Count] = (64, 64, 64, 64),
        dropout: Fraction = 0.1,  # after the last two blocks
    ) -> None:
        super().__init__()
        self.blocks = nn.Sequential(
            nn.Sequential(*conv_norm(example_shape[0], widths[0]), nn.LeakyReLU(_SLOPE), nn.MaxPool2d(2)),
            nn.Sequential(*conv_norm(*widths[0:2]), nn.LeakyReLU(_SLOPE), nn.MaxPool2d(2)),
            nn.Sequential(*conv_norm(*widths[1:3]), nn.LeakyReLU(_SLOPE), nn.MaxPool2d(2), nn.Dropout(dropout)),
            nn.Sequential(
                *conv_norm(*widths[2:4]), nn.LeakyReLU(_SLOPE), nn.MaxPool2d(2, stride=1), nn.Dropout(dropout)
            ),
        )

    def feature_map(self, inputs: Tensor) -> Tensor:
        third = self.blocks[:3](inputs)
        return torch.cat([F.max_pool2d(third, 2, stride=1), self.blocks[3](third)], 1)

    def forward(self, inputs: Tensor) -> Tensor:
        return self.feature_map(inputs).flatten(1)
