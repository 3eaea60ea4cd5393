"""Copies of modules that `deepcopy` refuses."""

from copy import deepcopy
from typing import TypeVar

from torch import Tensor, nn

Module = TypeVar("Module", bound=nn.Module)


def copy_of(module: Module) -> Module:
    """Weight norm, spectral norm and pruning keep a computed weight as a plain attribute, and compute it anew."""
    attributes = (value for part in module.modules() for value in vars(part).values())
    computed = [value for value in attributes if isinstance(value, Tensor) and not value.is_leaf]
    return deepcopy(module, {id(value): value.detach().clone() for value in computed})
