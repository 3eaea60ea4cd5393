"""What folders and manifests share: which classes take part, and in which split."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import ClassVar, NamedTuple, Self

from fewshot.config.options import Count, Natural
from fewshot.data.class_split import drawn_splits, given_splits
from fewshot.data.dataset import ImageDataset, ImageSize
from fewshot.data.preprocessing import Preprocessing
from fewshot.data.source import Source, files_source
from fewshot.errors import UsageError, first_few

_USUAL_SIZE = 84


class Listed(NamedTuple):
    path: Path
    label: str
    split: str | None


@dataclass(kw_only=True)
class OwnImages(ImageDataset):
    root: Path | None = None
    image_size: ImageSize | None = None  # null: a pretrained backbone's own size, else 84
    grey: bool = False
    pixel_mean: float = 0.5  # inputs are (pixel - mean) / std, for pixels from 0 to 1
    pixel_std: float = 0.25
    rotations: bool = False  # each quarter turn of a class is a class of its own
    min_images: Count = 1  # leave out the classes with fewer
    resplit: bool = False  # pool the splits that the data brings, and split by class
    test_classes: Count | None = None  # where the split is drawn; null: 20%, at least 5
    val_classes: Natural | None = None  # null: 16%, at least 5, if 5 remain to train on
    split_seed: Natural = 0
    is_undivided: bool = field(default=False, init=False, repr=False)

    layout: ClassVar[str]
    accepted: ClassVar[str]  # completes "dataset.root must name ..."
    preprocessing_options = ("grey", "pixel_mean", "pixel_std")

    @abstractmethod
    def listed(self, root: Path) -> list[Listed]:
        """Either every image has a split, or none."""

    def source(self, data_dir: Path, cache_dir: Path) -> Source:
        # With the small classes too, so that leaving them out needs no second decoding.
        homes = {str(image.path): image.split for image in self._listed if image.split and not self.resplit}
        return replace(files_source(self.layout, self._files), homes=homes)

    def preprocessing(self) -> Preprocessing:
        if not self.pixel_std:
            raise UsageError("'dataset.pixel_std' must not be 0.")
        mean, std = ((value,) * (1 if self.grey else 3) for value in (self.pixel_mean, self.pixel_std))
        return Preprocessing(size=self.image_size or _USUAL_SIZE, mean=mean, std=std)

    def rotates_classes(self) -> bool:
        return self.rotations

    def splits(self) -> dict[str, list[str]]:
        names = {name for name, files in self._files.items() if len(files) >= self.min_images}
        if not names:
            largest = max(map(len, self._files.values()))
            raise UsageError(f"dataset.min_images leaves no class: the largest has {largest} images. Lower it.")
        if self.is_undivided:
            return {"train": sorted(names)}
        if self._is_split_given():
            splits = given_splits(((image.label, image.split) for image in self._listed), names)
        else:
            splits = drawn_splits(names, self.test_classes, self.val_classes, self.split_seed)
        return {split: splits[split] for split in ("train", "val", "test") if splits.get(split)}

    def undivided(self, even_if_given: bool) -> Self:
        is_asked_for = (self.test_classes, self.val_classes) != (None, None)
        self.is_undivided = even_if_given or not (is_asked_for or self._is_split_given())
        return self

    def caveats(self, source: Source, counts: Mapping[str, int]) -> list[str]:
        small = sorted(name for name, count in counts.items() if count < self.min_images)
        return [f"Classes with fewer than {self.min_images} images are left out: {first_few(small)}."] if small else []

    def idle_options(self) -> dict[str, str]:
        if not self.is_undivided and not self._is_split_given():
            return {}
        reason = "the data brings its own split (dataset.resplit=true draws another)"
        reason = "the method splits by image, and not by class" if self.is_undivided else reason
        return dict.fromkeys(("test_classes", "val_classes", "split_seed"), reason)

    def hint_for_small_classes(self, needed: int) -> str:
        return f" Or leave them out with dataset.min_images={needed}."

    def hint_for_few_classes(self) -> str:
        keys = "dataset.resplit=true, " * self._is_split_given() + "dataset.test_classes and dataset.val_classes"
        return f" Or divide the {len(self._files)} classes in another way, with {keys}."

    @cached_property
    def _listed(self) -> list[Listed]:
        if self.root is None:
            raise UsageError(f"dataset.root must name {self.accepted}.")
        if not self.root.exists():
            raise UsageError(f"There is no {self.root}. dataset.root must name {self.accepted}.")
        listed = self.listed(self.root)
        if len(labels := {image.label for image in listed}) < 2:
            found = f"only the class '{labels.pop()}'" if labels else "no image"
            raise UsageError(f"{self.root} has {found}. dataset.root must name {self.accepted}.")
        return listed

    @cached_property
    def _files(self) -> dict[str, list[Path]]:
        files: dict[str, list[Path]] = {}
        for image in self._listed:
            files.setdefault(image.label, []).append(image.path)
        return files

    def _is_split_given(self) -> bool:
        return self._listed[0].split is not None and not self.resplit
