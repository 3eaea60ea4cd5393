"""The failures that end a command with a message instead of a traceback."""

import difflib
import errno
import re
import signal
from collections.abc import Iterable, Sequence

# What a terminal obeys: control characters, and those that reverse the direction of writing.
_OBEYED = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_NO_MEMORY = re.compile(
    r"out of memory|can't allocate memory|not enough memory|bad_alloc|ALLOC_FAILED|can't start new thread"
)


class UsageError(Exception):
    """A mistake in the command, the config or the data. The message names the cause and the hint."""


class RunInUse(UsageError):
    """Another process holds the run's folder."""


class RunError(Exception):
    """A run that began properly and cannot go on."""


class Interrupted(KeyboardInterrupt):
    """A signal asked us to stop. Not an `Exception`, so a sweep stops too and does not start its next job."""

    def __init__(self, signal_number: int) -> None:
        super().__init__(signal_number)  # its only argument, so that it can be sent to another process
        self.signal_number = signal_number

    def __str__(self) -> str:
        return f"stopped by {signal.Signals(self.signal_number).name}"


def is_out_of_memory(error: BaseException) -> bool:
    """On a CPU, torch says so only in the text of a plain RuntimeError."""
    if isinstance(error, RuntimeError):
        return bool(_NO_MEMORY.search(str(error)))
    return isinstance(error, MemoryError) or (isinstance(error, OSError) and error.errno == errno.ENOMEM)


def harmless(text: str) -> str:
    """For a terminal, as users chose the names in it. Its lines stay lines."""
    return _OBEYED.sub(lambda found: ascii(found[0])[1:-1], text)


def did_you_mean(word: str, known: Iterable[str], prefix: str = "") -> str:
    """A sentence to append to a message, or nothing where no known word is close."""
    close = difflib.get_close_matches(word.lower(), list(known), n=1)
    return f" Did you mean '{prefix}{close[0]}'?" if close else ""


def first_few(items: Sequence[str], limit: int = 5, separator: str = ", ") -> str:
    more = f" and {len(items) - limit} more" if len(items) > limit else ""
    return separator.join(items[:limit]) + more
