"""Runs named experiments and writes their rows of the tables in docs/results.md. The other rows stay as they are.

A run is kept under outputs/, so the same command resumes it, or only reads it once it is finished.
"""

import argparse
import fnmatch
import pkgutil
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from filelock import FileLock

import fewshot
from fewshot.config.catalog import Catalog
from fewshot.config.compose import compose_job
from fewshot.config.flat import flattened
from fewshot.config.job import plain_values
from fewshot.config.schema import Settings
from fewshot.engine.allocator import reuse_freed_memory
from fewshot.experiment import KEPT_THE_START
from fewshot.methods.finetune.pretrained import Pretraining
from fewshot.protocols.leakage import FROM_A_FIRST_STAGE
from fewshot.report.comparison import Comparison
from fewshot.report.gather import gather
from fewshot.report.pooling import pool_seeds
from fewshot.report.published import Paper, paper_of
from fewshot.terminal import condition_name, percent_with_interval

PAGE = Path(__file__).resolve().parents[1] / "docs" / "results.md"
NOT_RUN, PAPERS_QUERIES = "not yet run", ", with its paper's queries"
Results = Mapping[str, Any]


@dataclass(frozen=True)
class Table:
    prefixes: tuple[str, ...]  # of its experiments' names
    conditions: tuple[str, ...]
    episodes_of_few_queries: int  # for the rows with a paper's queries
    has_gaps: bool = False  # of a second stage to its first

    @property
    def head(self) -> str:
        gaps = [f"Gap, {condition}" for condition in self.conditions if self.has_gaps]
        columns = ("`experiment=`", *self.conditions, *gaps, "Transductive", "Budget", "Training", "Hardware")
        return f"{_line(columns)}\n{'|---' * len(columns)}|\n"


TABLES = (
    Table(("mini_imagenet",), ("5w1s", "5w5s"), 2_000, has_gaps=True),
    Table(("omniglot", "cifar_fs"), ("5w1s", "5w5s", "20w1s", "20w5s"), 10_000),
)


def table_experiments() -> list[str]:
    """The others are compared with one another, by scripts/compare."""
    return [name for name in Catalog().files("experiment") if name.endswith(("_fast", "_paper"))]


def with_rows(page: str, fresh: Mapping[str, Results]) -> str:
    """`fresh` is by experiment, with `PAPERS_QUERIES` after the name for that second row."""
    for table in TABLES:
        before, found, rest = page.partition(table.head)
        if not found:
            raise fewshot.UsageError(f"{PAGE} has no table that begins with:\n{table.head}")
        lines, _, after = rest.partition("\n\n")
        rows = {line.split(" | ")[0][2:].replace("`", ""): line for line in lines.splitlines()}
        names = [name for name in table_experiments() if name.startswith(table.prefixes)]
        rows = {label: line for label, line in rows.items() if label.removesuffix(PAPERS_QUERIES) in names}
        for label in (label for label in (*names, *fresh) if label.startswith(table.prefixes)):
            if label in fresh or label not in rows or NOT_RUN in rows[label]:
                rows[label] = row(table, label, fresh.get(label))
        ordered = sorted(rows, key=lambda label: (NOT_RUN in rows[label], label))
        page = before + table.head + "\n".join(rows[label] for label in ordered) + "\n\n" + after
    return page


