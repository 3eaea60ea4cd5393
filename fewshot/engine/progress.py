"""A progress bar on a terminal, and plain lines elsewhere."""

import multiprocessing
import sys
import time
from collections.abc import Callable

from tqdm import tqdm

from fewshot import ranks
from fewshot.logs import log

_SECONDS_BETWEEN_LINES = 20
_BAR = "{l_bar}{bar}| {n_fmt}/{total_fmt} [{elapsed}, {rate_fmt}{postfix}]"  # without tqdm's own guess of the time left


class Progress:
    def __init__(
        self, label: str, unit: str, total: int, done: int = 0, work_before: Callable[[int], float] = float
    ) -> None:
        """`work_before` a unit, on any scale, corrects the time left where units differ in cost."""
        self._work_before = work_before
        self._label, self._unit, self._total, self._first = label, unit, total, done
        self._figures: dict[str, str] = {}
        self._is_warming_up = True
        self._started = self._last_line = time.monotonic()
        # Parallel jobs share the terminal, where their bars would overwrite each other.
        has_terminal = sys.stderr.isatty() and ranks.is_first() and not multiprocessing.parent_process()
        self._bar = tqdm(
            desc=label, unit=unit, total=total, initial=done, leave=False, disable=not has_terminal, bar_format=_BAR
        )

    def __enter__(self) -> "Progress":
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.close()

    def show(self, **figures: str) -> None:
        self._figures |= figures

    def reach(self, done: int) -> None:
        if self._is_warming_up:  # the first step may compile, which says nothing of the time left
            self._is_warming_up, self._first = False, done
            self._started = self._last_line = time.monotonic()
        if not self._bar.disable:
            self._bar.set_postfix_str(self._status(done).strip(), refresh=False)
            self._bar.update(done - self._bar.n)
        elif time.monotonic() - self._last_line > _SECONDS_BETWEEN_LINES:
            self.write_line(done)

    def write_line(self, done: int) -> None:
        self._last_line = time.monotonic()
        log.info("%s  %s %d/%d%s", self._label, self._unit, done, self._total, self._status(done))

    def seconds_left(self, done: int, timed_for: float = 0) -> float | None:
        """None until a unit has been timed, and `timed_for` seconds have passed."""
        first, now, last = map(self._work_before, (self._first, done, self._total))
        if self._is_warming_up or now == first or (elapsed := time.monotonic() - self._started) < timed_for:
            return None
        return elapsed * (last - now) / (now - first)

    def _status(self, done: int) -> str:
        figures = "".join(f"  {name} {value}" for name, value in self._figures.items())
        seconds = self.seconds_left(done)
        return figures if seconds is None else f"{figures}  {tqdm.format_interval(seconds)} left"
