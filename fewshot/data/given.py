"""Images as a caller gives them, as paths, PIL images or tensors -> pictures."""

from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from fewshot.data.own_files import images_below, images_by_folder, split_folders
from fewshot.data.source import Picture
from fewshot.errors import UsageError

OneImage = str | PathLike[str] | Image.Image | Tensor | np.ndarray
Images = OneImage | Iterable[OneImage]
Support = str | PathLike[str] | Mapping[str, Images]


def support_pictures(support: Support) -> list[Picture]:
    """The classes are mixed, as they are in training. A few methods depend on the order."""
    if isinstance(support, Mapping):
        classes = {str(name): pictures_of(images, str(name)) for name, images in support.items()}
        if empty := [name for name, pictures in classes.items() if not pictures]:
            raise UsageError(f"The support class '{empty[0]}' has no image.")
        placed = [(place, picture) for name in sorted(classes) for place, picture in enumerate(classes[name])]
        return [picture for _, picture in sorted(placed, key=lambda pair: pair[0])]
    if not isinstance(support, str | PathLike):
        raise UsageError("The support must be a folder, or a dictionary from class names to images.")
    folder = Path(support).expanduser()
    if not folder.is_dir():
        raise UsageError(f"The support must be a folder with a folder of images for each class, and {folder} is none.")
    if splits := list(split_folders(folder)):
        raise UsageError(f"{folder} holds splits, not classes. Name one of them as the support, such as {splits[0]}.")
    files = sorted((path.name, name, path) for name, paths in images_by_folder(folder).items() for path in paths)
    return [Picture(name, path, str(path)) for _, name, path in files]


def pictures_of(images: Images, class_name: str = "") -> list[Picture]:
    """A folder stands for every image below it."""
    is_one = images.ndim < 4 if isinstance(images, Tensor | np.ndarray) else not isinstance(images, Iterable)
    pictures = []
    for number, image in enumerate([images] if is_one or isinstance(images, str) else images):  # type: ignore[arg-type]
        origin = f"number {number}" + (f" of '{class_name}'" if class_name else "")
        if isinstance(image, str | PathLike):
            path = Path(image).expanduser()
            if not (files := images_below(path) if path.is_dir() else [path]):
                raise UsageError(f"There is no image in {path}.")
            pictures += [Picture(class_name, file, str(file)) for file in files]
        elif isinstance(image, Tensor):
            pictures.append(Picture(class_name, _as_pixels(image, origin), origin))
        elif isinstance(image, Image.Image | np.ndarray):
            pictures.append(Picture(class_name, image, origin))
        else:
            raise UsageError(f"The image {origin} is a {type(image).__name__}, not a path, a PIL image or a tensor.")
    return pictures


def _as_pixels(image: Tensor, origin: str) -> np.ndarray:
    if image.ndim != 3 or len(image) not in (1, 3, 4):
        raise UsageError(f"The tensor {origin} must be [channels, height, width], not {list(image.shape)}.")
    if image.dtype != torch.uint8:
        if not image.is_floating_point() or not ((image >= 0) & (image <= 1)).all():
            raise UsageError(f"The tensor {origin} must hold uint8, or floats from 0 to 1. Do not normalise it.")
        image = (255 * image.detach().float()).round().byte()
    return image.permute(1, 2, 0).squeeze(2).cpu().numpy()
