"""Runs named experiments and writes their rows of the tables in docs/results.md. The other rows stay as they are.

A run is kept under outputs/, so the same command resumes it, or only reads it once it is finished.
"""

import argparse
import fnmatch
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from filelock import FileLock

import fewshot
from fewshot.commands.train import train
from fewshot.config.catalog import Catalog
from fewshot.config.compose import compose_job
from fewshot.config.first_stage import first_stage_of
from fewshot.config.schema import Settings
from fewshot.engine.allocator import reuse_freed_memory
from fewshot.report.comparison import Gap
from fewshot.report.gather import gather
from fewshot.report.pooling import pool_seeds
from fewshot.report.published import figures_for, paper_recipe
from fewshot.terminal import condition_name, recipe_label, with_interval

PAGE = Path(__file__).resolve().parents[1] / "docs" / "results.md"
_USUAL_HARDWARE = "AMD EPYC, 1 thread"  # the page says so once
Results = Mapping[str, Any]


@dataclass(frozen=True)
class Table:
    prefixes: tuple[str, ...]  # of its experiments' names
    conditions: tuple[str, ...]
    precision: str = "fp32"  # likewise

    @property
    def head(self) -> str:
        columns = ("`experiment=`", "Recipe", *self.conditions, "Minutes")
        return f"{_line(columns)}\n{'|---' * len(columns)}|\n"


TABLES = (
    Table(("mini_imagenet",), ("5w1s", "5w5s"), "bf16"),
    Table(("omniglot", "cifar_fs"), ("5w1s", "5w5s", "20w1s", "20w5s")),
)


def table_experiments() -> list[str]:
    """The others are compared with one another, by scripts/compare."""
    return [name for name in Catalog().files("experiment") if name.endswith(("_fast", "_paper"))]


def with_rows(page: str, fresh: Mapping[str, Results]) -> str:
    """`fresh` is by experiment."""
    for table in TABLES:
        before, found, rest = page.partition(table.head)
        if not found:
            raise fewshot.UsageError(f"{PAGE} has no table that begins with:\n{table.head}")
        lines, _, after = rest.partition("\n\n")
        rows = {line.split(" | ")[0][2:].replace("`", ""): line for line in lines.splitlines()}
        rows |= {name: row(table, name, results) for name, results in fresh.items() if name.startswith(table.prefixes)}
        ordered = sorted(rows.keys() & table_experiments(), key=lambda name: (not name.endswith("_paper"), name))
        page = before + table.head + "\n".join(rows[name] for name in ordered) + "\n\n" + after
    return page


def row(table: Table, name: str, results: Results) -> str:
    if set(results["flags"]) - {"first_stage", "untrained"}:
        raise fewshot.UsageError(f"{name} stays out of the table. {' '.join(results['notes'])}")
    recipe = recipe_label(vars(_settings(name).recipe), results["flags"])
    ours = {condition_name(each): with_interval(each, results) for each in results["results"]}
    gaps = {key: f"({gap})" for key, gap in results.get("gaps", {}).items()}
    published = {key: f"[{figure}]" for key, figure in _published(name).items() if recipe == "paper"}
    cells = [" ".join(own[key] for own in (ours, gaps, published) if key in own) for key in table.conditions]
    minutes = " + ".join(f"{results[key] / 60:.1f}" for key in ("pretrain_seconds", "train_seconds") if key in results)
    unusual = [
        each for each in (results["hardware"], results["precision"]) if each not in (_USUAL_HARDWARE, table.precision)
    ]
    return _line(
        [f"`{name}`", recipe + ", transductive" * results["transductive"], *cells, ", ".join([minutes, *unusual])]
    )


def with_gaps(results: Results, of_control: Results) -> Results:
    """Paired, and each with an interval for that pair alone."""
    if (episodes := results["results"][0]["episodes"]) != of_control["results"][0]["episodes"]:
        of_control = fewshot.evaluate(f"run={of_control['run_dir']}", f"eval.episodes={episodes}")
    [own], [control] = (pool_seeds(gather([Path(each["run_dir"])])[0]) for each in (results, of_control))
    gaps = {
        condition_name(key._asdict()): Gap.between(own.estimates[key], first)
        for key, first in control.estimates.items()
        if key in own.estimates and own.estimates[key].episodes_id == first.episodes_id
    }
    return {**results, "gaps": {key: str(gap) for key, gap in gaps.items()}}


def _table_of(name: str) -> Table:
    return next(table for table in TABLES if name.startswith(table.prefixes))


@cache
def _settings(name: str) -> Settings:
    return compose_job([f"experiment={name}"], Catalog()).settings


def _published(name: str) -> dict[str, float]:
    names, episode = _settings(name).choices, _settings(name).episode
    recipe = paper_recipe(names.method, names.dataset, names.backbone)
    return figures_for(recipe, f"{episode.way}w{episode.shot}s") if recipe else {}


def _line(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser("scripts/reproduce", description=__doc__)
    parser.add_argument(
        "experiments", nargs="+", help="names from `fewshot list`, or patterns such as 'omniglot_*_fast'"
    )
    parser.add_argument("--precision", choices=("fp32", "bf16"), default="fp32", help="bf16 needs hardware for it")
    asked, names = parser.parse_args(), list[str]()
    for pattern in asked.experiments:
        names += fnmatch.filter(table_experiments(), pattern) or parser.error(
            f"no experiment of the table matches {pattern}"
        )
    reuse_freed_memory()  # as the command line does, whose times the table gives
    for name in dict.fromkeys(names):
        results: Results = fewshot.train(f"experiment={name}", f"precision={asked.precision}")
        if first := first_stage_of(compose_job([f"experiment={name}", f"precision={asked.precision}"], Catalog())):
            results = with_gaps(results, train(first))
        with FileLock(Path("outputs", ".results.lock")):  # several of these may run side by side
            page = with_rows(PAGE.read_text(encoding="utf-8"), {name: results})
            PAGE.write_text(page, encoding="utf-8")
        print(row(_table_of(name), name, results), flush=True)


if __name__ == "__main__":
    try:
        main()
    except (fewshot.UsageError, fewshot.RunError, KeyboardInterrupt) as error:
        sys.exit(f"reproduce: {error}")
