from copy import deepcopy
from unittest.mock import patch

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn
from torch.nn import functional as F

from fewshot.backbones import winograd
from fewshot.backbones.conv4 import Conv4, LocalConv4
from fewshot.backbones.first_block import FirstBlock
from fewshot.backbones.joined_conv4 import JoinedConv4
from fewshot.backbones.layers import Layers
from fewshot.backbones.resnet12 import ResNet12
from fewshot.backbones.task_norm import use_task_norms
from tests.support import assert_close

SIZES = st.integers(1, 11)


@given(SIZES, SIZES, SIZES, SIZES, SIZES, st.booleans())
def test_winograd_is_the_convolution_up_to_the_second_derivative(images, height, width, inputs, outputs, twice):
    shapes = (images, inputs, height, width), (outputs, inputs, 3, 3), (outputs,)
    arguments = [torch.randn(shape, dtype=torch.float64, requires_grad=True) for shape in shapes]

    def derivatives(maps):
        first = torch.autograd.grad(maps.sin().sum(), arguments, create_graph=twice)
        return maps, *first, *(torch.autograd.grad(sum(each.sin().sum() for each in first), arguments) if twice else ())

    with patch.object(winograd, "_VALUES_A_THREAD", 1):  # several groups
        fast = derivatives(winograd.Convolution.apply(*arguments))
    torch.testing.assert_close(fast, derivatives(F.conv2d(*arguments, padding=1)))


def test_in_float32_winograd_is_off_by_a_few_parts_in_a_million():
    maps, filters = torch.randn(2, 64, 21, 21).relu(), torch.randn(64, 64, 3, 3)
    exact = F.conv2d(maps.double(), filters.double(), padding=1)
    assert (winograd.Convolution.apply(maps, filters, None) - exact).norm() < 3e-6 * exact.norm()


@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize(
    ("kind", "options"),
    [(Conv4, {"width": 4}), (LocalConv4, {"width": 4, "padded": False}), (ResNet12, {"widths": (4, 6)})],
)
def test_a_backbone_agrees_with_its_layers_in_turn(kind, options, training, monkeypatch):
    monkeypatch.setattr(winograd, "_LEAST_CHANNELS", 4)
    fast = kind((3, 32, 32), **options).double()
    images = torch.rand(6, 3, 32, 32).double()
    for norm in (module for module in fast.modules() if isinstance(module, nn.BatchNorm2d)):
        for values in (norm.weight, norm.bias, norm.running_mean):
            nn.init.normal_(values)
        nn.init.uniform_(norm.running_var, 0.5, 2)
    plain = deepcopy(fast.train(training))

    def outcome(network):
        features = network(images)
        return features, *torch.autograd.grad(features.sin().sum(), list(network.parameters())), *network.buffers()

    with patch.object(winograd.Convolution, "apply", wraps=winograd.Convolution.apply) as used:
        found = outcome(fast)
    assert used.called
    with patch.object(Layers, "forward", nn.Sequential.forward), patch.object(FirstBlock, "forward", Layers.forward):
        for one, other in zip(found, outcome(plain), strict=True):
            assert_close(one, other)


@pytest.mark.parametrize("padded", [True, False])
@pytest.mark.parametrize("measured", [None, 3])
def test_within_a_task_it_agrees_up_to_the_second_derivative(measured, padded):
    block = LocalConv4((3, 32, 32), width=4, padded=padded).blocks[1].double()
    use_task_norms(block)
    block[1].measured = measured
    block[1].weight.data = torch.tensor([-1.5, -0.1, 0.3, 2]).double()
    nn.init.normal_(block[1].bias)
    maps = torch.randn(5, 4, 9, 8).double().requires_grad_()
    arguments = [maps, *block.parameters()]

    def derivatives(network):
        result = network(maps)
        first = torch.autograd.grad(result.sin().sum(), arguments, create_graph=True)
        return result, *first, *torch.autograd.grad(sum(slope.square().sum() for slope in first), arguments)

    torch.testing.assert_close(derivatives(block), derivatives(nn.Sequential(*block)))


def test_it_can_still_be_mapped_exported_and_differentiated_by_its_input():
    network, images = Conv4((3, 32, 32)).double().eval(), torch.rand(2, 4, 3, 32, 32).double()
    expected = network(images[0])
    assert_close(torch.func.vmap(network)(images)[0], expected)
    assert_close(torch.export.export(network, (images[1],)).module()(images[0]), expected)
    one = images[0].clone().requires_grad_()
    assert_close(torch.autograd.grad(network(one).sum(), one)[0], torch.func.grad(lambda x: network(x).sum())(one))


@pytest.mark.parametrize(
    ("kind", "options"), [(Conv4, {"width": 4, "round_up": True}), (JoinedConv4, {"widths": (4,) * 4})]
)
def test_within_a_task_other_poolings_are_computed_as_they_are(kind, options):
    backbone, images = kind((1, 25, 25), **options).double().eval(), torch.rand(4, 1, 25, 25).double()
    use_task_norms(backbone)
    found = backbone(images)
    with patch.object(Layers, "forward", nn.Sequential.forward), patch.object(FirstBlock, "forward", Layers.forward):
        assert_close(found, backbone(images))
