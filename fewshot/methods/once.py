"""Lets a classifier that answers many queries do a method's work on its support set once.

In training and in tests, `solved_once(name, solve)` is just `solve()`.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

Solution = TypeVar("Solution")  # tensors, perhaps in dictionaries and tuples
Solutions = dict[str, Any]
_KEPT: ContextVar[Solutions | None] = ContextVar("kept", default=None)


def solved_once(name: str, solve: Callable[[], Solution]) -> Solution:
    """`solve` may read the queries only in a transductive method, for which nothing is kept."""
    if (kept := _KEPT.get()) is None:
        return solve()
    if name not in kept:
        kept[name] = solve()
    return kept[name]


@contextmanager
def keeping(solutions: Solutions | None) -> Iterator[None]:
    """For calls on one and the same task."""
    token = _KEPT.set(solutions)
    try:
        yield
    finally:
        _KEPT.reset(token)
