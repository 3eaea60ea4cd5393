"""How an image becomes a backbone's input. A run stores this, so that other images later get the same treatment."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

from fewshot.errors import UsageError

Filter = Literal["lanczos", "bicubic", "bilinear", "nearest"]
_LARGEST_SIDE = 2**14


@dataclass(frozen=True)
class PixelFormat:
    """The part that is done once, in decoding."""

    size: int
    channels: int
    crop: float = 1.0
    keep_aspect: bool = False
    filter: Filter = "lanczos"

    @property
    def size_before_crop(self) -> int:
        return math.floor(self.size / self.crop)


@dataclass(frozen=True, kw_only=True)
class Preprocessing:
    """Resize to `size / crop`, keep the central `size` pixels, then (pixel - mean) / std on pixels from 0 to 1."""

    size: int
    mean: tuple[float, ...]  # one number for grey, three for RGB
    std: tuple[float, ...]
    crop: float = 1.0
    keep_aspect: bool = False  # resize the shorter side, where otherwise the image is stretched to a square
    filter: Filter = "lanczos"
    # Images are first brought to this smaller size. CIFAR-FS would take 9 GB at 224 px, and hold nothing more.
    held_size: int | None = None

    def __post_init__(self) -> None:
        if {len(self.mean), len(self.std)} - {1, 3} or len(self.std) > len(self.mean) or 0 in self.std:
            raise UsageError("A preprocessing's mean and std must have one number each or three, and no std of 0.")
        sides = (self.size, self.size if self.held_size is None else self.held_size)
        if not 0 < self.crop <= 1 or not all(1 <= side <= _LARGEST_SIDE * self.crop for side in sides):
            raise UsageError(f"A preprocessing needs a crop above 0 and up to 1, and sizes from 1 to {_LARGEST_SIDE}.")

    @property
    def shape(self) -> tuple[int, int, int]:
        return len(self.mean), self.size, self.size

    @property
    def final_format(self) -> PixelFormat:
        return PixelFormat(self.size, len(self.mean), self.crop, self.keep_aspect, self.filter)

    @property
    def held_format(self) -> PixelFormat:
        return PixelFormat(self.held_size, len(self.mean)) if self.held_size else self.final_format

    def changed(self, keys: Mapping[str, Any]) -> "Preprocessing":
        """By the `preprocessing.*` keys. The channels stay as they are: one number serves them all."""
        fields, channels = dict(keys), len(self.mean)
        for name in fields.keys() & {"mean", "std"}:
            if len(fields[name]) not in (1, channels):
                wanted = "one number, as the images are grey" if channels == 1 else "one number or three"
                raise UsageError(f"'preprocessing.{name}' must be a list of {wanted}.")
            fields[name] = tuple(fields[name]) * (channels // len(fields[name]))
        if 0 in fields.get("std", ()):
            raise UsageError("'preprocessing.std' cannot be 0: pixels are divided by it.")
        if not (least := self.size / _LARGEST_SIDE) <= fields.get("crop", 1) <= 1:
            raise UsageError(f"'preprocessing.crop' is the share of the side that is kept, from {least:.2g} to 1.")
        return replace(self, **fields)

    def of_images_at(self, size: int | None) -> "Preprocessing":
        return replace(self, held_size=size if size and size < self.size else None)
