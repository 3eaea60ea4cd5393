"""MNIST's handwritten digits (LeCun, Cortes and Burges), plain and on photographs."""

import gzip
import hashlib
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Self

import numpy as np

from fewshot.data.base import Dataset
from fewshot.data.benchmark import Benchmark
from fewshot.data.dataset import ImageSize
from fewshot.data.datasets.cifar_fs import CifarFS
from fewshot.data.decode import in_colour
from fewshot.data.download import Download
from fewshot.data.folders import near, reading
from fewshot.data.own_files import files_below
from fewshot.data.randomness import key_for, uniform
from fewshot.data.source import Picture, Source
from fewshot.errors import UsageError

_SIDE = 28
_ALL_DIGITS = 70_000
_MD5 = {
    "train-images-idx3-ubyte": "f68b3c2dcbeaaa9fbdd348bbdeb94873",
    "train-labels-idx1-ubyte": "d53e105ee54ea40749a09fcbcd1e9432",
    "t10k-images-idx3-ubyte": "9fb629c4189551a2d022fa330f9573f3",
    "t10k-labels-idx1-ubyte": "ec29112dd5afa0611ce80d1b7f02629c",
}
_MOST_BACKGROUNDS = 5000


@dataclass(kw_only=True)
class MNIST(Benchmark):
    """Ten classes are too few to split, so all are test classes. As a source, all are trained on."""

    image_size: ImageSize = _SIDE
    half: int | None = field(default=None, init=False)  # 0 or 1, by a hash of each digit; None for all

    name = "mnist"
    other_folder_names = ("MNIST", "digits")
    accepted = "MNIST's four idx files (packed or unpacked), or a CSV of 784 pixels and a label in each row"
    downloads = tuple(
        Download("https://ossci-datasets.s3.amazonaws.com/mnist", f"{name}.gz", md5) for name, md5 in _MD5.items()
    )

    def splits(self) -> dict[str, list[str]]:
        return {"test": list("0123456789")}

    def apart_from(self, other: Dataset) -> Self:
        if isinstance(other, DigitsOnPhotos) and self.half is None:
            self.half = 0
        return self

    def recognise(self, root: Path, download_dir: Path) -> Source | None:
        found = [next(iter([*near(root, name), *near(root, f"{name}.gz")]), None) for name in _MD5]
        if len(files := [path for path in found if path]) == len(_MD5):
            return Source("idx", files, lambda: self._own(_from_idx(files)), version=str(self.half))
        if files := [*near(root, "*.csv"), *near(root, "*.csv.gz")]:
            return Source("csv", files, lambda: self._own(_from_csv(files)), version=str(self.half))
        return None

    def caveats(self, source: Source, counts: Mapping[str, int]) -> list[str]:
        if source.layout == "idx":
            return []
        return [f"A CSV of digits stands in for MNIST's {_ALL_DIGITS:,}."]

    def _own(self, digits: Iterator[Picture]) -> Iterator[Picture]:
        return (digit for digit in digits if self.half in (None, _hash(digit) % 2))


@dataclass(kw_only=True)
class DigitsOnPhotos(MNIST):
    """Built as MNIST-M is (Ganin et al. 2016): each pixel is |patch - digit|, on a random patch of a photograph.

    It takes one half of the digits. As the other data set of a run, `mnist` takes the other half.
    """

    backgrounds: Path | None = None  # a folder of images; null: those of cifar_fs
    half: int | None = field(default=1, init=False)

    made_from = "mnist"

    def source(self, data_dir: Path, cache_dir: Path) -> Source:
        digits = super().source(data_dir, cache_dir)
        if self.backgrounds is None:
            photos = CifarFS(download=self.download, mirror=self.mirror).source(data_dir, cache_dir)
        elif self.backgrounds.is_dir() and (files := files_below(self.backgrounds)):
            photos = Source("", files, lambda: (Picture("", path, str(path)) for path in files), count=len(files))
        else:
            raise UsageError(f"dataset.backgrounds must name a folder with images, not {self.backgrounds}.")
        return replace(digits, files=[*digits.files, *photos.files], pictures=lambda: _blended(digits, photos))

    def caveats(self, source: Source, counts: Mapping[str, int]) -> list[str]:
        behind = "CIFAR-100's images" if self.backgrounds is None else f"the images in {self.backgrounds.name}"
        return [*super().caveats(source, counts), f"Not the MNIST-M benchmark: these digits are on {behind}."]


