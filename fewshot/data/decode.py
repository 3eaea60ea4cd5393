"""Pictures -> uint8 pixels of one size."""

import hashlib
import io
import os
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import islice
from pathlib import PurePath
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageOps

from fewshot.data.preprocessing import PixelFormat
from fewshot.data.source import Picture
from fewshot.errors import UsageError, first_few

MOST_PIXELS = 150_000_000
# Pillow also knows formats, such as EPS, that it reads by running the file as a program.
_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP", "PPM", "AVIF")
# Pillow cannot read these. They count as images, so that a phone's photos are named and not passed over.
_TO_CONVERT = {".heic", ".heif"}
IMAGE_SUFFIXES = {
    *(".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".ppm", ".pgm", ".avif"),
    *_TO_CONVERT,
}
_PICTURES_IN_FLIGHT = 256
_TOO_LARGE = f"it has more than {MOST_PIXELS:,} pixels"


class Pixels(NamedTuple):
    values: bytes  # [size, size, channels]
    digest: str  # of the original pixels: no file name or container affects it


def decode(picture: Picture, target: PixelFormat) -> Pixels:
    with _naming(picture):
        # Converted before resizing: on a 1-bit or palette image Pillow ignores the filter.
        image = _converted(picture, "L" if target.channels == 1 else "RGB")
        resized = image.resize((target.size,) * 2, Image.Resampling[target.filter.upper()], _kept_box(image, target))
    return Pixels(resized.tobytes(), hashlib.sha256(str(image.size).encode() + image.tobytes()).hexdigest())


def in_colour(picture: Picture) -> np.ndarray:
    """[height, width, 3], at its own size."""
    with _naming(picture):
        return np.asarray(_converted(picture, "RGB"))


def decode_all(pictures: Iterable[Picture], target: PixelFormat) -> Iterator[tuple[Picture, Pixels | UsageError]]:
    """In their order, with few in memory at a time. An unreadable one does not stop the others."""

    def attempt(picture: Picture) -> Pixels | UsageError:
        try:
            return decode(picture, target)
        except UsageError as error:
            return UsageError(str(error))  # without the traceback, which holds the image

    remaining = iter(pictures)
    with ThreadPoolExecutor(min(8, os.cpu_count() or 1)) as pool:
        while batch := list(islice(remaining, _PICTURES_IN_FLIGHT)):
            yield from zip(batch, pool.map(attempt, batch), strict=True)


def require_readable(errors: Sequence[UsageError]) -> None:
    if errors:
        named = first_few(list(map(str, errors)), 20, separator="\n")
        raise UsageError(f"{named}\nReplace or remove {'them' if errors[1:] else 'it'}.")


@contextmanager
def _naming(picture: Picture) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Pillow's decoders raise many types
        raise UsageError(f"Cannot read the image {picture.origin}: {_cause(error, picture)}.") from error


def _converted(picture: Picture, mode: str) -> Image.Image:
    return _opaque(_in_8_bits(_opened(picture))).convert(mode)


def _opened(picture: Picture) -> Image.Image:
    content = picture.content
    if isinstance(content, Image.Image):
        return _upright(content)
    if isinstance(content, np.ndarray):
        if content.dtype != np.uint8:
            raise ValueError(f"its pixels are {content.dtype}, not uint8")
        if content.shape[2:] not in ((), (3,), (4,)):
            raise ValueError(f"an array must be [height, width] or [height, width, 3], not {list(content.shape)}")
        return Image.fromarray(content)
    with Image.open(io.BytesIO(content) if isinstance(content, bytes) else content, formats=_FORMATS) as image:
        return _upright(image)


def _upright(image: Image.Image) -> Image.Image:
    if image.width * image.height > MOST_PIXELS:  # known from the header, before any decoding
        raise ValueError(_TOO_LARGE)
    return ImageOps.exif_transpose(image)


def _in_8_bits(image: Image.Image) -> Image.Image:
    """Pillow's own conversion of deep grey images clips at 255, which leaves them white."""
    if not image.mode.startswith(("I", "F")):
        return image
    values = np.asarray(image)
    if image.mode == "F" or values.min() < 0 or values.max() >= 2**16:
        raise ValueError("its pixels are floats or signed or 32-bit numbers, with no fixed white; save it in 16 bits")
    return Image.fromarray((values >> 8).astype(np.uint8))


def _opaque(image: Image.Image) -> Image.Image:
    """On white, as viewers show it. Dropping the alpha channel would bring out whatever colours lie hidden."""
    if not image.has_transparency_data:
        return image
    return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))


def _kept_box(image: Image.Image, target: PixelFormat) -> tuple[float, float, float, float]:
    """What torchvision's Resize and CenterCrop keep, found without making the large image between them."""
    edges = []
    for side in image.size:
        resized = int(target.size_before_crop * side / (min(image.size) if target.keep_aspect else side))
        margin = round((resized - target.size) / 2)
        edges.append((margin * side / resized, (margin + target.size) * side / resized))
    (left, right), (top, bottom) = edges
    return left, top, right, bottom


def _cause(error: Exception, picture: Picture) -> object:
    if isinstance(error, Image.UnidentifiedImageError):
        is_heic = PurePath(picture.origin).suffix.lower() in _TO_CONVERT
        return "HEIC is not read; export it as JPEG" if is_heic else "it is not an image file"
    return _TOO_LARGE if isinstance(error, Image.DecompressionBombError) else getattr(error, "strerror", None) or error
