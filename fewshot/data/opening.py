"""Opening an image file: its samples, upright, whatever is wrong with its metadata."""

import io
import sys
import warnings
from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageFile
from pillow_heif import register_heif_opener

MOST_PIXELS = 150_000_000
TOO_LARGE = f"it has more than {MOST_PIXELS:,} pixels"
# Pillow also knows formats, such as EPS, that it reads by running the file as a program.
_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP", "PPM", "AVIF", "HEIF")
_TO_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_PNG = b"\x89PNG\r\n\x1a\n"
_PNG_PIXEL_CHUNKS = (b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"IEND")
_OTHER_BYTE_ORDER = {"B": "L", "L": "B", "N": "B" if sys.byteorder == "little" else "L"}

register_heif_opener()
warnings.filterwarnings("ignore", module="PIL.TiffImagePlugin")  # of odd EXIF entries, with no file named


def opened(file: Path | bytes) -> Image.Image | np.ndarray:
    """Samples of more than 8 bits come as an array."""
    if isinstance(file, Path) and file.exists() and not file.is_file():  # a pipe would be waited on for ever
        raise ValueError("it is a pipe, a device or a folder")
    try:
        return _samples(file)
    except (Image.UnidentifiedImageError, SyntaxError, ValueError):
        # Pillow refuses a whole PNG over one comment or colour profile that is too long, or has a wrong checksum.
        if (bare := _png_without_metadata(file)) is None:
            raise
        return _samples(bare)


def upright(image: Image.Image) -> Image.Image | np.ndarray:
    """Pillow's `exif_transpose` also writes the metadata anew, and fails on any entry of an unusual type."""
    if image.width * image.height > MOST_PIXELS:  # known from the header, before any decoding
        raise ValueError(TOO_LARGE)
    image.load()
    turn = _TO_UPRIGHT.get(_orientation(image))
    image = image.copy() if turn is None else image.transpose(turn)
    return np.asarray(image) if image.mode.startswith(("I", "F")) else image


def stored_size(file: Path) -> tuple[tuple[int, int], int]:
    """Width and height before any turn, and the EXIF orientation."""
    with _open(file) as image:
        if image.format == "TIFF":  # which Pillow turns as it loads
            image.load()
        return image.size, _orientation(image)


def _orientation(image: Image.Image) -> int:
    with suppress(Exception):
        return int(image.getexif()[ExifTags.Base.Orientation])
    return 1


def _samples(file: Path | bytes) -> Image.Image | np.ndarray:
    with _open(file) as image:
        is_deep_colour = bool(image.tile) and all(map(_for_low_bytes, image.tile))
        samples = upright(image)
    if not is_deep_colour:
        return samples
    # Pillow keeps only the high byte of a 16-bit colour sample. Told the other byte order, it keeps the low one.
    with _open(file) as image:
        image.tile = [tile._replace(args=_for_low_bytes(tile)) for tile in image.tile]
        return np.asarray(samples, np.uint16) << 8 | np.asarray(upright(image))


def _open(file: Path | bytes) -> ImageFile.ImageFile:
    return Image.open(io.BytesIO(file) if isinstance(file, bytes) else file, formats=_FORMATS)


def _for_low_bytes(tile: tuple) -> str | tuple | None:
    """The decoder's arguments with the byte order swapped, if they are those of 16-bit colour."""
    arguments = tile[3]
    layout, *rest = arguments if isinstance(arguments, tuple) and arguments else [arguments]
    if not isinstance(layout, str) or layout[:-1] not in ("RGB;16", "RGBA;16", "RGBX;16"):
        return None
    swapped = layout[:-1] + _OTHER_BYTE_ORDER[layout[-1]]
    return (swapped, *rest) if isinstance(arguments, tuple) else swapped


def _png_without_metadata(file: Path | bytes) -> bytes | None:
    with io.BytesIO(file) if isinstance(file, bytes) else file.open("rb") as stream:
        kept = [stream.read(len(_PNG))]
        while kept[0] == _PNG and (head := stream.read(8)):
            rest = stream.read(int.from_bytes(head[:4]) + 4)  # the chunk's content and checksum
            kept += [head, rest] * (head[4:] in _PNG_PIXEL_CHUNKS)
    return b"".join(kept) if kept[1:] else None
