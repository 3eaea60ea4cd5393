"""Tasks whose examples are arrays of numbers. A task stands where a class does, so an episode is 1-way."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import ClassVar

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from fewshot.data.base import Data, Dataset, SetupFields
from fewshot.data.batching import FixedShape
from fewshot.data.loader import Loader
from fewshot.data.randomness import Indices
from fewshot.data.split import Listing, Split
from fewshot.errors import UsageError
from fewshot.hashing import DIGITS
from fewshot.tasks import CLASSIFICATION, Regression, Task

SPLITS = ("train", "val", "test")


class ArrayDataset(Dataset, ABC):
    """Its keyword-only arguments, or fields, are the `dataset.*` keys."""

    modality = "arrays"
    task: ClassVar[Task] = Regression()
    usual_ways = usual_shots = ()

    @abstractmethod
    def tasks(self, split: str) -> Iterable[tuple[ArrayLike, ArrayLike]]:
        """Of train, val or test: pairs of inputs as [examples, ...], and targets as [examples] or [examples, size]."""

    @property
    def example_shape(self) -> tuple[int, ...]:
        for inputs, _ in self._checked_tasks("test"):
            return inputs.shape[1:]
        raise UsageError(f"{type(self).__name__} has no test tasks.")

    def load(self) -> "ArrayData":
        if self.task.targets == "classes":
            raise UsageError("The targets of an ArrayDataset are numbers. For classes, write an ImageDataset.")
        # Named by their content, so that their order changes no episode.
        named = {split: {_digest(*task): task for task in self._checked_tasks(split)} for split in SPLITS}
        for one, other in combinations(SPLITS, 2):
            if shared := len(named[one].keys() & named[other].keys()):
                raise UsageError(f"{shared} tasks of {type(self).__name__} are in both its {one} and {other} splits.")
        tasks = {name: task for own in named.values() for name, task in own.items()}
        if len(shapes := {(inputs.shape[1:], targets.shape[1:]) for inputs, targets in tasks.values()}) > 1:
            raise UsageError(f"The inputs and targets of all tasks must be of one shape, and not {sorted(shapes)}.")
        ends = np.cumsum([len(inputs) for inputs, _ in tasks.values()])
        rows = {name: np.arange(end - len(tasks[name][0]), end) for name, end in zip(tasks, ends, strict=True)}
        inputs, targets = map(np.concatenate, zip(*tasks.values(), strict=True))
        listing = Listing(rows, {name: name for name in tasks})
        splits = {split: Split(split, listing, list(own), targets=targets) for split, own in named.items() if own}
        return ArrayData(dataset=self, layout="arrays", splits=splits, caveats=[], inputs=inputs)

    def _checked_tasks(self, split: str) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for number, task in enumerate(self.tasks(split)):
            whose = f"Task {number} of the {split} split of {type(self).__name__}"
            try:
                inputs, targets = (np.asarray(part, np.float32) for part in task)
            except (TypeError, ValueError) as error:
                raise UsageError(f"{whose} must be two arrays of numbers, inputs and targets ({error}).") from error
            if not (inputs.ndim and targets.ndim in (1, 2) and len(inputs) == len(targets) > 0):
                raise UsageError(
                    f"{whose} has inputs of {inputs.shape} and targets of {targets.shape}, which do not pair."
                )
            if not (np.isfinite(inputs).all() and np.isfinite(targets).all()):
                raise UsageError(f"{whose} has a number that is missing, or not finite in float32.")
            yield inputs[:, None] if inputs.ndim == 1 else inputs, targets.reshape(len(targets), -1)


@dataclass(frozen=True, kw_only=True)
class ArrayData(Data):
    inputs: np.ndarray  # by row

    @property
    def setup_fields(self) -> SetupFields:
        targets = self.splits["test"].targets
        return super().setup_fields | {"target_size": 0 if targets is None else targets.shape[1]}

    def ids(self, split: Split) -> np.ndarray:
        return np.array([int(digest, 16) for digest in split.digests], np.uint64)[split.labels]

    def origins(self, split: Split) -> list[str]:
        return [f"example {place}" for place in np.arange(len(split)) - split.starts[split.labels]]


class ArrayLoader(Loader):
    def __init__(self, data: ArrayData, device: torch.device) -> None:
        self.device, self.batching, self._inputs = device, FixedShape(data.inputs.shape[1:], device), data.inputs

    def inputs(self, split: Split, examples: Indices) -> Tensor:
        return self.tensor(self._inputs[split.rows[examples]])


def _digest(inputs: np.ndarray, targets: np.ndarray) -> str:
    return hashlib.sha256(inputs.tobytes() + targets.tobytes()).hexdigest()[:DIGITS]


class GivenVectors(ArrayDataset):
    """Stands for a caller's own rows of numbers, of any size, which reach a classifier without a data set."""

    task = CLASSIFICATION
    example_shape = (1,)

    def tasks(self, split: str) -> Iterable[tuple[ArrayLike, ArrayLike]]:
        return ()

    def load(self) -> ArrayData:
        raise UsageError("dataset=vectors holds no data. From Python, give yours to Predictor.fit(X, y).")
