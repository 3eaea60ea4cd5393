"""Checks that every method agrees with the CPU and that a run resumes, then times fewshot beside its peers."""

import argparse
import multiprocessing
import os
import queue
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

from check_gpu import checks, commands
from fewshot.config.catalog import Catalog
from fewshot.engine.devices import pick_device
from fewshot.errors import UsageError
from fewshot.runs.provenance import hardware, versions

Check = Callable[[], str]
_TIMED = ("protonet-84px", "maml", "maml-84px")
_ONLY_IN_SCENES = ("rl2", "classic_bandit", "coop", "lora", "translation")  # they take no episodes of characters
_MOST_WORKERS, _SECONDS_A_CHECK = 8, 240


def checks_for(device: str, methods: list[str]) -> dict[str, Check]:
    precisions = ["fp32"] if device == "cpu" else ["fp32", "tf32", "bf16"]  # most CPUs emulate bf16, very slowly
    return {
        "a run resumes": partial(checks.run_resumes, device),
        **{f"a run learns in {each}": partial(checks.run_learns, device, f"precision={each}") for each in precisions},
        "Muon, on growing images": partial(checks.graph_agrees, device, "optimizer.name=muon", "augment.sizes=[16,32]"),
        "SGD, with clipping": partial(checks.graph_agrees, device, "optimizer.name=sgd", "optimizer.clip_norm=1"),
        "a step that cannot be recorded": partial(checks.unrecordable_step_runs, device),
        **({} if device == "cpu" else _on_a_card(device)),
        **{f"method={method}": partial(checks.method_agrees, device, method) for method in methods},
    }


def _on_a_card(device: str) -> dict[str, Check]:
    """The test suite has its own form of these for a CPU."""
    return {
        "two ranks": partial(checks.two_ranks, device),
        "chunks fit the memory": partial(checks.chunks_fit, device),
        **{name: partial(commands.agrees_with_the_cpu, name, device) for name in commands.SCENES},
    }


def outcomes_of(all_checks: dict[str, Check], workers: int) -> dict[str, str]:
    """A CUDA error spoils its process, so each worker takes a new one after a failure."""
    waiting, outcomes = queue.SimpleQueue[str](), dict.fromkeys(all_checks, "FAILED: it was never run")
    for name in all_checks:
        waiting.put(name)

    def work_off() -> None:
        while not waiting.empty():
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process, suppress(queue.Empty):
                pid, has_failed = process.submit(os.getpid).result(), False
                while not has_failed:
                    name = waiting.get_nowait()
                    try:
                        measured = process.submit(checks.quietly, all_checks[name]).result(_SECONDS_A_CHECK)
                        outcomes[name] = f"ok: {measured}"
                    except Exception as error:
                        message = " ".join(str(error).split())[:400]
                        outcomes[name], has_failed = f"FAILED: {type(error).__name__}: {message}", True
                    print(f"{name}: {outcomes[name]}", file=sys.stderr)
                with suppress(ProcessLookupError):  # it may hang, or be dead already
                    os.kill(pid, signal.SIGKILL)

    with ThreadPoolExecutor(workers) as threads:
        for each in [threads.submit(work_off) for _ in range(workers)]:
            each.result()
    return outcomes


def benchmark(device: str, work: str) -> str:
    command = [sys.executable, "-m", "benchmarks", work, "--generated", "--rounds=3", f"--device={device}"]
    try:
        ended = subprocess.run(command, capture_output=True, text=True, timeout=_SECONDS_A_CHECK)
    except subprocess.TimeoutExpired:
        return f"FAILED: it took over {_SECONDS_A_CHECK} s"
    return f"FAILED: {ended.stderr[-400:]}" if ended.returncode else f"ok:\n{ended.stdout}"


def main() -> int:
    parser = argparse.ArgumentParser("scripts/check-gpu", description=__doc__)
    parser.add_argument("--device", default="cuda", help="cpu is a rehearsal, with few methods and one short timing")
    parser.add_argument("--methods", nargs="*", help="by default all")
    parser.add_argument("--timed", nargs="*", help=f"work of scripts/benchmark; by default {' '.join(_TIMED)}")
    parser.add_argument("--out", type=Path, help="by default outputs/check-gpu-TIME.txt")
    asked, started = parser.parse_args(), time.monotonic()
    device = pick_device(asked.device, "fp32")
    classifiers = [name for name in Catalog().files("method") if name not in _ONLY_IN_SCENES]
    methods, timed = (["maml"], ["maml"]) if device.type == "cpu" else (classifiers, _TIMED)
    path = asked.out or Path("outputs", time.strftime("check-gpu-%Y%m%d-%H%M%S.txt"))
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("x", encoding="utf-8") as file:
        workers = min(max(1, len(os.sched_getaffinity(0)) // 2), _MOST_WORKERS)
        outcomes = outcomes_of(checks_for(str(device), methods if asked.methods is None else asked.methods), workers)
        for work in timed if asked.timed is None else asked.timed:
            print(f"Timing {work}", file=sys.stderr)
            outcomes[f"benchmark {work}"] = benchmark(str(device), work)
        failures = sum(outcome.startswith("FAILED") for outcome in outcomes.values())
        summary = f"{len(outcomes) - failures} passed, {failures} failed, in {time.monotonic() - started:.0f} s"
        software = ", ".join(f"{name} {version}" for name, version in versions().items())
        lines = [hardware(device), software, summary, "", *(f"{name}: {text}" for name, text in outcomes.items())]
        file.write("\n".join(lines) + "\n")
    print(f"{hardware(device)}: {summary}. The outcome is in {path}")
    return int(failures > 0)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (UsageError, OSError) as error:
        sys.exit(f"check-gpu: {error}")
