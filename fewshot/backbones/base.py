"""The base class of backbones."""

from abc import ABC, abstractmethod

from torch import Tensor, nn


class Backbone(nn.Module, ABC):
    """Built as `cls(example_shape, **options)`; its keyword-only arguments are the `backbone.*` keys.

    The size of its features is measured with a trial input, never declared.
    """

    @abstractmethod
    def forward(self, inputs: Tensor) -> Tensor:
        """[examples, ...] -> [examples, features]"""

    def feature_map(self, inputs: Tensor) -> Tensor:
        """[examples, ...] -> [examples, channels, height, width], for the methods that ask for maps."""
        raise NotImplementedError
