"""Pictures -> uint8 pixels of one size."""

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import TypeVar

import numpy as np
from PIL import Image

from fewshot.data.opening import TOO_LARGE, opened, stored_size, upright
from fewshot.data.preprocessing import PixelFormat
from fewshot.data.source import Picture
from fewshot.data.tones import Tones, flattened
from fewshot.errors import UsageError, first_few

IMAGE_SUFFIXES = {
    *(".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".ppm", ".pgm", ".avif"),
    *(".heic", ".heif", ".hif"),
}
_PICTURES_IN_FLIGHT = 256
_NO_RULE = Tones()
_Source = TypeVar("_Source")
_Decoded = TypeVar("_Decoded")


@dataclass(frozen=True)
class Pixels:
    values: bytes  # [size, size, channels]
    digest: str  # of the original pixels: no file name or container affects it
    tones: Tones = field(default=_NO_RULE, compare=False)  # the rule that it was read by
    is_lost: bool = field(default=False, compare=False)  # whether that rule leaves nothing of it to see


def decode(picture: Picture, target: PixelFormat, tones: Tones = _NO_RULE) -> Pixels:
    with _naming(picture):
        image, tones, is_lost = flattened(_opened(picture), tones)
        # Converted before resizing: on a 1-bit or palette image Pillow ignores the filter.
        image = image.convert("L" if target.channels == 1 else "RGB")
        if picture.box:  # which may reach past the image
            left, top, right, bottom = picture.box
            image = image.crop((max(left, 0), max(top, 0), min(right, image.width), min(bottom, image.height)))
        resized = image.resize((target.size,) * 2, Image.Resampling[target.filter.upper()], _kept_box(image, target))
    digest = hashlib.sha256(str(image.size).encode() + image.tobytes()).hexdigest()
    return Pixels(resized.tobytes(), digest, tones, is_lost)


def in_colour(picture: Picture) -> np.ndarray:
    """[height, width, 3], at its own size."""
    with _naming(picture):
        return np.asarray(flattened(_opened(picture), _NO_RULE)[0].convert("RGB"))


def stored_frame(path: Path) -> tuple[tuple[int, int], int]:
    with _naming(Picture("", path, str(path))):
        return stored_size(path)


def decode_all(
    pictures: Iterable[Picture], target: PixelFormat, tones: Tones = _NO_RULE
) -> Iterator[tuple[Picture, Pixels | UsageError]]:
    """In their order, with few in memory at a time. An unreadable one does not stop the others."""
    return in_threads(lambda picture: decode(picture, target, tones), pictures, 8, _PICTURES_IN_FLIGHT)


def in_threads(
    read: Callable[[_Source], _Decoded], sources: Iterable[_Source], threads: int, in_flight: int
) -> Iterator[tuple[_Source, _Decoded | UsageError]]:
    def attempt(source: _Source) -> _Decoded | UsageError:
        try:
            return read(source)
        except UsageError as error:
            return UsageError(str(error))  # without the traceback, which holds the pixels or samples

    remaining = iter(sources)
    with ThreadPoolExecutor(min(threads, os.cpu_count() or 1)) as pool:
        while batch := list(islice(remaining, in_flight)):
            yield from zip(batch, pool.map(attempt, batch), strict=True)


def require_readable(errors: Sequence[UsageError]) -> None:
    if errors:
        named = first_few(list(map(str, errors)), 20, separator="\n")
        raise UsageError(f"{named}\nReplace or remove {'them' if errors[1:] else 'it'}.")


@contextmanager
def _naming(picture: Picture) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:  # Pillow's decoders raise many types
        raise UsageError(f"Cannot read the image {picture.origin}: {_cause(error)}.") from error


def _opened(picture: Picture) -> Image.Image | np.ndarray:
    content = picture.content
    if isinstance(content, Image.Image):
        return upright(content)
    if isinstance(content, np.ndarray):
        if content.dtype != np.uint8:
            raise ValueError(f"its pixels are {content.dtype}, not uint8")
        if content.shape[2:] not in ((), (3,), (4,)):
            raise ValueError(f"an array must be [height, width] or [height, width, 3], not {list(content.shape)}")
        return Image.fromarray(content)
    return opened(content)


def _kept_box(image: Image.Image, target: PixelFormat) -> tuple[float, float, float, float]:
    """What torchvision's Resize and CenterCrop keep, found without making the large image between them."""
    edges = []
    for side in image.size:
        resized = int(target.size_before_crop * side / (min(image.size) if target.keep_aspect else side))
        margin = round((resized - target.size) / 2)
        edges.append((margin * side / resized, (margin + target.size) * side / resized))
    (left, right), (top, bottom) = edges
    return left, top, right, bottom


def _cause(error: Exception) -> object:
    if isinstance(error, Image.UnidentifiedImageError):
        return "it is not an image file"
    return TOO_LARGE if isinstance(error, Image.DecompressionBombError) else getattr(error, "strerror", None) or error
