"""A module as a function of its weights."""

from collections.abc import Iterable, Mapping
from typing import Any

import torch
from torch import Tensor, nn

from fewshot.methods.mappable import mappable_operations


def run_with(module: nn.Module, tensors: Mapping[str, Tensor], *inputs: Any) -> Tensor:
    """`module(*inputs)` with `tensors` in place of its parameters and buffers of those names."""
    # torch's own tying swaps a layer that has two names twice, and then puts the wrong tensor back.
    places = {
        name: tensor
        for path, layer in module.named_modules()
        for name, tensor in (*layer.named_parameters(path, recurse=False), *layer.named_buffers(path, recurse=False))
    }
    replacements = {id(places[name]): value for name, value in tensors.items()}
    swapped = {name: replacements[id(tensor)] for name, tensor in places.items() if id(tensor) in replacements}
    with mappable_operations(module):
        return torch.func.functional_call(module, swapped, inputs, tie_weights=False)


def run_parts(whole: nn.Module, parts: Iterable[str], tensors: Mapping[str, Tensor], inputs: Tensor) -> Tensor:
    """`run_with` for one submodule after the other. `tensors` are named from `whole`."""
    for part in parts:
        own = {name.removeprefix(f"{part}."): value for name, value in tensors.items() if name.startswith(f"{part}.")}
        inputs = run_with(whole.get_submodule(part), own, inputs)
    return inputs
