"""One side of a comparison, in a process of its own, with its own peak memory and allocator settings."""

import multiprocessing
import re
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch.utils.flop_counter import FlopCounterMode

from fewshot.engine.allocator import reuse_freed_memory
from fewshot.engine.arithmetic import arithmetic


@dataclass(frozen=True)
class Work:
    run: Callable[[], object]
    share: float = 1.0  # of the whole that `run` does: a peer's episodes all cost the same, so a sample will do


def matrix_product(size: int, device: torch.device) -> Work:
    matrix = torch.randn(size, size, device=device)
    return Work(arithmetic()(lambda: matrix @ matrix))


class Side:
    def __init__(self, make: Callable[..., Work], *arguments: Any, keeps_memory: bool = True) -> None:
        """With `keeps_memory`, it has the allocator settings of our command line."""
        self._process = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        self._started = self._process.submit(_warm_up, keeps_memory, make, *arguments)

    def wait(self) -> None:
        self._started.result()

    def __enter__(self) -> "Side":
        return self

    def __exit__(self, *_: object) -> None:
        self._process.shutdown()

    def seconds(self, at_least: float) -> float:
        """The time of the whole work, from as many runs as fill `at_least` seconds."""
        self.wait()
        return self._process.submit(_seconds, at_least).result()

    def operations(self) -> float:
        """The floating-point operations of the work's products and convolutions."""
        return self._process.submit(_operations).result()

    def peak_megabytes(self) -> float:
        return self._process.submit(_peak_megabytes).result()


_work: Work


def _warm_up(keeps_memory: bool, make: Callable[..., Work], *arguments: Any) -> None:
    global _work
    if keeps_memory:
        reuse_freed_memory()
    _work = make(*arguments)
    for _ in range(3 if torch.cuda.is_initialized() else 1):  # the second step records the CUDA graph
        _seconds(0)


def _seconds(at_least: float) -> float:
    started, runs = time.perf_counter(), 0
    while runs == 0 or time.perf_counter() - started < at_least:
        _work.run()
        runs += 1
        if runs % 20 == 0 and torch.cuda.is_initialized():  # or the host would queue up minutes of work
            torch.cuda.synchronize()
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return (time.perf_counter() - started) / runs / _work.share


def _operations() -> float:
    with FlopCounterMode(display=False) as counter:
        _work.run()
    return counter.get_total_flops() / _work.share


def _peak_megabytes() -> float:
    if torch.cuda.is_initialized():
        return torch.cuda.max_memory_allocated() / 1e6
    # Not ru_maxrss, which a new process inherits from its parent.
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) * 1024 / 1e6
