"""The base class of backbones."""

from abc import ABC, abstractmethod

from torch import Tensor, nn


class Backbone(nn.Module, ABC):
    """Built as `cls(example_shape, **options)`; its keyword-only arguments are the `backbone.*` keys.

    The size of its features is measured with a trial input, never declared.
    """

    # The name of the weights that it starts from, if they were trained elsewhere. Results and reports say so.
    pretrained: str | None = None

    @abstractmethod
    def forward(self, inputs: Tensor) -> Tensor:
        """[examples, ...] -> [examples, features]"""

    def feature_map(self, inputs: Tensor) -> Tensor:
        """[examples, ...] -> [examples, channels, height, width], for the methods that ask for maps."""
        raise NotImplementedError
