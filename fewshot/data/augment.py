"""Augmentation of a whole batch at once, on the device. Each image brings its own random numbers."""

import torch
from torch import Tensor
from torch.nn import functional as F

from fewshot.config.schema import AugmentSettings

_TRIES = 10  # at a resized crop that fits into the image
_NUMBERS_OF_EACH_PART = [6, 2, 1, 3, 3, 2 + 2 * _TRIES]  # a new part comes last, so that the others keep their numbers
NUMBERS_PER_IMAGE = sum(_NUMBERS_OF_EACH_PART)


def augment(images: Tensor, numbers: Tensor, settings: AugmentSettings, size: int | None = None) -> Tensor:
    """`images` is [images, channels, side, side] from 0 to 1, `numbers` [images, NUMBERS_PER_IMAGE] from -1 to 1.

    With a `size`, the results have that side.
    """
    for_affine, for_crop, for_flip, for_colour, for_zoom, for_resized_crop = numbers.split(_NUMBERS_OF_EACH_PART, dim=1)
    side = images.shape[-1]
    if settings.affine or settings.crop or settings.zoom or settings.resized_crop or size not in (None, side):
        # Each of these maps the new pixels' places to old ones, so one resampling does them all.
        matrices = torch.eye(2, 3, device=images.device) + settings.affine * for_affine.view(-1, 2, 3)
        matrices = _zoomed(matrices, settings.zoom, for_zoom)
        if settings.resized_crop:
            matrices = _onto_a_rectangle(matrices, settings.resized_crop, for_resized_crop)
        matrices[..., 2] += 2 * _whole_pixels(for_crop, settings.crop) / side
        images = _warp(images, matrices, size or side)
    if settings.flip:
        images = torch.where(for_flip[..., None, None] < 0, images.flip(-1), images)
    if settings.jitter:
        images = _recolour(images, 1 + settings.jitter * for_colour)
    return images


def _whole_pixels(numbers: Tensor, limit: int) -> Tensor:
    return (numbers * (limit + 0.5)).round().clamp(-limit, limit)


def _zoomed(matrices: Tensor, zoom: float, numbers: Tensor) -> Tensor:
    """Onto a smaller square, anywhere within the image."""
    cut = zoom * (numbers[:, :1] + 1) / 2
    return (1 - cut[..., None]) * matrices + F.pad((cut * numbers[:, 1:])[..., None], (2, 0))


def _onto_a_rectangle(matrices: Tensor, least_area: float, numbers: Tensor) -> Tensor:
    """As torchvision's `RandomResizedCrop`: the first try that fits, or else the whole image."""
    place, for_area, for_shape = numbers.split([2, _TRIES, _TRIES], dim=1)
    area, ratio = least_area + (1 - least_area) * (for_area + 1) / 2, (4 / 3) ** for_shape
    tries = torch.stack([area * ratio, area / ratio], dim=2).sqrt()
    fits = tries.amax(2, keepdim=True) <= 1
    sides = 1 + ((tries - 1) * (fits & (fits.cumsum(1) == 1))).sum(1)
    return sides[..., None] * matrices + F.pad(((1 - sides) * place)[..., None], (2, 0))


def _warp(images: Tensor, matrices: Tensor, size: int) -> Tensor:
    grid = F.affine_grid(matrices, [*images.shape[:2], size, size], align_corners=False)
    return F.grid_sample(images, grid, padding_mode="border", align_corners=False)


def _recolour(images: Tensor, factors: Tensor) -> Tensor:
    from torchvision.transforms.v2.functional import rgb_to_grayscale

    brightness, contrast, saturation = factors[..., None, None].split(1, dim=1)
    images = (images * brightness).clamp(0, 1)
    images = torch.lerp(rgb_to_grayscale(images).mean((1, 2, 3), keepdim=True), images, contrast).clamp(0, 1)
    return torch.lerp(rgb_to_grayscale(images), images, saturation).clamp(0, 1)
