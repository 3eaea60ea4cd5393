"""The lines of a text file, one at a time."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from fewshot.errors import UsageError

_LONGEST_LINE = 2**20


def without_waiting(path: str, flags: int) -> int:
    """An `opener` for which a pipe that nobody writes to is empty. A plain `open` would wait for ever."""
    if os.name != "posix":  # Windows has neither the flag nor such pipes
        return os.open(path, flags)
    descriptor = os.open(path, flags | os.O_NONBLOCK)
    os.set_blocking(descriptor, True)
    return descriptor


def numbered_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Without the blank ones."""
    try:
        with open(path, encoding="utf-8-sig", opener=without_waiting) as stream:
            for number, line in enumerate(iter(partial(stream.readline, _LONGEST_LINE), ""), start=1):
                if len(line) == _LONGEST_LINE:
                    raise UsageError(f"{path}, line {number} has over a million characters. Break it into lines.")
                if line.strip():
                    yield number, line.strip()
    except UnicodeDecodeError as error:
        raise UsageError(f"{path} is not UTF-8 text. Save it as UTF-8 text, and unpacked.") from error
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from error
