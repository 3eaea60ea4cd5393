"""The base class of image data sets, and a data set once it is loaded."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path, PurePath
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from fewshot.config.options import Count
from fewshot.data.base import Dataset, DecodedData, SetupFields
from fewshot.data.cache import Decoded, decoded
from fewshot.data.preprocessing import Preprocessing
from fewshot.data.repeats import notes_on_repeats, require_no_second_copy
from fewshot.data.source import Source
from fewshot.data.split import Split
from fewshot.errors import UsageError, first_few

ImageSize = Annotated[int, Field(ge=1, le=1024)]


@dataclass(kw_only=True)
class ImageDataset(Dataset, ABC):
    """Says where the images are and which classes belong to which split. Its fields are the `dataset.*` keys."""

    image_size: ImageSize | None
    max_images: Count | None = None  # use a fixed random sample of this many images of each class

    channels: ClassVar[int] = 3
    # Applied to pixels from 0 to 1, as (pixel - mean) / std.
    mean: ClassVar[tuple[float, ...]] = (0.5, 0.5, 0.5)
    std: ClassVar[tuple[float, ...]] = (0.25, 0.25, 0.25)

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

    def groups_classes(self) -> bool:
        """Whether a class's name begins with that of its group, as in Greek/character01."""
        return False

    def caveats(self, source: Source, counts: Mapping[str, int]) -> list[str]:
        """Why this copy is not the benchmark, for every result to say. Raise `UsageError` to refuse the copy."""
        return []


@dataclass(frozen=True, kw_only=True)
class ImageData(DecodedData):
    preprocessing: Preprocessing
    images: Decoded

    @property
    def pixels(self) -> np.ndarray:
        return self.images.pixels

    @property
    def setup_fields(self) -> SetupFields:
        return super().setup_fields | {"source_shape": self.source.preprocessing.shape if self.source else None}

    def pooled(self) -> Split:
        classes = [each for split in self.splits.values() for each in split.upright_classes]
        return Split("all", self.images, classes, most=getattr(self.dataset, "max_images", None))

    def ids(self, split: Split) -> np.ndarray:
        return self.holder(split).images.image_ids()[split.rows]

    def origins(self, split: Split) -> list[str]:
        of_rows = self.holder(split).images.origins()
        return [of_rows[row] for row in split.rows]

    def short_names(self, split: Split) -> list[str]:
        return [PurePath(re.sub(r"(?s) in /.*", "", origin)).name for origin in self.origins(split)]


def load(dataset: ImageDataset, preprocessing: Preprocessing, data_dir: Path, cache_dir: Path) -> ImageData:
    source = dataset.source(data_dir, cache_dir)
    class_names = dataset.splits()
    for first, second in combinations(class_names, 2):
        if shared := sorted(set(class_names[first]) & set(class_names[second])):
            raise UsageError(f"The splits {first} and {second} share classes: {first_few(shared)}.")
    images = decoded(type(dataset).__name__, source, preprocessing.held_format, cache_dir)
    require_no_second_copy(images, [name for names in class_names.values() for name in names])
    counts, most = {name: len(rows) for name, rows in images.rows.items()}, dataset.max_images
    caveats = [*dataset.caveats(source, counts), *images.notes]
    if most and most < max(counts.values()):
        caveats.append(f"A subset: at most {most} images of each class are used.")
    splits = {name: Split(name, images, names, dataset.rotates_classes(), most) for name, names in class_names.items()}
    for split in splits.values():
        split.has_groups = dataset.groups_classes()
    if not dataset.is_benchmark:
        caveats += notes_on_repeats(images, splits)
    return ImageData(
        dataset=dataset,
        layout=source.layout,
        splits=splits,
        caveats=caveats,
        preprocessing=preprocessing,
        images=images,
        homes=source.homes,
        class_order=source.class_order,
    )
