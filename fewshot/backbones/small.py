"""The smallest backbones: none at all, one for digits, and one for a few numbers."""

import math
from itertools import pairwise

from torch import Tensor, nn

from fewshot.backbones.base import Backbone, Blocks
from fewshot.config.options import Count


class Pixels(Backbone):
    """The input itself, as the baseline that a learned representation has to beat."""

    def __init__(self, example_shape: tuple[int, ...]) -> None:
        super().__init__()

    def feature_map(self, inputs: Tensor) -> Tensor:
        return inputs

    def forward(self, inputs: Tensor) -> Tensor:
        return inputs.flatten(1)


class Conv2(Blocks):
    """Twice [5x5 convolution, ReLU, 2x2 max-pool], without batch norm (Ganin et al. 2016, for MNIST)."""

    def __init__(
        self,
        example_shape: tuple[int, ...],
        *,
        width: Count = 32,  # the second has half as many again
    ) -> None:
        super().__init__()
        sizes = (example_shape[0], width), (width, width * 3 // 2)
        self.blocks = nn.Sequential(*(nn.Sequential(nn.Conv2d(*size, 5), nn.MaxPool2d(2), nn.ReLU()) for size in sizes))

    def forward(self, inputs: Tensor) -> Tensor:
        return self.feature_map(inputs).flatten(1)


class MLP(Backbone):
    """Linear layers, each with a ReLU (Finn et al. 2017, for sine waves)."""

    modality = "arrays"

    def __init__(self, example_shape: tuple[int, ...], *, widths: tuple[Count, ...] = (40, 40)) -> None:
        super().__init__()
        sizes = pairwise((math.prod(example_shape), *widths))
        self.blocks = nn.Sequential(*(nn.Sequential(nn.Linear(*size), nn.ReLU()) for size in sizes))

    def forward(self, inputs: Tensor) -> Tensor:
        return self.blocks(inputs.flatten(1))


class NoInputs(Pixels):
    """For features that a caller has made, and for a policy, which sees only its own rewards."""

    modality = "arrays"
