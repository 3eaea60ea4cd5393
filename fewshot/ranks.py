"""One run over several processes. With a single process, every function here is trivial."""

import atexit
import os
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Any, TypeVar

import torch
from torch import Tensor, distributed

from fewshot.errors import Interrupted, RunError, UsageError
from fewshot.logs import log
from fewshot.placement import SEPARATE_RUNS, placement

Result = TypeVar("Result")
_TIME_TO_MEET = timedelta(minutes=10)
# A rank may wait for another's download, compilation or share of the test.
_TIME_TO_WAIT = timedelta(hours=6)


def rank() -> int:
    return distributed.get_rank() if count() > 1 else 0


def count() -> int:
    return distributed.get_world_size() if distributed.is_available() and distributed.is_initialized() else 1


def is_first() -> bool:
    """Only the first rank writes."""
    return rank() == 0


def join(shared_folder: Path, use_cuda: bool) -> None:
    """Meet the other processes, if torchrun or srun started any."""
    place = placement()
    if place.mistake:
        raise UsageError(place.mistake)
    if place.count == 1 or count() > 1:
        return
    log.info("Waiting for all %d ranks. %s", place.count, SEPARATE_RUNS)
    try:
        store = None
        if place.slurm_step:  # a file needs no free port, and no node's address
            shared_folder.mkdir(parents=True, exist_ok=True)
            store = distributed.FileStore(str(shared_folder / f".ranks-{place.slurm_step}"), place.count)
            store.set_timeout(_TIME_TO_MEET)
            store.set(f"here{place.rank}", "")
            store.wait([f"here{other}" for other in range(place.count)], _TIME_TO_MEET)
        backend = "cpu:gloo,cuda:nccl" if use_cuda else "gloo"
        distributed.init_process_group(
            backend, timeout=_TIME_TO_WAIT, world_size=place.count, rank=place.rank, store=store
        )
    except (RuntimeError, ValueError) as error:
        raise RunError(f"The {place.count} ranks did not meet: {error}\n{SEPARATE_RUNS}") from error
    atexit.register(_leave, os.getpid())


def _leave(owner: int) -> None:
    if os.getpid() == owner and distributed.is_initialized():
        distributed.destroy_process_group()


def share_of(items: range) -> range:
    """This rank's part. The first rank's is never empty."""
    start, stop = (-(-len(items) * part // count()) for part in (rank(), rank() + 1))
    return items[start:stop]


def summed(values: Tensor) -> Tensor:
    """Adds the other ranks' values in place."""
    if count() > 1:
        _collectively(distributed.all_reduce, values)
    return values


def gathered(value: Result) -> list[Result]:
    values = [value] * count()
    if count() > 1:
        _collectively(distributed.all_gather_object, values, value)
    return values


@dataclass(frozen=True)
class _Failure:
    error: BaseException


def on_all(work: Callable[[], Result]) -> Result:
    """Each rank does its own work. If one is stopped or refused then all are, so none waits for another in vain."""
    if count() == 1:
        return work()
    result = _attempted(work)
    if summed(torch.tensor(int(isinstance(result, _Failure)))):
        raise next(other.error for other in gathered(result if isinstance(result, _Failure) else None) if other)
    return result


def on_first(work: Callable[[], Result]) -> Result:
    """The first rank does the work, and all get its result or its error."""
    if count() == 1:
        return work()
    result = gathered(_attempted(work) if is_first() else None)[0]
    if isinstance(result, _Failure):
        raise result.error
    return result  # type: ignore[return-value]


def _attempted(work: Callable[[], Any]) -> Any:
    try:
        return work()
    except (UsageError, RunError, Interrupted) as error:
        return _Failure(error)


def _collectively(operation: Callable[..., Any], *arguments: Any) -> None:
    try:
        operation(*arguments)
    except RuntimeError as error:
        # NCCL gives its reason last.
        raise RunError(f"Rank {rank()} lost touch with another, whose own output may say why:\n{error}") from error
