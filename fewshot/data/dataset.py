"""The base class of image data sets, and a data set once it is loaded."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Annotated, ClassVar

import numpy as np

from fewshot.config.options import Bound, Count
from fewshot.data.cache import decoded
from fewshot.data.preprocessing import Preprocessing
from fewshot.data.repeats import notes_on_repeats, require_no_second_copy
from fewshot.data.source import Source
from fewshot.data.split import Split
from fewshot.errors import UsageError, first_few
from fewshot.hashing import fingerprint

ImageSize = Annotated[int, Bound(lambda size: 1 <= size <= 1024, "from 1 to 1024")]


@dataclass(kw_only=True)
class ImageDataset(ABC):
    """Says where the images are and which classes belong to which split. Its fields are the `dataset.*` keys."""

    image_size: ImageSize | None
    max_images: Count | None = None

    channels: ClassVar[int] = 3
    # Applied to pixels from 0 to 1, as (pixel - mean) / std.
    mean: ClassVar[tuple[float, ...]] = (0.5, 0.5, 0.5)
    std: ClassVar[tuple[float, ...]] = (0.25, 0.25, 0.25)
    usual_ways: ClassVar[tuple[int, ...]] = (5,)
    usual_shots: ClassVar[tuple[int, ...]] = (1, 5)
    # A published data set, whose few repeated images are part of it.
    is_benchmark: ClassVar[bool] = False
    # The options, besides `image_size`, that only `preprocessing` reads.
    preprocessing_options: ClassVar[tuple[str, ...]] = ()

    @abstractmethod
    def source(self, data_dir: Path, cache_dir: Path) -> Source:
        """Find the images. This runs at every start, so it lists files and leaves reading to `Source.pictures`."""

    @abstractmethod
    def splits(self) -> Mapping[str, Sequence[str]]:
        """The class names of `train`, `test` and, where there is one, `val`."""

    def preprocessing(self) -> Preprocessing:
        """Used unless the backbone, or the run that it comes from, brings its own."""
        assert self.image_size is not None
        return Preprocessing(size=self.image_size, mean=self.mean[: self.channels], std=self.std[: self.channels])

    def rotates_classes(self) -> bool:
        """Whether each quarter turn of a class counts as a class of its own."""
        return False

    def caveats(self, source: Source, counts: Mapping[str, int]) -> list[str]:
        """Why this copy is not the benchmark, for every result to say. Raise `UsageError` to refuse the copy."""
        return []

    def idle_options(self) -> dict[str, str]:
        """The options that have no effect on this copy, each with the reason. Typing one is an error."""
        return {}

    def cure_for_small_classes(self, needed: int) -> str:
        """A sentence to add to the message that some classes have fewer than `needed` images."""
        return ""

    def cure_for_few_classes(self) -> str:
        """Likewise where a split has too few classes."""
        return ""


@dataclass(frozen=True)
class Data:
    dataset: ImageDataset
    preprocessing: Preprocessing
    layout: str
    pixels: np.ndarray
    splits: dict[str, Split]
    caveats: list[str]
    origins: Callable[[], list[str]]  # of the rows of `pixels`
    image_ids: Callable[[], np.ndarray]  # likewise

    @property
    def fingerprint(self) -> str:
        return fingerprint({name: split.content_fingerprint for name, split in self.splits.items()})


def load(dataset: ImageDataset, preprocessing: Preprocessing, data_dir: Path, cache_dir: Path) -> Data:
    source = dataset.source(data_dir, cache_dir)
    class_names = dataset.splits()
    for first, second in combinations(class_names, 2):
        if shared := sorted(set(class_names[first]) & set(class_names[second])):
            raise UsageError(f"The splits {first} and {second} share classes: {first_few(shared)}.")
    images = decoded(type(dataset).__name__, source, preprocessing.held_format, cache_dir)
    require_no_second_copy(images, [name for names in class_names.values() for name in names])
    counts, most = {name: len(rows) for name, rows in images.rows.items()}, dataset.max_images
    caveats = [*dataset.caveats(source, counts)]
    if most and most < max(counts.values()):
        caveats.append(f"A subset: at most {most} images of each class are used.")
    splits = {name: Split(name, images, names, dataset.rotates_classes(), most) for name, names in class_names.items()}
    if not dataset.is_benchmark:
        caveats += notes_on_repeats(images, splits)
    return Data(dataset, preprocessing, source.layout, images.pixels, splits, caveats, images.origins, images.image_ids)
