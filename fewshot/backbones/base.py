"""The base class of backbones."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

from torch import Tensor, nn

from fewshot.backbones.precision import Precision, computed_in, in_its_precision
from fewshot.data.preprocessing import Preprocessing
from fewshot.data.text.encoder import EncoderRecord
from fewshot.data.text.sentences import Sentence


class Backbone(nn.Module, ABC):
    """Built as `cls(example_shape, **options)`; its keyword-only arguments are the `backbone.*` keys.

    The size of its features is measured with a trial input, never declared.
    """

    modality: ClassVar[str] = "images"
    # The name of the weights that it starts from, if they were trained elsewhere. Results and reports say so.
    pretrained: str | None = None
    # The hub's commit that they came from.
    revision: str | None = None
    # Whether those weights are known to have been trained on ImageNet.
    saw_imagenet = False
    # What those weights expect, in place of the data set's preprocessing and of `example_shape`.
    preprocessing: Preprocessing | None = None
    # The files of `backbone.name` that it was built from, weights aside. A saved classifier keeps them.
    built_from: Mapping[str, str] = {}
    # Set by `freezing.freeze`.
    frozen_modules: frozenset[nn.Module] = frozenset()
    # If so, a frozen backbone is handed its inputs or its own stored features alike, and no method need know which.
    lets_features_through = False
    # Where only the first so many features mean the same in every language.
    features_of_any_language: int | None = None
    precision: Precision = "fp32"
    # Whether its maps may lie channels-last in memory. That is faster, and `Tensor.view` refuses it.
    channels_last: ClassVar[bool] = True

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "feature_map" in vars(cls):  # methods call it directly, and not through `__call__`
            cls.feature_map = in_its_precision(cls.feature_map)  # type: ignore[method-assign]

    def __call__(self, inputs: Tensor, *more: Any, **options: Any) -> Tensor:
        if self.lets_features_through and inputs.ndim == 2 and inputs.is_floating_point():
            return inputs
        return computed_in(self.precision, super().__call__, inputs, *more, **options)

    @abstractmethod
    def forward(self, inputs: Tensor) -> Tensor:
        """[examples, ...] -> [examples, features]"""

    def feature_map(self, inputs: Tensor) -> Tensor:
        """[examples, ...] -> [examples, channels, height, width], for the methods that ask for maps."""
        raise NotImplementedError

    def load_pretrained(self) -> None:
        """Fetch and load the weights that `pretrained` names. Not called where a run's checkpoint has them."""

    def alternatives(self) -> list[dict[str, Any]]:
        """Other values of its options, for `fit` to try on the examples where the user has set none of them."""
        return []

    @property
    def label(self) -> str | None:
        """Tells it from those."""
        return self.pretrained

    def parameter_blocks(self) -> list[list[nn.Parameter]]:
        """What `backbone.trained_blocks` counts, from the input to the output."""
        blocks = (list(block.parameters()) for block in getattr(self, "blocks", self).children())
        return [block for block in blocks if block]

    def feed_forward_parameters(self) -> list[nn.Parameter]:
        """Of a transformer's blocks that act on each position alone."""
        return []

    @property
    def is_frozen(self) -> bool:
        return self in self.frozen_modules

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        for module in self.frozen_modules:  # or batch norm's statistics would drift, and dropout act
            module.training = False
        return self


class Blocks(Backbone):
    """A network that is its `blocks` in turn. Its features are the means of the last map, unless it says otherwise."""

    blocks: nn.Sequential

    def feature_map(self, inputs: Tensor) -> Tensor:
        return self.blocks(inputs)

    def forward(self, inputs: Tensor) -> Tensor:
        return self.feature_map(inputs).mean((2, 3))


class TextBackbone(Backbone):
    """Built as `cls(record, **options)`, where `record` is that of an earlier run, or None."""

    modality = "text"
    record: EncoderRecord
    max_tokens: int
    most_tokens = 0  # what `predict` may raise `max_tokens` to

    @abstractmethod
    def tokenize(self, sentences: Sequence[Sentence]) -> Tensor:
        """[examples, 2, tokens]: each token's id, and its segment. That is 1 or 2, and 0 for the padding at the end."""

    def cuts(self, sentence: Sentence) -> bool:
        """Whether `tokenize` leaves out the end of it."""
        return False

    def portable_tokenizers(self) -> list[str | None]:
        """As the JSON of the `tokenizers` library, set to tidy, cut and pad as `tokenize` does."""
        return [None]
