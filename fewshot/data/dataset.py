"""The base class of image data sets, and a data set once it is loaded."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Annotated, ClassVar

import numpy as np

from fewshot.config.options import Bound
from fewshot.data.cache import decoded
from fewshot.data.decode import PixelFormat
from fewshot.data.source import Source
from fewshot.data.split import Split
from fewshot.errors import UsageError, first_few
from fewshot.hashing import fingerprint

ImageSize = Annotated[int, Bound(lambda size: 1 <= size <= 1024, "from 1 to 1024")]


@dataclass(kw_only=True)
class ImageDataset(ABC):
    """Says where the images are and which classes belong to which split. Its fields are the `dataset.*` keys."""

    image_size: ImageSize

    channels: ClassVar[int] = 3
    # Applied to pixels from 0 to 1, as (pixel - mean) / std.
    mean: ClassVar[tuple[float, ...]] = (0.5, 0.5, 0.5)
    std: ClassVar[tuple[float, ...]] = (0.25, 0.25, 0.25)
    usual_ways: ClassVar[tuple[int, ...]] = (5,)
    usual_shots: ClassVar[tuple[int, ...]] = (1, 5)

    @abstractmethod
    def source(self, data_dir: Path, cache_dir: Path) -> Source:
        """Find the images. This runs at every start, so it lists files and leaves reading to `Source.pictures`."""

    @abstractmethod
    def splits(self) -> Mapping[str, Sequence[str]]:
        """The class names of `train`, `test` and, where there is one, `val`."""

    def rotates_classes(self) -> bool:
        """Whether each quarter turn of a class counts as a class of its own."""
        return False

    def caveats(self, source: Source, counts: Mapping[str, int]) -> list[str]:
        """Why this copy is not the benchmark, for every result to say. Raise `UsageError` to refuse the copy."""
        return []


@dataclass(frozen=True)
class Data:
    dataset: ImageDataset
    layout: str
    pixels: np.ndarray
    splits: dict[str, Split]
    caveats: list[str]
    origins: Callable[[], list[str]]  # of the rows of `pixels`

    @property
    def fingerprint(self) -> str:
        return fingerprint({name: split.content_fingerprint for name, split in self.splits.items()})

    @property
    def example_shape(self) -> tuple[int, int, int]:
        return self.dataset.channels, self.dataset.image_size, self.dataset.image_size


def load(dataset: ImageDataset, data_dir: Path, cache_dir: Path) -> Data:
    source = dataset.source(data_dir, cache_dir)
    class_names = dataset.splits()
    for first, second in combinations(class_names, 2):
        if shared := sorted(set(class_names[first]) & set(class_names[second])):
            raise UsageError(f"The splits {first} and {second} share classes: {first_few(shared)}.")
    images = decoded(type(dataset).__name__, source, PixelFormat(dataset.image_size, dataset.channels), cache_dir)
    # The benchmarks have a stray duplicate here and there. A folder copied beside itself makes half of a class so.
    if doubled := [name for name, rows in images.rows.items() if images.distinct[name] <= 0.6 * len(rows)]:
        raise UsageError(
            f"Classes hold the same images twice, so a query could be in its own support set: {first_few(doubled)}."
            "\nRemove the second copy, such as a duplicated folder or an archive that was unpacked twice."
        )
    caveats = dataset.caveats(source, {name: len(rows) for name, rows in images.rows.items()})
    splits = {name: Split(name, images, names, dataset.rotates_classes()) for name, names in class_names.items()}
    return Data(dataset, source.layout, images.pixels, splits, caveats, images.origins)
