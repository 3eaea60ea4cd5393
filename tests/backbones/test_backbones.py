import pytest
import torch
from torch import nn

from fewshot.backbones.conv4 import Conv4, LocalConv4, StridedConv4
from fewshot.backbones.resnet12 import ResNet12
from tests.support import assert_close


@pytest.mark.parametrize(
    ("cls", "options", "shape", "features"),
    [
        (Conv4, {}, (1, 28, 28), 64),
        (Conv4, {}, (3, 84, 84), 1600),
        (Conv4, {"width": 32}, (3, 84, 84), 800),
        (StridedConv4, {}, (1, 28, 28), 64),
        (StridedConv4, {"flatten": True}, (1, 28, 28), 256),
        (ResNet12, {}, (3, 32, 32), 640),
    ],
)
def test_the_feature_sizes_are_those_of_the_papers(cls, options, shape, features):
    backbone, images = cls(shape, **options), torch.randn(2, *shape)
    assert backbone(images).shape == (2, features)
    assert backbone.feature_map(images).ndim == 4


@pytest.mark.parametrize(("padded", "size", "side"), [(False, 28, 5), (False, 84, 19), (True, 84, 21)])
def test_the_local_maps_are_those_of_the_papers(padded, size, side):
    backbone = LocalConv4((3, size, size), padded=padded)
    assert backbone.feature_map(torch.randn(2, 3, size, size)).shape == (2, 64, side, side)


def test_resnet12_has_twelve_3x3_convolutions():
    modules = ResNet12((3, 32, 32)).modules()
    assert sum(isinstance(module, nn.Conv2d) and module.kernel_size == (3, 3) for module in modules) == 12


@pytest.mark.parametrize("shape", [(1, 28, 28), (3, 21, 21)])
def test_conv4_computes_what_the_textbook_network_does(shape):
    ours = Conv4(shape, width=5).double()
    textbook = nn.Sequential()
    for convolution, norm, *_ in ours.blocks:
        nn.init.normal_(norm.weight)
        nn.init.normal_(norm.bias)
        block = nn.Sequential(nn.Conv2d(convolution.in_channels, 5, 3, padding=1), nn.BatchNorm2d(5)).double()
        block[0].weight.data.copy_(convolution.weight)
        block[1].load_state_dict(norm.state_dict())
        textbook.extend([*block, nn.ReLU(), nn.MaxPool2d(2)])

    images = torch.randn(6, *shape).double()
    features, expected = ours(images), textbook(images).flatten(1)
    assert_close(features, expected)
    (features.square().sum() + expected.square().sum()).backward()
    assert_close(ours.blocks[0][0].weight.grad, textbook[0].weight.grad)
