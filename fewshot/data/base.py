"""What data sets of every kind have in common, before and after loading."""

import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar, Self, TypedDict

import numpy as np

from fewshot.data.mixture import Mixture
from fewshot.data.sampling import FixedTask
from fewshot.data.split import Split
from fewshot.errors import UsageError
from fewshot.hashing import fingerprint
from fewshot.tasks import CLASSIFICATION, Task

IMAGENET_CLASS = re.compile(r"n\d{8}|tiered_(?:train|val|test)_\d{3}")


class Dataset:
    public_name: ClassVar[str] = "ImageDataset or ArrayDataset"  # what a user's own builds on
    modality: ClassVar[str] = "images"
    task: ClassVar[Task] = CLASSIFICATION
    usual_ways: ClassVar[tuple[int, ...]] = (5,)
    usual_shots: ClassVar[tuple[int, ...]] = (1, 5)
    # A published data set, whose few repeated examples are part of it.
    is_benchmark: ClassVar[bool] = False
    # Whether it never has anything to train on, so that `train` only tests.
    only_tests: ClassVar[bool] = False
    # The benchmark whose fixed tasks it is tested on, in place of random episodes.
    task_benchmark: ClassVar[str | None] = None
    # The options, besides `image_size`, that only `preprocessing` reads.
    preprocessing_options: ClassVar[tuple[str, ...]] = ()
    # What a class is called in an attribute table that lacks its own name.
    other_names: ClassVar[Mapping[str, str]] = {}
    # The data set whose examples its own are altered copies of.
    made_from: ClassVar[str | None] = None

    def idle_options(self) -> dict[str, str]:
        """The options that have no effect on this copy, each with the reason. Typing one is an error."""
        return {}

    def hint_for_small_classes(self, needed: int) -> str:
        """A sentence to add to the message that some classes have fewer than `needed` examples."""
        return ""

    def hint_for_few_classes(self) -> str:
        """Likewise where a split has too few classes."""
        return ""

    def attributes_of(self, name: str) -> np.ndarray | None:
        """Numbers from 0 to 1 that describe a class, where the data set brings its own."""
        return None

    def apart_from(self, other: "Dataset") -> Self:
        """Itself without the examples that `other` is made from, for a run that has both."""
        return self

    def undivided(self, even_if_given: bool) -> Self:
        """With all classes to train on, where it would draw a split that the user has not asked for."""
        return self


class SetupFields(TypedDict):
    """The fields of a method's `Setup` that its data decides."""

    train_classes: int
    target_classes: int
    source_shape: tuple[int, ...] | None
    vector_size: int
    target_size: int


WITHOUT_DATA = SetupFields(train_classes=0, target_classes=0, source_shape=None, vector_size=0, target_size=0)


@dataclass(frozen=True, kw_only=True)
class Data(ABC):
    dataset: Dataset
    layout: str
    # train, val and test. Transfer adds `target`, to train on beside the source; `seen`, the held-out examples of the
    # training classes; and `source_val` and `source_test`.
    splits: dict[str, Split]
    caveats: list[str]
    mixture: Mixture | None = None  # where training does not simply draw from the training split
    fixed_tasks: dict[str, list[FixedTask]] = field(default_factory=dict)  # by split, in place of random episodes
    vectors_id: str | None = None  # of the splits' class vectors
    vector_space: str | None = None  # what their numbers mean
    homes: Mapping[str, str] = field(default_factory=dict)  # by origin, where it brings a split by example
    class_order: Sequence[str] = ()  # where it numbers its classes otherwise than by name

    @property
    def fingerprint(self) -> str:
        parts = {name: split.content_fingerprint for name, split in self.splits.items()}
        return fingerprint(parts | ({"class vectors": self.vectors_id} if self.vectors_id else {}))

    @property
    def setup_fields(self) -> SetupFields:
        train, target = (len(self.splits[name].classes) if name in self.splits else 0 for name in ("train", "target"))
        vectors = next(iter(self.splits.values())).class_vectors
        size = 0 if vectors is None else vectors.shape[1]
        return WITHOUT_DATA | {"train_classes": train, "target_classes": target, "vector_size": size}

    def pooled(self) -> Split:
        """All its classes."""
        raise UsageError("This data is made of tasks, and cannot be split by example.")

    def is_of_source(self, split: Split) -> bool:
        """Whether the split's examples are those of `source=`."""
        return False

    def with_splits(self, splits: dict[str, Split], of_source: Collection[str]) -> Self:
        """Divided anew. Where there is a source, `of_source` names the splits that hold its examples."""
        return replace(self, splits=splits)

    @abstractmethod
    def ids(self, split: Split) -> np.ndarray:
        """A hash of each example, as uint64, by which other data sets can be seen to hold it too."""

    @abstractmethod
    def origins(self, split: Split) -> list[str]:
        """How a person would know each example: by its file, or by its text."""

    def short_names(self, split: Split) -> list[str]:
        """The origins, without what depends on where the data lies."""
        return self.origins(split)


@dataclass(frozen=True, kw_only=True)
class DecodedData(Data):
    """Its splits are rows of one decoded file, or of that of its source."""

    source: Self | None = None

    def is_of_source(self, split: Split) -> bool:
        return self.source is not None and split in self.source.splits.values()

    def with_splits(self, splits: dict[str, Split], of_source: Collection[str]) -> Self:
        own = {name: splits[name] for name in of_source if name in splits}
        return replace(self, splits=splits, source=replace(self.source, splits=own) if self.source else None)

    def holder(self, split: Split) -> Self:
        return self.source if self.source and self.is_of_source(split) else self
