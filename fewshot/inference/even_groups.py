"""Transductive methods expect equally many queries of each class, as benchmarks have, and collapse on a user's.

So the queries are counted roughly, and the classes that fall short are topped up with their support examples.
"""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional as F

_MOST_IN_A_GROUP = 4096


def solved_evenly(
    solve: Callable[[Tensor], Tensor], query: Tensor, estimates: Tensor, support: Tensor, labels: Tensor
) -> Tensor:
    counts = estimates.bincount(minlength=int(labels.max()) + 1).tolist()
    if max(counts) * len(counts) > _MOST_IN_A_GROUP and max(counts) > 1:
        halves = zip(query.tensor_split(2), estimates.tensor_split(2), strict=True)
        return torch.cat([solved_evenly(solve, *half, support, labels) for half in halves])
    added = [_repeated(support[labels == label], max(counts) - count) for label, count in enumerate(counts)]
    return solve(torch.cat([query, *added]))[: len(query)]


def nearest_means(query: Tensor, support: Tensor, labels: Tensor) -> Tensor:
    """The rough count, where there are features."""
    sums = F.one_hot(labels).T.to(support.dtype) @ support.flatten(1)
    return (query.flatten(1) @ F.normalize(sums, dim=-1).T).argmax(-1)


def among_the_support(solve: Callable[[Tensor], Tensor], query: Tensor, support: Tensor) -> Tensor:
    """The rough count, by the method itself: beside twice as many support examples, the queries weigh little."""
    return solve(torch.cat([query, _repeated(support, 2 * len(query))]))[: len(query)].argmax(-1)


def _repeated(examples: Tensor, count: int) -> Tensor:
    return examples[torch.arange(count, device=examples.device) % len(examples)]
