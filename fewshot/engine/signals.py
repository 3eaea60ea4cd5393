"""Signals to stop, put off until the work is at a point where it can be saved."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from fewshot import ranks
from fewshot.errors import Interrupted, RunError

# The warning of a time limit or of pre-emption, as submitit and the sbatch example ask Slurm for it. Windows has none.
_WARNING = getattr(signal, "SIGUSR2", None)
_received: list[int] = []


@contextmanager
def deferred_signals() -> Iterator[None]:
    """Within the block a signal is only noted, for `stop_if_asked`. A second Ctrl-C stops at once."""

    def note(number: int, _frame: object) -> None:
        if number == signal.SIGINT and number in _received:
            raise KeyboardInterrupt
        _received.append(number)

    # Python lets only the main thread handle signals.
    in_main_thread = threading.current_thread() is threading.main_thread()
    numbers = filter(None, (signal.SIGINT, signal.SIGTERM, _WARNING) if in_main_thread else ())
    previous: dict[Any, Any] = {number: signal.signal(number, note) for number in numbers}
    try:
        yield
        ranks.on_all(stop_if_asked)
    except Interrupted as stop:
        if _WARNING in (*_received, stop.signal_number) and callable(previous.get(_WARNING)):
            _pass_on(previous[_WARNING])
        raise
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
        _received.clear()


def _pass_on(handler: Any) -> None:
    """submitit's handler requeues the job from the first rank, and exits. All is saved by now."""
    handler(_WARNING, None)
    # If another rank left first, Slurm might end the job before it is requeued.
    with suppress(RunError):
        ranks.gathered(None)


def stop_if_asked() -> None:
    if _received:
        raise Interrupted(_received[0])
