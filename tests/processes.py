"""The command line in a process of its own."""

import multiprocessing
import os
import runpy
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

_PATIENCE = 300
_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(["torch", "torchvision", "hydra"])


@dataclass
class Outcome:
    status: int
    out: str
    err: str


def start(*arguments, **options):
    command = [sys.executable, "-m", "fewshot", *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)


class Forked:
    """As `start`, from a process that has imported torch already, which is most of a short run's time.

    It skips the interpreter's own start and shutdown, so each group of tests keeps one that uses `start`.
    """

    def __init__(self, *arguments, env=None):
        readers, writers = zip(*(_FORKS.Pipe(duplex=False) for _ in range(2)), strict=True)
        job = list(map(str, arguments)), dict(env or os.environ), writers
        self._process = _FORKS.Process(target=_as_main, args=job, daemon=True)
        self._process.start()
        for writer in writers:
            writer.close()
        self.pid, self._texts = self._process.pid, ThreadPoolExecutor(2).map(_all_of, readers)

    def poll(self):
        return self._process.exitcode

    returncode = property(poll)

    def send_signal(self, number):
        os.kill(self.pid, number)

    def communicate(self, timeout):
        self._process.join(timeout)
        assert self.returncode is not None
        return tuple(self._texts)


def _as_main(arguments, environment, outputs):
    os.environ.clear()
    os.environ.update(environment)
    for descriptor, output in enumerate(outputs, 1):
        os.dup2(output.fileno(), descriptor)
    # The inherited streams remember being files, and would seek.
    sys.stdout, sys.stderr = (os.fdopen(descriptor, "w", buffering=1, closefd=False) for descriptor in (1, 2))
    sys.argv[1:] = arguments
    runpy.run_module("fewshot", run_name="__main__")


def _all_of(reader):
    with reader, open(reader.fileno(), closefd=False) as file:
        return file.read()


def finish(process):
    out, err = process.communicate(timeout=_PATIENCE)
    return Outcome(process.returncode, out, err)


def wait_for(condition, process):
    deadline = time.monotonic() + _PATIENCE
    while not condition():
        assert process.poll() is None, finish(process)
        assert time.monotonic() < deadline
        time.sleep(0.002)
