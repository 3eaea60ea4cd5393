"""Augmentation of a whole batch at once, on the device. Each image brings its own random numbers."""

import torch
from torch import Tensor
from torch.nn import functional as F
from torchvision.transforms.v2.functional import rgb_to_grayscale

from fewshot.config.schema import AugmentSettings

NUMBERS_PER_IMAGE = 12


def augment(images: Tensor, numbers: Tensor, settings: AugmentSettings) -> Tensor:
    """`images` is [images, channels, size, size] from 0 to 1, `numbers` [images, NUMBERS_PER_IMAGE] from -1 to 1."""
    for_affine, for_crop, for_flip, for_colour = numbers.split([6, 2, 1, 3], dim=1)
    if settings.affine or settings.crop:
        images = _warp(images, settings.affine * for_affine, _whole_pixels(for_crop, settings.crop))
    if settings.flip:
        images = torch.where(for_flip[..., None, None] < 0, images.flip(-1), images)
    if settings.jitter:
        images = _recolour(images, 1 + settings.jitter * for_colour)
    return images


def _whole_pixels(numbers: Tensor, limit: int) -> Tensor:
    return (numbers * (limit + 0.5)).round().clamp(-limit, limit)


def _warp(images: Tensor, distortion: Tensor, shift: Tensor) -> Tensor:
    """Padding and cropping is a shift by whole pixels, so one resampling does both it and the affine map."""
    matrices = torch.eye(2, 3, device=images.device) + distortion.view(-1, 2, 3)
    matrices[..., 2] += 2 * shift / images.shape[-1]
    grid = F.affine_grid(matrices, list(images.shape), align_corners=False)
    return F.grid_sample(images, grid, padding_mode="border", align_corners=False)


def _recolour(images: Tensor, factors: Tensor) -> Tensor:
    brightness, contrast, saturation = factors[..., None, None].split(1, dim=1)
    images = (images * brightness).clamp(0, 1)
    images = torch.lerp(rgb_to_grayscale(images).mean((1, 2, 3), keepdim=True), images, contrast).clamp(0, 1)
    return torch.lerp(rgb_to_grayscale(images), images, saturation).clamp(0, 1)
