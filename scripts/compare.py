"""Runs named experiments, and prints a Markdown table with each one's paired gap to the first.

A row is an experiment. In quotes it may have keys of its own, and after `then` keys with which its run is tested:
'mini_imagenet_imaginary_fast then method.samples=0'. Among values such as 0.1|1|10, validation chooses.

A run is kept under outputs/, so the same command resumes it, or only reads it once it is finished.
"""

import argparse
import sys
from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import Path

import fewshot
from fewshot.config.catalog import Catalog
from fewshot.config.compose import compose_job
from fewshot.engine.allocator import reuse_freed_memory
from fewshot.report.comparison import Comparison
from fewshot.report.gather import gather
from fewshot.report.pooling import Configuration, pool_seeds
from fewshot.runs.results import validation_figure


def table(folders: Mapping[str, Sequence[Path]]) -> str:
    """`folders` has each experiment's runs, one a seed. A gap's interval holds for that pair alone."""
    rows = {name: _one_configuration(name, own) for name, own in folders.items()}
    baseline = next(iter(rows.values()))
    lines = [["Row", *map(str, baseline.estimates)], ["---"] * (1 + len(baseline.estimates))]
    for name, row in rows.items():
        lines.append([f"`{name}`".replace("|", "\\|")])
        for condition, first in baseline.estimates.items():
            cell = ""
            if estimate := row.estimates.get(condition):
                cell = str(estimate)
                cell += "" if estimate.seed_sd is None else f", sd {estimate.metric.shown(estimate.seed_sd)}"
                if row is not baseline:
                    cell += f" ({Comparison({baseline: first, row: estimate}).gap(row, baseline) or 'not paired'})"
            lines[-1].append(cell)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _one_configuration(name: str, folders: Sequence[Path]) -> Configuration:
    runs, skipped = gather(folders)
    if skipped or len(configurations := pool_seeds(runs)) != 1:
        raise fewshot.UsageError(f"The runs of {name} are unreadable, or differ in more than their seed.")
    return configurations[0]


def _run_of(row: str, shared: Sequence[str]) -> Path:
    to_train, _, to_test = row.partition(" then ")
    words = [*shared, *(word if "=" in word else f"experiment={word}" for word in to_train.split())]
    folder = fewshot.train(*words)["run_dir"]
    if not to_test:
        return Path(folder)
    on_validation = "eval.split=val", f"eval.episodes={compose_job(words, Catalog()).settings.train.val_episodes}"

    def validated(options: Sequence[str]) -> float:
        figure = validation_figure(fewshot.evaluate(f"run={folder}", *options, *on_validation))
        assert figure
        return figure.merit

    keys = [word.partition("=") for word in to_test.split()]
    best, *others = product(*([f"{key}={value}" for value in values.split("|")] for key, _, values in keys))
    if others:
        best = max([best, *others], key=validated)
        print(f"{to_train}: validation chose {' '.join(best)}", flush=True)
    return Path(fewshot.evaluate(f"run={folder}", *best)["run_dir"])


def main() -> None:
    parser = argparse.ArgumentParser("scripts/compare", description=__doc__)
    parser.add_argument("words", nargs="+", help="rows, the baseline first; and key=value words for all of them")
    parser.add_argument("--seeds", type=int, default=1, help="how many, from 0")
    arguments = parser.parse_args()
    shared = [word for word in arguments.words if "=" in word and " " not in word]
    rows = [word for word in arguments.words if word not in shared]
    folders = {row: [_run_of(row, [f"seed={seed}", *shared]) for seed in range(arguments.seeds)] for row in rows}
    if not folders or arguments.seeds < 1:
        parser.error("name an experiment, and at least one seed")
    print(table(folders))


if __name__ == "__main__":
    reuse_freed_memory()
    try:
        main()
    except (fewshot.UsageError, fewshot.RunError, KeyboardInterrupt) as error:
        sys.exit(f"compare: {error}")
