"""What differs between one kind of input and another."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar

import torch
from torch import Tensor

from fewshot.backbones.base import Backbone
from fewshot.config.schema import Settings
from fewshot.data.base import Data, Dataset, DecodedData
from fewshot.data.batching import Batching, FixedShape
from fewshot.data.loader import Loader
from fewshot.errors import UsageError
from fewshot.methods.traits import Traits
from fewshot.modalities.reader import ColumnNames, Reader
from fewshot.notes import Note
from fewshot.runs.data_record import DataRecord


class Modality(ABC):
    """How one backbone is fed. `earlier` describes the run that the backbone comes from, if there is one."""

    name: ClassVar[str]
    noun: ClassVar[str]  # for one example
    an_example: ClassVar[str]
    hint_for_backbone: ClassVar[str]  # where such data meets another backbone
    stores_features: ClassVar[bool] = True  # whether a frozen backbone's can be told from the inputs, and so be kept
    # The data set of a user's own files, whose recipes `predict` uses where there is no run.
    own_dataset: ClassVar[str]

    @abstractmethod
    def __init__(self, backbone: Backbone, dataset: Dataset, earlier: DataRecord | None) -> None: ...

    def apply_keys(self, settings: Settings) -> None:
        """Those that say how an example becomes an input. Not called where a run that is being read has fixed that."""
        return None

    @staticmethod
    def holds(given: Any, names: ColumnNames) -> bool:
        """Whether a user's inputs, once `opened`, are of this kind."""
        return False

    @staticmethod
    def usual_backbone(name: str | None) -> list[str]:
        """The overrides for a good pretrained backbone, or for the one that `backbone.name` alone stands for."""
        return []

    @staticmethod
    def by_names_alone() -> list[str]:
        """The overrides for a classifier without examples. None are needed where a name can stand as an example."""
        return []

    @staticmethod
    def protocols(general: list[Any]) -> list[Any]:
        """The classes of those that may judge it."""
        return general

    @staticmethod
    def is_described_in(record: DataRecord) -> bool:
        return True

    @staticmethod
    @abstractmethod
    def backbone_argument(dataset: Dataset, earlier: DataRecord | None) -> Any:
        """The first argument of a backbone's constructor."""

    @staticmethod
    def require_transfer(what: str) -> None:
        """Refuse `what`, unless `load_domains` is supported."""
        raise UsageError(f"{what} is for images and sound. For other data, see `fewshot eval run=RUN dataset=NAME`.")

    @property
    def record_fields(self) -> dict[str, Any]:
        """The fields of a `DataRecord` that say how an example becomes an input."""
        return {}

    @property
    @abstractmethod
    def input_shape(self) -> tuple[int, ...]:
        """For a method's `Setup`."""

    @abstractmethod
    def trial_inputs(self) -> Tensor:
        """Two, by which the size of the features is measured."""

    def trial_failure(self, backbone_name: str, error: Exception) -> str:
        return f"backbone={backbone_name} cannot take inputs of shape {list(self.input_shape)}: {error}"

    @abstractmethod
    def load(self, dataset: Dataset, settings: Settings) -> Data: ...

    def load_domains(
        self, target: Dataset, source: Dataset | None, settings: Settings, traits: Traits, pooled: bool
    ) -> tuple[DecodedData, DecodedData | None]:
        """No split is drawn for the source. With `pooled`, neither data set keeps even a split that it brings."""
        raise NotImplementedError

    @abstractmethod
    def loader(self, data: Data, device: torch.device) -> Loader: ...

    def batching(self, device: torch.device) -> Batching:
        return FixedShape(self.input_shape, device)

    @abstractmethod
    def reader(self, device: torch.device) -> Reader: ...

    @abstractmethod
    def unused_keys(self) -> dict[str, str]: ...

    def unused_source_keys(self, source: Dataset, traits: Traits) -> dict[str, str]:
        return {}

    def viewer(self, device: torch.device) -> Callable[[Tensor], Tensor] | None:
        """Turns inputs back into pixels from 0 to 1, where they can be shown as pictures."""
        return None

    def notes_on(self, data: Data) -> list[Note]:
        """What the results should say of how this backbone reads the data."""
        return []

    def prepare_for_prediction(self, overridden: frozenset[str]) -> None:
        return None

    def notes_for_prediction(self, overridden: frozenset[str]) -> list[str]:
        return []