def row(table: Table, label: str, results: Results | None) -> str:
    name = label.removesuffix(PAPERS_QUERIES)
    ours, transductive, training, hardware = {}, "", NOT_RUN, ""
    if results:
        if notes := [note for note in results["notes"] if not note.startswith((FROM_A_FIRST_STAGE, KEPT_THE_START))]:
            raise fewshot.UsageError(f"{name} stays out of the table. {' '.join(notes)}")
        ours = {condition_name(each): percent_with_interval(each) for each in results["results"]}
        transductive, hardware = "yes" if results["transductive"] else "no", results["hardware"]
        hardware += ", bf16" * (results["precision"] == "bf16")
        training = f"{results['train_seconds'] / 60:.1f} min" + "; step 0 is kept" * (
            KEPT_THE_START in results["notes"]
        )
        if "pretrain_seconds" in results:
            training += f", after {results['pretrain_seconds'] / 60:.1f} of pretraining"
    paper = _paper(name)
    mark = "" if paper.is_same_model and not _settings(name).pretrain else "†"
    published = {key: f"({figure}{mark})" for key, figure in paper.figures.items()}
    cells = [f"{ours.get(key, '')} {published.get(key, '')}".strip() for key in table.conditions]
    if table.has_gaps:
        cells += [(results or {}).get("gaps", {}).get(key, "") for key in table.conditions]
    return _line([label.replace(name, f"`{name}`"), *cells, transductive, _budget(name), training, hardware])


def with_gaps(results: Results, of_control: Results) -> Results:
    """Paired, and each with an interval for that pair alone."""
    if (episodes := results["results"][0]["episodes"]) != of_control["results"][0]["episodes"]:
        of_control = fewshot.evaluate(f"run={of_control['run_dir']}", f"eval.episodes={episodes}")
    [own], [control] = (pool_seeds(gather([Path(each["run_dir"])])[0]) for each in (results, of_control))
    gaps = {
        condition_name(key._asdict()): Comparison({control: first, own: own.estimates[key]}).gap(own, control)
        for key, first in control.estimates.items()
        if key in own.estimates
    }
    return {**results, "gaps": {key: str(gap) for key, gap in gaps.items() if gap}}


def with_papers_queries(name: str, results: Results) -> Results | None:
    """The same run, tested with as few queries as its paper has. A transductive method gains by that."""
    queries = _paper(name).queries
    episodes = _table_of(name).episodes_of_few_queries
    rows = [each for each in results["results"] if queries.get(condition_name(each), each["query"]) != each["query"]]
    tests = (
        fewshot.evaluate(
            *(f"run={results['run_dir']}", f"eval.ways=[{each['way']}]", f"eval.shots=[{each['shot']}]"),
            *(f"eval.query={queries[condition_name(each)]}", f"eval.episodes={episodes}"),
        )
        for each in rows
    )
    return {**results, "results": [test["results"][0] for test in tests]} if rows else None


def _table_of(name: str) -> Table:
    return next(table for table in TABLES if name.startswith(table.prefixes))


@cache
def _settings(name: str) -> Settings:
    return compose_job([f"experiment={name}"], Catalog()).settings


def _paper(name: str) -> Paper:
    return paper_of(flattened(plain_values(_settings(name))) | vars(_settings(name).choices))


def _budget(name: str) -> str:
    train, method = _settings(name).train, _settings(name).method["_target_"]
    if not train.steps:
        return "none"
    if issubclass(pkgutil.resolve_name(method), Pretraining):
        return f"{train.steps * train.batch_size:,} images"
    return f"{train.steps * train.tasks_per_step:,} tasks"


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
        fresh: dict[str, Results] = {name: fewshot.train(f"experiment={name}", f"precision={asked.precision}")}
        results = fresh[name]
        if first := _settings(name).pretrain:
            control = (f"experiment={first}", f"backbone={results['backbone']}", f"precision={asked.precision}")
            fresh[name] = with_gaps(results, fewshot.train(*control))
        if fewer := with_papers_queries(name, results):
            fresh[name + PAPERS_QUERIES] = fewer
        with FileLock(Path("outputs", ".results.lock")):  # several of these may run side by side
            page = with_rows(PAGE.read_text(encoding="utf-8"), fresh)
            PAGE.write_text(page, encoding="utf-8")
        print(*(row(_table_of(name), label, own) for label, own in fresh.items()), sep="\n", flush=True)


if __name__ == "__main__":
    try:
        main()
    except (fewshot.UsageError, fewshot.RunError, KeyboardInterrupt) as error:
        sys.exit(f"reproduce: {error}")
