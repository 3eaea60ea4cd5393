"""Bounds the memory of methods that hold much for each query."""

from collections.abc import Callable

import torch
from torch import Tensor

_VALUES_AT_ONCE = 2**23


def in_query_groups(score: Callable[[Tensor], Tensor], query: Tensor, values_per_query: int) -> Tensor:
    """`score(query)`, for [tasks, queries, ...] whose queries do not affect each other."""
    size = max(1, _VALUES_AT_ONCE // (len(query) * values_per_query))
    return torch.cat([score(group) for group in query.split(size, dim=1)], dim=1)
