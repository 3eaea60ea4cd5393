"""A progress bar on a terminal, and plain lines elsewhere."""

import multiprocessing
import sys
import time

from tqdm import tqdm

from fewshot import ranks
from fewshot.logs import log

_SECONDS_BETWEEN_LINES = 20


class Progress:
    def __init__(self, label: str, unit: str, total: int, done: int = 0) -> None:
        self._label, self._unit, self._total, self._first = label, unit, total, done
        self._figures: dict[str, str] = {}
        self._is_warming_up = True
        self._started = self._last_line = time.monotonic()
        # Parallel jobs share the terminal, where their bars would overwrite each other.
        has_terminal = sys.stderr.isatty() and ranks.is_first() and not multiprocessing.parent_process()
        self._bar = tqdm(desc=label, unit=unit, total=total, initial=done, leave=False, disable=not has_terminal)

    def __enter__(self) -> "Progress":
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.close()

    def show(self, **figures: str) -> None:
        self._figures |= figures
        self._bar.set_postfix(self._figures, refresh=False)

    def reach(self, done: int) -> None:
        if self._is_warming_up:  # the first step may compile, which says nothing of the time left
            self._is_warming_up, self._first = False, done
            self._started = self._last_line = time.monotonic()
        self._bar.update(done - self._bar.n)
        if self._bar.disable and time.monotonic() - self._last_line > _SECONDS_BETWEEN_LINES:
            self.write_line(done)

    def write_line(self, done: int) -> None:
        self._last_line = time.monotonic()
        seconds_each = (self._last_line - self._started) / max(done - self._first, 1)
        left = tqdm.format_interval(seconds_each * (self._total - done))
        figures = "".join(f"  {name} {value}" for name, value in self._figures.items())
        log.info("%s  %s %d/%d%s  %s left", self._label, self._unit, done, self._total, figures, left)