def blend(digit: np.ndarray, photo: np.ndarray, place: np.ndarray) -> np.ndarray:
    """`place` is two numbers from 0 to 1."""
    top, left = (place * (np.array(photo.shape[:2]) - _SIDE + 1)).astype(int)
    return np.abs(photo[top : top + _SIDE, left : left + _SIDE].astype(np.int16) - digit[..., None]).astype(np.uint8)


def _blended(digits: Source, photos: Source) -> Iterator[Picture]:
    """Each photograph is decoded once, and a digit's place depends on its pixels alone."""
    stride = -(-(photos.count or _ALL_DIGITS) // _MOST_BACKGROUNDS)
    backgrounds = list(islice(photos.pictures(), 0, None, stride))
    on: dict[int, list[tuple[Picture, np.ndarray]]] = {}
    for digit in digits.pictures():
        which, *place = uniform(key_for("background", _hash(digit)), 3)[0]
        on.setdefault(int(which * len(backgrounds)), []).append((digit, np.array(place)))
    for number, placed in sorted(on.items()):
        if min((photo := in_colour(backgrounds[number])).shape[:2]) < _SIDE:
            raise UsageError(f"The background {backgrounds[number].origin} is smaller than a digit's {_SIDE} px.")
        yield from (replace(digit, content=blend(np.asarray(digit.content), photo, place)) for digit, place in placed)


def _hash(digit: Picture) -> int:
    return int.from_bytes(hashlib.sha256(np.asarray(digit.content).tobytes()).digest()[:7])


def _from_idx(files: list[Path]) -> Iterator[Picture]:
    def read(path: Path, *shape: int) -> np.ndarray:
        with reading(path):
            content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
            count = int.from_bytes(content[4:8])
            return np.frombuffer(content, np.uint8, offset=8 + 4 * len(shape)).reshape(count, *shape)

    for images, labels in (files[:2], files[2:]):
        yield from _pictures(read(images, _SIDE, _SIDE), read(labels), images)


def _from_csv(files: list[Path]) -> Iterator[Picture]:
    """The label comes first or last. A digit's corner pixels are blank, which tells the two apart."""
    for path in files:
        with reading(path), (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8-sig") as stream:
            lines = [re.sub(r"[;\t]", ",", row) for line in stream if (row := line.strip().rstrip(",;"))]
            has_header = any(map(str.isalpha, lines[0]))
            rows = np.loadtxt(lines[has_header:], np.uint8, delimiter=",", quotechar='"', comments=None, ndmin=2)
        if rows.shape[1] != _SIDE**2 + 1 or rows[:, 0].any() == rows[:, -1].any():
            raise UsageError(f"{path} must have {_SIDE**2} pixels in each row, and the label before or after them.")
        rows = rows if rows[:, 0].any() else np.roll(rows, 1, axis=1)
        yield from _pictures(rows[:, 1:].reshape(-1, _SIDE, _SIDE), rows[:, 0], path)


def _pictures(images: np.ndarray, labels: np.ndarray, path: Path) -> Iterator[Picture]:
    if len(images) != len(labels) or labels.max() > 9:
        raise UsageError(f"{path} does not have a label from 0 to 9 for each of its digits.")
    for number, (image, label) in enumerate(zip(images, labels, strict=True)):
        yield Picture(str(label), image, f"{number} in {path}")
