"""CUB-200-2011 (Wah et al. 2011) and FGVC-Aircraft (Maji et al. 2013), whose images each have a bounding box."""

import tarfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from filelock import FileLock

from fewshot.data.benchmark import Benchmark, packaged_split
from fewshot.data.dataset import ImageSize
from fewshot.data.download import Download
from fewshot.data.folders import class_folders, images_by_class, near, reading
from fewshot.data.lines import numbered_lines
from fewshot.data.source import Box, Picture, Source, files_source
from fewshot.errors import UsageError

_CUB_URL = "https://data.caltech.edu/records/65de6-vp158/files"


@dataclass(kw_only=True)
class CUB(Benchmark):
    image_size: ImageSize = 84
    split: Literal["chen", "meta_dataset"] = "chen"  # chen (100/50/50), or meta_dataset (140/30/30)
    crop: bool = False  # to the bird's bounding box

    name = "cub"
    other_folder_names = ("CUB_200_2011",)
    images_per_class, most_images_per_class = 41, 60
    accepted = "CUB_200_2011.tgz, or the folder that it unpacks to"
    downloads = (Download(_CUB_URL, "CUB_200_2011.tgz", "97eceeb196236b17998738112f37df78"),)

    def splits(self) -> dict[str, list[str]]:
        listed = packaged_split(self.name)
        val, test = listed["meta_dataset_val"], listed["meta_dataset_test"]
        if self.split == "chen":  # Chen et al. 2019
            val, test = range(2, 201, 4), range(4, 201, 4)
        numbers = {"train": sorted(set(range(1, 201)) - {*val, *test}), "val": val, "test": test}
        return {split: [f"{n:03}.{listed['species'][n - 1]}" for n in own] for split, own in numbers.items()}

    def recognise(self, root: Path, download_dir: Path) -> Source | None:
        names = {name for names in self.splits().values() for name in names}
        if not (folders := class_folders(root, names, skip=("segmentations",))):
            archives = near(root, self.downloads[0].name)
            return self.recognise(_unpacked(archives[0], download_dir), download_dir) if archives else None
        source, top = files_source("class_folders", images_by_class(folders)), folders[0].parents[1]
        if not self.crop:
            return source
        lists = [top / "images.txt", top / "bounding_boxes.txt"]
        paths, boxes = map(_by_first_word, lists)
        with reading(lists[1]):
            corners = {Path(paths[key]).stem: [float(n) for n in box.split()] for key, box in boxes.items()}
            return _cropped(source, {stem: (x, y, x + w, y + h) for stem, (x, y, w, h) in corners.items()}, lists)


@dataclass(kw_only=True)
class Aircraft(Benchmark):
    image_size: ImageSize = 84
    crop: bool = True  # to the bounding box, as in Meta-Dataset; that also removes a banner

    name = "aircraft"
    other_folder_names = ("fgvc-aircraft-2013b",)
    images_per_class = 100
    accepted = "the folder that fgvc-aircraft-2013b.tar.gz unpacks to"

    def splits(self) -> dict[str, list[str]]:
        return packaged_split(self.name)

    def recognise(self, root: Path, download_dir: Path) -> Source | None:
        if not (found := near(root, "images_variant_test.txt", "data/images_variant_test.txt")):
            return None
        data, absent, homes = found[0].parent, [], {}
        files: dict[str, list[Path]] = {}
        for part in ("trainval", "test"):
            for stem, variant in _by_first_word(data / f"images_variant_{part}.txt").items():
                if (path := data / "images" / f"{stem}.jpg").exists():
                    files.setdefault(variant, []).append(path)
                    homes[str(path)] = part.removesuffix("val")
                else:
                    absent.append(path.name)
        source, listed = replace(files_source("fgvc", files, absent), homes=homes), data / "images_box.txt"
        if not self.crop:
            return source
        with reading(listed):
            corners = {stem: [float(n) for n in box.split()] for stem, box in _by_first_word(listed).items()}
            # It counts pixels from 1, and includes both edges.
            return _cropped(source, {stem: (x - 1, y - 1, r, b) for stem, (x, y, r, b) in corners.items()}, [listed])


def _unpacked(archive: Path, folder: Path) -> Path:
    """It appears whole or not at all. tarfile's filter keeps every file inside the folder."""
    target = folder / archive.stem
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / ".unpacking"), TemporaryDirectory(dir=folder, prefix=".") as waiting, reading(archive):
        if not target.exists():
            with tarfile.open(archive) as files:
                files.extractall(waiting, filter="data")
            if not Path(waiting, archive.stem, "images").is_dir():
                raise UsageError(f"{archive} holds no folder {archive.stem}/images.")
            Path(waiting, archive.stem).rename(target)
    return target


def _by_first_word(path: Path) -> dict[str, str]:
    return {first: rest.strip() for first, _, rest in (line.partition(" ") for _, line in numbered_lines(path))}


def _cropped(source: Source, boxes: Mapping[str, Box], lists: list[Path]) -> Source:
    own = {str(path): boxes[path.stem] for path in source.files}

    def pictures() -> Iterator[Picture]:
        return (replace(picture, box=own[picture.origin]) for picture in source.pictures())

    return replace(source, files=[*source.files, *lists], pictures=pictures, version=f"cropped {source.version}")
