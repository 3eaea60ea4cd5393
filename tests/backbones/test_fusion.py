from copy import deepcopy
from functools import partial

import pytest
import torch
from torch import nn

from fewshot.backbones.conv4 import Conv4, LocalConv4, StridedConv4
from fewshot.backbones.fusion import Fused, fuse
from fewshot.backbones.joined_conv4 import JoinedConv4
from fewshot.backbones.resnet import ResNet
from fewshot.backbones.resnet12 import ResNet12
from fewshot.backbones.task_norm import TaskNorm, use_task_norms
from tests.support import TINY, assert_close, experiment_of

NETWORKS = [
    partial(Conv4, width=4),
    partial(Conv4, width=4, round_up=True),
    partial(StridedConv4, width=4),
    partial(LocalConv4, width=4, padded=False),
    partial(JoinedConv4, widths=(4,) * 4, dropout=0),
    partial(ResNet12, widths=(4, 6)),
    partial(ResNet, width=4, depths=(1, 1), stem="imagenet"),
]
SHAPES = [(1, 16, 16), (3, 19, 21)]


def fused_and_plain(plain):
    for norm in (module for module in plain.modules() if isinstance(module, nn.BatchNorm2d)):
        for values in (norm.weight, norm.bias, norm.running_mean):
            nn.init.normal_(values)
        nn.init.uniform_(norm.running_var, 0.5, 2)
    fuse(fast := deepcopy(plain))
    assert Fused in map(type, fast.modules()) and Fused not in map(type, plain.modules())
    return fast, plain


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("network", NETWORKS)
def test_outputs_gradients_and_running_statistics_are_the_plain_networks(network, shape):
    images = torch.rand(5, *shape).double()

    def outcome(own):
        found = []
        for is_training in (True, False):
            features = own.train(is_training)(images)
            found += [features, *torch.autograd.grad(features.sin().sum(), list(own.parameters()))]
        with torch.no_grad():
            return *found, own(images), *own.buffers()

    torch.testing.assert_close(*map(outcome, fused_and_plain(network(shape).double())))


@pytest.mark.parametrize("measured", [None, 3])
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("network", NETWORKS)
def test_within_a_task_they_agree_up_to_the_second_derivative(network, shape, measured):
    images = torch.rand(5, *shape).double()

    def derivatives(own):
        use_task_norms(own)
        for norm in (module for module in own.modules() if isinstance(module, TaskNorm)):
            norm.measured = measured
        features, parameters = own(images), list(own.parameters())
        first = torch.autograd.grad(features.sin().sum(), parameters, create_graph=True)
        return features, *first, *torch.autograd.grad(sum(slope.square().sum() for slope in first), parameters)

    torch.testing.assert_close(*map(derivatives, fused_and_plain(network(shape).double())))


@pytest.mark.parametrize("within_a_task", [True, False])
def test_in_float32_it_stays_accurate_for_an_edge_filter_on_smooth_bright_images(within_a_task):
    network = Conv4((3, 84, 84), width=2)
    network.blocks[0][0].weight.data -= network.blocks[0][0].weight.mean((1, 2, 3), keepdim=True)
    if within_a_task:
        use_task_norms(network)
    fast, plain = fused_and_plain(network)
    images = 2 + nn.functional.interpolate(torch.randn(20, 3, 4, 4), size=84, mode="bicubic")
    exact = plain.blocks[0].double()(images.double()).float()
    torch.testing.assert_close(fast.blocks[0](images), exact, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("is_training", [True, False])
def test_it_can_still_be_mapped_exported_and_differentiated_by_its_input(is_training):
    fast, plain = fused_and_plain(Conv4((3, 32, 32), width=4).double().train(is_training))
    images = torch.rand(2, 4, 3, 32, 32).double()
    one = images[0].clone().requires_grad_()
    assert_close(*(torch.autograd.grad(own(one).sin().sum(), one)[0] for own in (fast, plain)))
    expected = plain.eval()(images[0])
    assert_close(torch.func.vmap(fast.eval())(images)[0], expected)
    assert_close(torch.export.export(fast, (images[1],)).module()(images[0]), expected)


def test_a_job_fuses_a_built_in_network_and_renames_no_weight():
    backbone = experiment_of(*TINY).method.backbone
    assert {type(block) for block in backbone.blocks} == {Fused}
    assert list(backbone.state_dict()) == list(Conv4((1, 16, 16), width=8).state_dict())
