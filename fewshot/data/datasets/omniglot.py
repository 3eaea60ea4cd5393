"""Omniglot (Lake, Salakhutdinov and Tenenbaum 2015): 1,623 handwritten characters, 20 drawings of each."""

import zipfile
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Literal

from fewshot.data.benchmark import Benchmark, packaged_split
from fewshot.data.dataset import ImageSize
from fewshot.data.download import Download
from fewshot.data.folders import class_folders, images_in, is_image, near, reading
from fewshot.data.source import Picture, Source

_URL = "https://github.com/brendenlake/omniglot/raw/master/python"
_HALVES = ("images_background", "images_evaluation")


@dataclass(kw_only=True)
class Omniglot(Benchmark):
    image_size: ImageSize = 28
    # vinyals (1028/172/423), trainval (1200/0/423) or lake (964/0/659)
    split: Literal["vinyals", "trainval", "lake"] = "vinyals"
    rotations: bool = True  # each quarter turn is a class of its own

    name = "omniglot"
    other_folder_names = ("omniglot-py",)
    channels = 1
    mean, std = (1.0,), (-1.0,)  # paper becomes 0 and ink 1
    usual_ways = (5, 20)
    images_per_class = 20
    accepted = "images_background.zip and images_evaluation.zip (or the folders that they unpack to)"
    downloads = (
        Download(_URL, "images_background.zip", "68d2efa1b9178cc56df9314c21c6e718"),
        Download(_URL, "images_evaluation.zip", "6b91aef0f799c5bb55b94e3f2daec811"),
    )

    def splits(self) -> dict[str, list[str]]:
        listed = packaged_split("omniglot")
        vinyals = {
            split: [
                f"{alphabet}/character{number:02}"
                for alphabet, (first, last) in alphabets.items()
                for number in range(first, last + 1)
            ]
            for split, alphabets in listed["vinyals"].items()
        }
        if self.split == "vinyals":
            return vinyals
        if self.split == "trainval":
            return {"train": vinyals["train"] + vinyals["val"], "test": vinyals["test"]}
        lake: dict[str, list[str]] = {"train": [], "test": []}
        for names in vinyals.values():
            for name in names:
                lake["test" if _alphabet(name) in listed["lake_evaluation"] else "train"].append(name)
        return lake

    def rotates_classes(self) -> bool:
        return self.rotations

    def groups_classes(self) -> bool:
        return True

    def recognise(self, root: Path, download_dir: Path) -> Source | None:
        characters = {name for names in self.splits().values() for name in names}
        archives = [path for half in _HALVES for path in near(root, f"{half}.zip")[:1]]
        # torchvision keeps each archive beside its unpacked folder: one of the two is enough.
        alphabets = set(map(_alphabet, characters)) if len(archives) < len(_HALVES) else set()
        folders = class_folders(root, alphabets, skip=_unwanted_folders(archives)) if alphabets else []
        drawings = [
            path
            for alphabet in folders
            for character in sorted(alphabet.iterdir())
            if f"{alphabet.name}/{character.name}" in characters
            for path in images_in(character)
        ]
        if not archives and not drawings:
            return None

        def pictures() -> Iterator[Picture]:
            for archive in archives:
                yield from _archived(archive, characters)
            yield from (Picture(_character(path), path, str(path)) for path in drawings)

        return Source("folders" if drawings else "zips", archives + drawings, pictures)


def _unwanted_folders(archives: list[Path]) -> list[str]:
    # Lake's repository also has two small subsets of the background half, and pen strokes in the same layout.
    subsets = ["images_background_small1", "images_background_small2", "strokes_background", "strokes_evaluation"]
    return [archive.stem for archive in archives] + subsets


def _archived(path: Path, characters: Collection[str]) -> Iterator[Picture]:
    with reading(path), zipfile.ZipFile(path) as archive:
        for name in archive.namelist():
            member = PurePath(name.replace("\\", "/"))
            if is_image(member) and _character(member) in characters:
                yield Picture(_character(member), archive.read(name), f"{name} in {path}")


def _character(drawing: PurePath) -> str:
    return "/".join(drawing.parts[-3:-1])


def _alphabet(character: str) -> str:
    return character.partition("/")[0]
