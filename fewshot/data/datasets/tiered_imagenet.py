"""tieredImageNet (Ren et al. 2018): 608 of ImageNet's classes, split 351/97/160 by their categories."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from fewshot.data.benchmark import Benchmark, packaged_split
from fewshot.data.dataset import ImageSize
from fewshot.data.folders import class_folders, images_by_class, near, reading
from fewshot.data.pickles import load_data_pickle
from fewshot.data.source import Picture, Source, files_source


@dataclass(kw_only=True)
class TieredImageNet(Benchmark):
    image_size: ImageSize = 84

    name = "tiered_imagenet"
    images_per_class, most_images_per_class = 732, 1300
    accepted = "the pickles or .npz files of Ren et al., or a folder of images for each class, named by its id"
    other_folder_names = ("tiered-imagenet", "tieredImageNet")
    _is_packed = False

    def splits(self) -> dict[str, list[str]]:
        """The packed copies give no ids, so their classes are numbered within each split."""
        ids: dict[str, list[str]] = packaged_split(self.name)
        return (
            {split: [_numbered(split, n) for n in range(len(ids[split]))] for split in ids} if self._is_packed else ids
        )

    def recognise(self, root: Path, download_dir: Path) -> Source | None:
        packed = {split: files for split in ("train", "val", "test") if (files := _packed_files(root, split))}
        self._is_packed = bool(packed)
        if packed:
            return Source("packed", [path for files in packed.values() for path in files], partial(_pictures, packed))
        folders = class_folders(root, {name for names in self.splits().values() for name in names})
        # ImageNet's own validation images, 50 of each class, are no part of it.
        trained = {folder.name for folder in folders if folder.parent.name == "train"}
        folders = [folder for folder in folders if folder.parent.name == "train" or folder.name not in trained]
        return files_source("class_folders", images_by_class(folders)) if folders else None


def _numbered(split: str, number: int) -> str:
    return f"tiered_{split}_{number:03}"


def _packed_files(root: Path, split: str) -> list[Path]:
    """The labels, and the images."""
    for labels in near(root, f"{split}_labels.pkl"):
        if images := near(labels.parent, f"{split}_images_png.pkl") or near(labels.parent, f"{split}_images.npz"):
            return [labels, images[0]]
    return []


def _pictures(packed: Mapping[str, list[Path]]) -> Iterator[Picture]:
    for split, (labels_file, images_file) in packed.items():
        with reading(labels_file), labels_file.open("rb") as stream:
            content = load_data_pickle(stream)
            labels = np.unique(content.get("label_specific", content.get("labels")), return_inverse=True)[1]
        with reading(images_file), images_file.open("rb") as stream:
            if images_file.suffix == ".npz":  # OpenCV decoded them, so the channels are blue, green and red
                images: Iterable[Any] = (image[..., ::-1].copy() for image in np.load(stream)["images"])
            else:
                images = map(bytes, load_data_pickle(stream))
            for number, (label, image) in enumerate(zip(labels, images, strict=True)):
                yield Picture(_numbered(split, label), image, f"{number} in {images_file}")
