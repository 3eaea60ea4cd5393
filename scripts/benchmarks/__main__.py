"""Times fewshot beside its peers on the same work, interleaved, and checks that both compute the same. Linux only."""

import argparse
import sys
from contextlib import ExitStack
from statistics import median

import torch

from benchmarks import ours
from benchmarks.cases import CASES, MAML, PROTONET_TESTING
from benchmarks.side import Side, matrix_product
from fewshot.engine.devices import pick_device
from fewshot.errors import RunError, UsageError
from fewshot.runs.provenance import hardware
from fewshot.terminal import aligned

_SECONDS_A_TURN = 1.0
_MATRIX_SIZE = {"cpu": 2048, "cuda": 8192}
_HEADER = [
    "work",
    "peer",
    "its allocator",
    "ours ms",
    "peer ms",
    "ratio (range)",
    "ours MB",
    "peer MB",
    "of matmul rate",
]
_HEADER += ["difference"]


def compare(name: str, device: torch.device, rounds: int, products: Side, generated: bool) -> list[list[str]]:
    case = CASES[name]
    overrides = [*case.words(generated), f"device={device}", f"train.cuda_graph={device.type == 'cuda'}"]
    difference = case.difference([*overrides, *case.when_checked.split()])
    if not difference <= case.tolerance:
        raise RunError(f"In {name} the two sides differ by {difference:.1e}, so they do not do the same work.")
    # On a CPU much of a lead can be the allocator's, so each peer runs as published, and with our settings of it.
    peers = [(peer, keeps) for peer in case.peers for keeps in ([False, True] if device.type == "cpu" else [True])]
    with ExitStack() as running:
        mine = running.enter_context(Side(case.ours, overrides))
        others = [running.enter_context(Side(case.peers[peer], overrides, keeps_memory=keeps)) for peer, keeps in peers]
        for side in (mine, *others):
            side.wait()
        turns = [[side.seconds(_SECONDS_A_TURN) for side in (products, mine, *others)] for _ in range(rounds)]
        memory = [f"{side.peak_megabytes():.0f}" for side in (mine, *others)]
        # A peer's training step has the operations that the work needs. In testing it repeats some that we do once.
        needed = (others[-1] if case.ours in (ours.training_step, ours.embedding) else mine).operations()
    share = median(needed / turn[1] / (2 * _MATRIX_SIZE[device.type] ** 3 / turn[0]) for turn in turns)
    rows = []
    for place, (peer, keeps) in enumerate(peers, start=1):
        ratios = [turn[place + 1] / turn[1] for turn in turns]
        times = [_milliseconds(median(turn[side] for turn in turns)) for side in (1, place + 1)]
        ratio = f"{median(ratios):.2f} ({min(ratios):.2f}-{max(ratios):.2f})"
        figures = *times, ratio, memory[0], memory[place], f"{share:.0%}", f"{difference:.0e}"
        rows.append([name, peer, "ours" if keeps else "as published", *figures])
    return rows


def _milliseconds(seconds: float) -> str:
    return f"{1000 * seconds:.{2 if seconds < 0.01 else 0}f}"


def memory_growth(device: torch.device) -> list[list[str]]:
    rows = [["work", "peak MB"]]
    for label, make, overrides, key, values in (
        ("protonet-test", ours.testing, PROTONET_TESTING, "eval.episodes", (1_000, 100_000)),
        ("maml", ours.training_step, f"{MAML} train.tasks_per_chunk=32", "train.tasks_per_step", (32, 512)),
    ):
        for value in values:
            with Side(make, [*overrides.split(), f"{key}={value}", f"device={device}"]) as side:
                side.seconds(0)
                rows.append([f"{label} {key}={value}", f"{side.peak_megabytes():.0f}"])
    return rows


def main() -> None:
    parser = argparse.ArgumentParser("scripts/benchmark", description=__doc__)
    known = [*CASES, "memory"]
    parser.add_argument("work", nargs="*", default=known, help=f"any of {', '.join(known)}; by default all")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--rounds", type=int, default=5, help="turns of each side; ratios are taken within a round")
    parser.add_argument("--generated", action="store_true", help="time generated images, which need no download")
    asked = parser.parse_args()
    if unknown := [name for name in asked.work if name not in known]:
        parser.error(f"there is no work '{unknown[0]}'")
    if asked.rounds < 1:
        parser.error("--rounds must be at least 1")

    device = pick_device(asked.device, "fp32")
    rows = [_HEADER]
    with Side(matrix_product, _MATRIX_SIZE[device.type], device) as products:
        rate = 2 * _MATRIX_SIZE[device.type] ** 3 / products.seconds(_SECONDS_A_TURN)
        print(f"{hardware(device)}, torch {torch.__version__}, matrix products at {rate / 1e9:.0f} GFLOP/s")
        for name in (name for name in asked.work if name in CASES):
            print(f"Timing {name}", file=sys.stderr)
            fresh = compare(name, device, asked.rounds, products, asked.generated)
            print(aligned(fresh), file=sys.stderr)  # the whole takes long, and may be stopped
            rows += fresh
    if rows[1:]:
        print(aligned(rows))
    if "memory" in asked.work:
        print(aligned(memory_growth(device)))


if __name__ == "__main__":
    try:
        main()
    except (UsageError, RunError) as error:
        sys.exit(f"benchmark: {error}")
