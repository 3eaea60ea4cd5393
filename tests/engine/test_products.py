from contextlib import nullcontext
from functools import partial

import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

from fewshot.engine.products import ConvolutionsAsProducts
from tests.support import assert_close


@given(st.integers(1, 6), st.integers(1, 6), st.sampled_from([1, 3]), st.sampled_from([1, 2]), st.booleans())
def test_a_convolution_keeps_its_value_and_two_derivatives(height, width, kernel, stride, bias):
    layer = nn.Conv2d(2, 3, kernel, stride, padding=1, bias=bias).double()
    maps = torch.randn(2, 2, height, width).double().requires_grad_()
    inputs = [maps, *layer.parameters()]

    def derivatives():
        value = layer(maps)
        first = torch.autograd.grad(value.sin().sum(), inputs, create_graph=True)
        return value, *first, *torch.autograd.grad(sum(slope.square().sum() for slope in first), inputs)

    with ConvolutionsAsProducts():
        replaced = derivatives()
    for fast, plain in zip(replaced, derivatives(), strict=True):
        assert_close(fast, plain)


def test_the_strided_convolution_is_really_replaced():
    with FlopCounterMode(display=False) as counter, ConvolutionsAsProducts():
        nn.Conv2d(2, 3, 3, stride=2, padding=1, bias=False)(torch.randn(1, 2, 4, 4))
    assert list(counter.get_flop_counts()["Global"]) == [torch.ops.aten.mm]


def test_each_tasks_gradient_is_laid_out_like_the_filters():
    layer = nn.Conv2d(4, 3, 3, stride=2, padding=1, bias=False).to(memory_format=torch.channels_last)

    def loss(filters, maps):
        return torch.func.functional_call(layer, {"weight": filters}, maps).sin().sum()

    of_each_task = partial(torch.vmap(torch.func.grad(loss), (None, 0)), layer.weight, torch.randn(2, 5, 4, 6, 6))
    with ConvolutionsAsProducts():
        replaced = of_each_task()
    assert replaced[0].stride() == layer.weight.stride()
    torch.testing.assert_close(replaced, of_each_task(), atol=1e-4, rtol=0)


def test_in_bf16_it_is_differentiated_outside_the_cast():
    layer, maps, gradients = nn.Conv2d(2, 3, 3, stride=2, padding=1), torch.randn(2, 2, 6, 6), []
    for mode in (ConvolutionsAsProducts(), nullcontext()):
        with mode, torch.autocast("cpu", torch.bfloat16):
            value = layer(maps)
        assert value.dtype == torch.bfloat16
        gradients += torch.autograd.grad(value.float().square().mean(), layer.weight)
    torch.testing.assert_close(*gradients, atol=1e-2, rtol=0)
