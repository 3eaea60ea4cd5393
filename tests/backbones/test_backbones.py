import math

import pytest
import torch
from torch import nn
from torch.nn import functional as F

from fewshot.backbones.conv4 import Conv4, LocalConv4, StridedConv4
from fewshot.backbones.joined_conv4 import JoinedConv4
from fewshot.backbones.resnet12 import ResNet12
from tests.support import assert_close


@pytest.mark.parametrize(
    ("cls", "options", "shape", "features"),
    [
        (Conv4, {}, (1, 28, 28), 64),
        (Conv4, {}, (3, 84, 84), 1600),
        (Conv4, {"width": 32}, (3, 84, 84), 800),
        (Conv4, {"width": 32, "round_up": True}, (3, 84, 84), 1152),
        (JoinedConv4, {}, (3, 84, 84), 10368),
        (JoinedConv4, {"widths": (96, 192, 384, 512)}, (1, 28, 28), 3584),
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


@pytest.mark.parametrize("round_up", [False, True])
@pytest.mark.parametrize("shape", [(1, 28, 28), (3, 21, 21), (1, 25, 25)])
def test_conv4_computes_what_the_textbook_network_does(shape, round_up):
    ours = Conv4(shape, width=5, round_up=round_up).double()
    textbook = nn.Sequential()
    for convolution, norm, *_ in ours.blocks:
        nn.init.normal_(norm.weight)
        nn.init.normal_(norm.bias)
        block = nn.Sequential(nn.Conv2d(convolution.in_channels, 5, 3, padding=1), nn.BatchNorm2d(5)).double()
        block[0].weight.data.copy_(convolution.weight)
        block[1].load_state_dict(norm.state_dict())
        textbook.extend([*block, nn.ReLU(), nn.MaxPool2d(2, ceil_mode=round_up)])

    images = torch.randn(6, *shape).double()
    features, expected = ours(images), textbook(images).flatten(1)
    assert_close(features, expected)
    (features.square().sum() + expected.square().sum()).backward()
    assert_close(ours.blocks[0][0].weight.grad, textbook[0].weight.grad)


@pytest.mark.parametrize(("pooling", "pool"), [("mean", F.avg_pool2d), ("max", F.max_pool2d)])
def test_conv4_pools_its_whole_last_map(pooling, pool):
    backbone, images = Conv4((1, 48, 48), width=4, pooling=pooling), torch.randn(3, 1, 48, 48)
    assert_close(backbone(images), pool(backbone.feature_map(images), 3).flatten(1))


def test_conv4_drops_out_after_every_block_in_training_alone():
    dropping, plain = Conv4((1, 16, 16), width=8, dropout=0.5), Conv4((1, 16, 16), width=8)
    plain.load_state_dict(dropping.state_dict())
    maps = images = torch.randn(64, 1, 16, 16)
    assert_close(dropping.eval()(images), plain.eval()(images))
    for block, whole in zip(dropping.train().blocks, plain.train().blocks, strict=True):
        dropped, maps = block(maps), whole(maps)
        assert (dropped > 0).sum() / (maps > 0).sum() == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize("cls", [Conv4, StridedConv4])
def test_a_xavier_start_is_uniform_within_glorots_limit(cls):
    for convolution, *_ in cls((1, 28, 28), xavier=True).blocks:
        limit = math.sqrt(6 / (9 * (convolution.in_channels + 64)))
        assert 0.95 * limit < convolution.weight.abs().max() <= limit


def test_the_joined_network_gives_its_third_map_and_its_fourth():
    backbone, maps = (
        JoinedConv4((1, 32, 32), widths=(2, 3, 4, 5), dropout=0).double(),
        [torch.randn(4, 1, 32, 32).double()],
    )
    for (convolution, *_), stride in zip(backbone.blocks, (2, 2, 2, 1), strict=True):
        normalised = F.batch_norm(convolution(maps[-1]), None, None, training=True)
        maps.append(F.leaky_relu(F.max_pool2d(normalised, 2, stride), 0.1))
    assert_close(backbone(maps[0]), torch.cat([F.max_pool2d(maps[3], 2, 1).flatten(1), maps[4].flatten(1)], 1))
