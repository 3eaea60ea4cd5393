from copy import deepcopy
from functools import partial

import pytest
import torch
from torch import nn

from fewshot.backbones.conv4 import Conv4, LocalConv4, StridedConv4
from fewshot.backbones.task_norm import use_task_norms
from tests.support import assert_close

NETWORKS = [Conv4, StridedConv4, partial(LocalConv4, padded=False)]
SHAPES = [(1, 12, 12), (3, 9, 11), (3, 25, 28)]  # the last is large enough to go in groups


@pytest.fixture(autouse=True)
def groups_of_two(monkeypatch):
    monkeypatch.setattr("fewshot.backbones.image_groups._POSITIONS_A_THREAD", 2 * 25 * 28)


@pytest.mark.parametrize("measured", [None, 2])
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("backbone", NETWORKS)
def test_it_agrees_with_its_layers_in_turn_up_to_the_second_derivative(backbone, shape, measured):
    block = backbone(shape, width=4).blocks[0].double()
    use_task_norms(block)
    block[1].measured = measured
    nn.init.normal_(block[1].weight)
    nn.init.normal_(block[1].bias)
    images, parameters = torch.rand(5, *shape).double(), list(block.parameters())

    def derivatives(network):
        maps = network(images)
        first = torch.autograd.grad(maps.sin().sum(), parameters, create_graph=True)
        return maps, *first, *torch.autograd.grad(sum(slope.square().sum() for slope in first), parameters)

    for fast, plain in zip(derivatives(block), derivatives(nn.Sequential(*block)), strict=True):
        assert_close(fast, plain)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("backbone", NETWORKS)
def test_under_plain_batch_norm_it_agrees_in_outputs_gradients_and_running_statistics(backbone, shape):
    block = backbone(shape, width=4).blocks[0].double()
    nn.init.normal_(block[1].weight)
    nn.init.normal_(block[1].bias)
    images = torch.rand(5, *shape).double()

    def outcome(network):
        maps = network(images)
        gradients = torch.autograd.grad(maps.sin().sum(), list(network.parameters()))
        return maps, *gradients, *network.buffers(), network.eval()(images)

    in_turn = nn.Sequential(*deepcopy(block))
    for fast, plain in zip(outcome(block), outcome(in_turn), strict=True):
        assert_close(fast, plain)


@pytest.mark.parametrize("within_a_task", [True, False])
def test_in_float32_it_stays_accurate_for_an_edge_filter_on_smooth_bright_images(within_a_task):
    block = Conv4((3, 84, 84), width=2).blocks[0]
    if within_a_task:
        use_task_norms(block)
    block[0].weight.data -= block[0].weight.mean((1, 2, 3), keepdim=True)
    images = 2 + nn.functional.interpolate(torch.randn(20, 3, 4, 4), size=84, mode="bicubic")
    fast = block(images)
    torch.testing.assert_close(fast, nn.Sequential(*block).double()(images.double()).float(), rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("training", [True, False])
def test_under_bf16_the_first_block_stays_in_float32_only_where_no_gradient_is_taken(training):
    blocks, images = Conv4((3, 28, 28), width=4).blocks.train(training), torch.rand(3, 3, 28, 28)
    with torch.autocast("cpu", torch.bfloat16):
        assert blocks[0](images).dtype == torch.bfloat16
    with torch.no_grad():
        with torch.autocast("cpu", torch.bfloat16):
            maps = blocks[0](images)
            assert blocks[1](maps).dtype == torch.bfloat16
        assert torch.equal(maps, blocks[0](images))
