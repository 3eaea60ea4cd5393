"""One picture -> uint8 pixels of the data set's size."""

import hashlib
import io
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageOps

from fewshot.data.source import Picture
from fewshot.errors import UsageError

# Pillow also knows formats, such as EPS, that it reads by running the file as a program.
_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP", "PPM")
IMAGE_SUFFIXES = {".png", ".jpg", ".jpeg", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".ppm", ".pgm"}


@dataclass(frozen=True)
class PixelFormat:
    size: int
    channels: int


def decode(picture: Picture, target: PixelFormat) -> tuple[bytes, str]:
    """The resized pixels, and a digest of the original ones that no file name or container affects."""
    try:
        # Converted before resizing: on a 1-bit or palette image Pillow ignores the filter.
        image = _opened(picture).convert("L" if target.channels == 1 else "RGB")
    except Exception as error:  # Pillow's decoders raise many types
        cause = "it is not an image file" if isinstance(error, Image.UnidentifiedImageError) else error
        raise UsageError(f"Cannot read the image {picture.origin}: {cause}. Replace or remove it.") from error
    digest = hashlib.sha256(str(image.size).encode() + image.tobytes()).hexdigest()
    return image.resize((target.size, target.size), Image.Resampling.LANCZOS).tobytes(), digest


def _opened(picture: Picture) -> Image.Image:
    content = picture.content
    if isinstance(content, np.ndarray):
        if content.dtype != np.uint8:
            raise ValueError(f"its pixels are {content.dtype}, not uint8")
        return Image.fromarray(content)
    with Image.open(io.BytesIO(content) if isinstance(content, bytes) else content, formats=_FORMATS) as image:
        return ImageOps.exif_transpose(image)
