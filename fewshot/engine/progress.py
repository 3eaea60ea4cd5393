"""A progress bar on a terminal, and plain lines elsewhere."""

import sys
import time

from tqdm import tqdm

from fewshot.logs import log

_SECONDS_BETWEEN_LINES = 20


class Progress:
    def __init__(self, label: str, unit: str, total: int, done: int = 0) -> None:
        self._label, self._unit, self._total, self._first = label, unit, total, done
        self._figures: dict[str, str] = {}
        self._started = self._last_line = time.monotonic()
        self._bar = tqdm(desc=label, unit=unit, total=total, initial=done, leave=False, disable=not sys.stderr.isatty())

    def __enter__(self) -> "Progress":
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.close()

    def show(self, **figures: str) -> None:
        self._figures |= figures
        self._bar.set_postfix(self._figures, refresh=False)

    def reach(self, done: int) -> None:
        self._bar.update(done - self._bar.n)
        if self._bar.disable and time.monotonic() - self._last_line > _SECONDS_BETWEEN_LINES:
            self.write_line(done)

    def write_line(self, done: int) -> None:
        self._last_line = time.monotonic()
        seconds_each = (self._last_line - self._started) / max(done - self._first, 1)
        left = tqdm.format_interval(seconds_each * (self._total - done))
        figures = "".join(f"  {name} {value}" for name, value in self._figures.items())
        log.info("%s  %s %d/%d%s  %s left", self._label, self._unit, done, self._total, figures, left)
