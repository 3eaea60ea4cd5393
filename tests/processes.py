"""The command line in a process of its own."""

import subprocess
import sys
import time
from dataclasses import dataclass

_PATIENCE = 300


@dataclass
class Outcome:
    status: int
    out: str
    err: str


def start(*arguments, **options):
    command = [sys.executable, "-m", "fewshot", *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)


def finish(process):
    out, err = process.communicate(timeout=_PATIENCE)
    return Outcome(process.returncode, out, err)


def wait_for(condition, process):
    deadline = time.monotonic() + _PATIENCE
    while not condition():
        assert process.poll() is None, finish(process)
        assert time.monotonic() < deadline
        time.sleep(0.002)
