"""Arrays of numbers, which a backbone reads as they are."""

import hashlib
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from fewshot.backbones.base import Backbone
from fewshot.config.schema import Settings
from fewshot.data.arrays import ArrayData, ArrayDataset, ArrayLoader
from fewshot.data.base import Data, Dataset
from fewshot.data.given import by_name
from fewshot.data.loader import Loader
from fewshot.errors import UsageError
from fewshot.modalities.base import Modality
from fewshot.modalities.reader import ColumnNames, Example, Interface, Reader, mixed
from fewshot.runs.data_record import DataRecord


class Arrays(Modality):
    name, noun, an_example = "arrays", "example", "an example"
    hint_for_backbone = "For arrays, use backbone=mlp."
    own_dataset = "vectors"
    stores_features = False

    def __init__(self, backbone: Backbone, dataset: Dataset, earlier: DataRecord | None) -> None:
        self._shape, self._has_classes = self.backbone_argument(dataset, earlier), dataset.task.targets == "classes"

    @staticmethod
    def holds(given: Any, names: ColumnNames) -> bool:
        """A support set in which each class has a list of rows. Those of an image have two axes or more."""
        classes = list(given.values()) if isinstance(given, Mapping) else []
        rows = [row for own in classes for row in (own if isinstance(own, list | tuple) else [None])]
        return bool(rows) and all(getattr(row, "ndim", 0) == 1 for row in rows)

    @staticmethod
    def usual_backbone(name: str | None) -> list[str]:
        return ["backbone=none"]

    @staticmethod
    def backbone_argument(dataset: Dataset, earlier: DataRecord | None) -> tuple[int, ...]:
        assert isinstance(dataset, ArrayDataset)
        return dataset.example_shape

    @property
    def input_shape(self) -> tuple[int, ...]:
        return self._shape

    def trial_inputs(self) -> Tensor:
        return torch.randn(2, *self._shape, generator=torch.Generator().manual_seed(0))

    def load(self, dataset: Dataset, settings: Settings) -> Data:
        assert isinstance(dataset, ArrayDataset)
        return dataset.load()

    def loader(self, data: Data, device: torch.device) -> Loader:
        assert isinstance(data, ArrayData)
        return ArrayLoader(data, device)

    def reader(self, device: torch.device) -> Reader:
        if not self._has_classes:
            raise UsageError(
                "This run classifies nothing. `fewshot eval` tests it, and fewshot.load gives its network."
            )
        return VectorReader(device)

    def unused_keys(self) -> dict[str, str]:
        return dict.fromkeys(("augment.*", "preprocessing.*"), "the inputs are no images")


@dataclass(frozen=True)
class Vector:
    values: np.ndarray
    origin: str
    class_name: str = ""

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.values.tobytes()).hexdigest()


class VectorReader(Reader):
    """Features that a caller has made, such as those of an earlier step of a pipeline."""

    needs = "two or more classes"

    def __init__(self, device: torch.device) -> None:
        self._device, self._size = device, 0

    def decode(self, examples: Sequence[Vector]) -> Sequence[Vector | UsageError]:
        return [
            each
            if len(each.values) == self._size and np.isfinite(each.values).all()
            else UsageError(f"The row {each.origin} must hold {self._size} finite numbers.")
            for each in examples
        ]

    def inputs(self, decoded: Sequence[Vector]) -> Tensor:
        return torch.from_numpy(np.stack([each.values for each in decoded])).to(self._device)

    def fitted_to(self, support: Sequence[Vector]) -> tuple[Self, Sequence[Vector | UsageError]]:
        fitted = self.with_rule({"size": len(support[0].values)})
        return fitted, fitted.decode(support)

    @property
    def rule(self) -> dict[str, Any]:
        return {"size": self._size}

    def with_rule(self, rule: Mapping[str, Any]) -> Self:
        fitted = copy(self)
        fitted._size = int(rule["size"])
        return fitted

    def interface(self) -> Interface:
        return Interface({"features": torch.ones(3, self._size)}, {"features": ("batch",)}, lambda rows: rows, {})

    def _support(self, given: Any, names: ColumnNames) -> Sequence[Example]:
        if not isinstance(given, Mapping):
            raise UsageError("The support must be rows of numbers with their labels, as in fit(X, y).")
        return mixed(each for name, rows in by_name(given).items() for each in _vectors(rows, name))

    def _queries(self, given: Any, names: ColumnNames) -> Sequence[Vector]:
        return _vectors(given, "")

    def _input_columns(self, names: ColumnNames) -> tuple[list[str], list[str]]:
        raise UsageError("This classifier reads rows of numbers. Give them as an array, from Python.")

    def _example(self, cells: Sequence[str], label: str, place: str, folder: Path, names: ColumnNames) -> Example:
        raise NotImplementedError


def _vectors(rows: Any, class_name: str) -> list[Vector]:
    try:
        values = np.atleast_2d(np.asarray(rows, np.float32))
    except (TypeError, ValueError):
        values = np.empty(0, np.float32)
    if values.ndim != 2:
        raise UsageError(f"This classifier reads rows of equally many numbers, and not {rows!r:.80}.")
    of_class = f" of '{class_name}'" * bool(class_name)
    return [Vector(row, f"number {number}{of_class}", class_name) for number, row in enumerate(values)]
