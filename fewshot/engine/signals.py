"""Ctrl-C and SIGTERM, put off until the work is at a point where it can be saved."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from fewshot.errors import Interrupted

_received: list[int] = []


@contextmanager
def deferred_signals() -> Iterator[None]:
    """Within the block a signal is only noted, for `stop_if_asked`. A second Ctrl-C stops at once."""

    def note(number: int, _frame: object) -> None:
        if number == signal.SIGINT and number in _received:
            raise KeyboardInterrupt
        _received.append(number)

    # Python lets only the main thread handle signals.
    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    previous = {number: signal.signal(number, note) for number in numbers}
    try:
        yield
        stop_if_asked()
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
        _received.clear()


def stop_if_asked() -> None:
    if _received:
        raise Interrupted(_received[0])
