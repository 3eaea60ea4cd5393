"""What a sweep does around one of Hydra's launchers. This plain form suits jobs that run one after the other."""

import signal
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, ClassVar, NoReturn

from omegaconf import DictConfig

from fewshot.errors import Interrupted
from fewshot.sweeps.outcomes import Outcome
from fewshot.sweeps.worker import Worker
from fewshot.terminal import say

STOP_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGUSR2") if hasattr(signal, name)]


@dataclass(frozen=True)
class Launching:
    worker: Worker

    # Whether a start is dear enough that the sweep should first look for the job's finished run.
    is_queued: ClassVar[bool] = False

    def task(self, config: DictConfig) -> None:
        """What Hydra calls for each job. It may be sent to another process, with all of `self`."""
        self.worker.attempt(config)

    def launch_in_order(self, launcher: Any, jobs: Sequence[Outcome]) -> None:
        """No job starts before the one that trains its first stage has ended."""
        for wave in filter(None, waves_of(jobs)):
            self.launch(launcher, wave)

    def launch(self, launcher: Any, jobs: Sequence[Outcome]) -> Any:
        return launcher.launch([[*job.overrides, f"hydra.job.name={job.name}"] for job in jobs], initial_job_idx=0)


def waves_of(jobs: Sequence[Outcome]) -> tuple[list[Outcome], list[Outcome]]:
    """Those that can start now, and those that need a first stage from among them."""
    names = {job.name for job in jobs}
    return [job for job in jobs if job.after not in names], [job for job in jobs if job.after in names]


def tell(job: Outcome) -> None:
    say(f"[{job.name}] {job.headline}", sys.stderr)


@contextmanager
def handling(numbers: Iterable[int], handler: Callable[[int], None]) -> Iterator[None]:
    previous = {number: signal.signal(number, lambda received, _: handler(received)) for number in numbers}
    try:
        yield
    finally:
        for number, earlier in previous.items():
            signal.signal(number, earlier)


def interrupt(number: int) -> NoReturn:
    raise Interrupted(number)
