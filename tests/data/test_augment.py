import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional as F
from torchvision.transforms import RandomResizedCrop
from torchvision.transforms.v2 import functional as reference

from fewshot.config.schema import AugmentSettings
from fewshot.data.augment import NUMBERS_PER_IMAGE, augment


def only(**changes):
    return AugmentSettings(**{"crop": 0, "flip": False, "jitter": 0, "affine": 0} | changes)


def images_and_numbers(count=200, channels=3):
    return torch.rand(count, channels, 8, 8), 2 * torch.rand(count, NUMBERS_PER_IMAGE) - 1


def test_nothing_asked_changes_nothing():
    images, numbers = images_and_numbers()
    assert augment(images, numbers, only()).equal(images)


def test_each_crop_is_a_window_of_the_padded_image_and_every_window_occurs():
    images, numbers = images_and_numbers()
    windows = F.pad(images, [2] * 4, mode="replicate").unfold(2, 8, 1).unfold(3, 8, 1)
    cropped = augment(images, numbers, only(crop=2))
    matches = (windows - cropped[:, :, None, None]).abs().amax((1, 4, 5)) < 1e-5
    assert matches.sum((1, 2)).eq(1).all()
    assert matches.any(0).all()


def test_about_half_of_the_images_are_mirrored():
    images, numbers = images_and_numbers()
    result = augment(images, numbers, only(flip=True))
    mirrored = (result == images.flip(-1)).flatten(1).all(1)
    assert result[~mirrored].equal(images[~mirrored])
    assert 70 < mirrored.sum() < 130


def test_jitter_agrees_with_torchvision():
    images, numbers = images_and_numbers(5)
    for image, own, result in zip(images, numbers, augment(images, numbers, only(jitter=0.4)), strict=True):
        brightness, contrast, saturation = (1 + 0.4 * own[9:12]).tolist()
        expected = reference.adjust_contrast(reference.adjust_brightness(image, brightness), contrast)
        torch.testing.assert_close(result, reference.adjust_saturation(expected, saturation))


def test_the_affine_map_moves_a_ramp_as_its_matrix_says():
    across = torch.linspace(-7 / 8, 7 / 8, 8).expand(1, 1, 8, 8)
    numbers = torch.zeros(1, NUMBERS_PER_IMAGE)
    numbers[0, :3] = torch.tensor([-1, 0.5, 0.25])
    expected = 0.8 * across + 0.1 * across.mT + 0.05
    torch.testing.assert_close(augment(across, numbers, only(affine=0.2)), expected)


def test_a_zoom_shows_a_square_of_the_image_and_a_size_samples_it_less_densely():
    across = torch.linspace(-7 / 8, 7 / 8, 8).expand(1, 1, 8, 8)
    numbers = torch.zeros(1, NUMBERS_PER_IMAGE)
    numbers[0, 12:15] = torch.tensor([1, -1, 1])  # the smallest square, at the left and the bottom
    zoomed = augment(torch.cat([across, across.mT], 1), numbers, only(zoom=0.25), size=3)[0]
    places = 0.75 * torch.tensor([-2 / 3, 0, 2 / 3]).expand(3, 3)
    torch.testing.assert_close(zoomed, torch.stack([places - 0.25, places.T + 0.25]))


@pytest.mark.parametrize("least_area", [0.08, 0.9])
def test_resized_crops_have_the_places_and_shapes_of_torchvisions(least_area):
    across = torch.linspace(-31 / 32, 31 / 32, 32).expand(1500, 1, 32, 32)
    numbers = images_and_numbers(1500)[1]
    corners = augment(torch.cat([across, across.mT], 1), numbers, only(resized_crop=least_area), size=2)
    first, last = corners[..., 0, 0], corners[..., 1, 1]  # a quarter and three quarters of the way across and down
    ours = torch.cat([(first + last) / 2, last - first], 1)
    blank = torch.empty(1, 1000, 1000)
    boxes = torch.tensor([RandomResizedCrop.get_params(blank, (least_area, 1), (3 / 4, 4 / 3)) for _ in numbers]) / 1000
    theirs = torch.cat([2 * boxes[:, :2] + boxes[:, 2:] - 1, boxes[:, 2:]], 1)

    def quantiles(of):
        shapes = torch.stack([of[:, 2] * of[:, 3], (of[:, 2] / of[:, 3]).log().abs()], 1)
        return torch.cat([of, shapes], 1).quantile(torch.tensor([0.1, 0.5, 0.9]), dim=0)

    torch.testing.assert_close(quantiles(ours), quantiles(theirs), atol=0.6 * (1 - least_area) / 10 + 0.005, rtol=0)
    assert (ours[:, :2].abs() + ours[:, 2:]).max() <= 1 + 1e-5


@given(st.integers(0, 12), st.booleans(), st.floats(0, 0.99), st.floats(0, 0.99), st.sampled_from([1, 3]))
def test_an_image_stays_in_range_and_does_not_depend_on_its_batch(crop, flip, jitter, affine, channels):
    settings = only(crop=crop, flip=flip, jitter=jitter, affine=affine)
    images, numbers = images_and_numbers(3, channels)
    result = augment(images, numbers, settings)
    assert result.shape == images.shape
    assert 0 <= result.min() <= result.max() <= 1 + 1e-6
    torch.testing.assert_close(augment(images[1:2], numbers[1:2], settings), result[1:2])
