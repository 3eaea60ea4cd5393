"""Images as a caller gives them, as paths, PIL images or tensors -> pictures."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from os import PathLike
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from fewshot.config.options import user_path
from fewshot.data.own_files import IMAGES, files_below, support_files
from fewshot.data.source import Picture
from fewshot.errors import UsageError

OneImage = str | PathLike[str] | Image.Image | Tensor | np.ndarray
Images = OneImage | Iterable[OneImage]
Support = str | PathLike[str] | Mapping[str, Images]


def support_pictures(support: Support) -> list[Picture]:
    """The classes are mixed, as they are in training. A few methods depend on the order."""
    if isinstance(support, Mapping):
        classes = {name: pictures_of(images, name) for name, images in by_name(support).items()}
        if empty := [name for name, pictures in classes.items() if not pictures]:
            raise UsageError(f"The support class '{empty[0]}' has no image.")
        placed = [(place, picture) for name in sorted(classes) for place, picture in enumerate(classes[name])]
        return [picture for _, picture in sorted(placed, key=lambda pair: pair[0])]
    if not isinstance(support, str | PathLike):
        raise UsageError("The support must be a folder, a table, or a dictionary from class names to images.")
    return [Picture(name, path, str(path)) for name, path in support_files(user_path(support), IMAGES)]


def pictures_of(images: Images, class_name: str = "") -> list[Picture]:
    """A folder stands for every image below it."""
    require_no_keys(images, "images")
    is_one = images.ndim < 4 if isinstance(images, Tensor | np.ndarray) else not isinstance(images, Iterable)
    pictures = []
    for number, image in enumerate([images] if is_one or isinstance(images, str) else listed(images)):  # type: ignore[arg-type]
        origin = f"number {number}" + (f" of '{class_name}'" if class_name else "")
        if isinstance(image, str | PathLike):
            path = user_path(image)
            if not (files := files_below(path) if path.is_dir() else [path]):
                raise UsageError(f"There is no image in {path}.")
            pictures += [Picture(class_name, file, str(file)) for file in files]
        elif isinstance(image, Tensor):
            pictures.append(Picture(class_name, _as_pixels(image, origin), origin))
        elif isinstance(image, Image.Image | np.ndarray):
            pictures.append(Picture(class_name, image, origin))
        else:
            raise UsageError(f"The image {origin} is a {type(image).__name__}, not a path, a PIL image or a tensor.")
    return pictures


def listed(given: Iterable[Any]) -> list[Any]:
    """An iterator over pages or video frames may hand out one object again and again, with new pixels."""
    return list(given if isinstance(given, Sequence | Tensor | np.ndarray) else map(_as_it_is_now, given))


def _as_it_is_now(given: object) -> object:
    if isinstance(given, Image.Image):
        with suppress(Exception):  # decoding names the fault
            return given.copy()
    return given.clone() if isinstance(given, Tensor) else given.copy() if isinstance(given, np.ndarray) else given


def by_name(support: Mapping[Any, Any]) -> dict[str, Any]:
    named = {str(name): examples for name, examples in support.items()}
    if len(named) < len(support):
        raise UsageError("Two keys of the support give the same class name, as 1 and '1' do. Join or rename them.")
    return named


def require_no_keys(given: object, what: str) -> None:
    """Going through a dictionary or a data frame gives its keys, which would then be classified."""
    if isinstance(given, Mapping) or hasattr(given, "columns"):
        raise UsageError(
            f"The {what} must come in a list, not in a {type(given).__name__}. Pass its values, or one of its columns."
        )


def _as_pixels(image: Tensor, origin: str) -> np.ndarray:
    if image.ndim != 3 or len(image) not in (1, 3, 4):
        raise UsageError(f"The tensor {origin} must be [channels, height, width], not {list(image.shape)}.")
    if image.dtype != torch.uint8:
        if not image.is_floating_point() or not ((image >= 0) & (image <= 1)).all():
            raise UsageError(f"The tensor {origin} must hold uint8, or floats from 0 to 1. Do not normalise it.")
        image = (255 * image.detach().float()).round().byte()
    return image.permute(1, 2, 0).squeeze(2).cpu().numpy()
