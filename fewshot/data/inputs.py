"""The part of preprocessing that is done on the device, a batch at a time."""

import torch
from torch import Tensor
from torch.nn import functional as F

from fewshot.data.preprocessing import Preprocessing


class InputMaker:
    def __init__(self, preprocessing: Preprocessing, device: torch.device) -> None:
        self._preprocessing = preprocessing
        self._mean = torch.tensor(preprocessing.mean, device=device)[:, None, None]
        self._std = torch.tensor(preprocessing.std, device=device)[:, None, None]

    def __call__(self, images: Tensor) -> Tensor:
        """`images` is [images, channels, size, size] from 0 to 1, at the size in which they are held."""
        return ((self._enlarged(images) if self._preprocessing.held_size else images) - self._mean) / self._std

    def viewable(self, inputs: Tensor) -> Tensor:
        """Inputs back as pixels from 0 to 1."""
        return (inputs * self._std + self._mean).clamp(0, 1)

    def _enlarged(self, images: Tensor) -> Tensor:
        target = self._preprocessing.final_format
        # torch has no Lanczos filter. With antialias=True its two smooth filters are Pillow's.
        mode = {"lanczos": "bicubic", "nearest": "nearest-exact"}.get(target.filter, target.filter)
        images = F.interpolate(images, target.size_before_crop, mode=mode, antialias=target.filter != "nearest")
        margin = round((target.size_before_crop - target.size) / 2)
        return images[..., margin : margin + target.size, margin : margin + target.size].clamp(0, 1)


def from_pixels(pixels: Tensor) -> Tensor:
    """uint8 [images, size, size, channels] -> [images, channels, size, size] from 0 to 1."""
    return pixels.permute(0, 3, 1, 2) / 255
