import torch
from hypothesis import given
from hypothesis import strategies as st

from fewshot.compat import make_fx
from fewshot.engine.memory_order import InMemoryOrder


def traced(function, *inputs):
    return make_fx(InMemoryOrder(make_fx(function)(*inputs)))(*inputs)


@given(st.permutations(range(4)), st.lists(st.integers(1, 3), min_size=4, max_size=4))
def test_values_types_and_writes_are_those_of_the_plain_operations(order, shape):
    def work(maps, row):
        mixed = torch.where(maps > row, maps, torch.tensor(2.0).double()).addcmul(row, maps).add_(1)
        return mixed, mixed.contiguous().view(-1), maps.clone().relu_(), torch.frexp(maps).mantissa

    maps = torch.randn(shape).permute(order)
    row = torch.randn(maps.shape[-1])
    torch.testing.assert_close(traced(work, maps, row)(maps, row), work(maps, row))


def test_the_compiler_is_handed_the_channels_last():
    maps = torch.randn(2, 3, 4, 5).to(memory_format=torch.channels_last)
    program = traced(torch.relu, maps)
    program.graph.eliminate_dead_code()
    [relu] = program.graph.find_nodes(op="call_function", target=torch.ops.aten.relu.default)
    assert relu.meta["val"].shape == (2, 4, 5, 3)
