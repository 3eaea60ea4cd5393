"""Finds the runs below a folder and reads them. One that cannot be used is listed with the reason."""

import math
import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, groupby, repeat
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fewshot.config.flat import flattened
from fewshot.config.job import plain_values
from fewshot.config.options import MOST_FOLDER_LEVELS
from fewshot.errors import UsageError
from fewshot.hashing import fingerprint
from fewshot.metrics import Metric, in_a_heading, metrics_of
from fewshot.notes import UNRANKED
from fewshot.runs import layout
from fewshot.runs.csv_files import Point, read_fit, read_points, read_values
from fewshot.runs.lineage import Lineage
from fewshot.runs.results import ProtocolRecord
from fewshot.runs.run import Run
from fewshot.runs.stored_config import read_config
from fewshot.terminal import condition_name, task_name, unusual_sampler

Curve = dict[int, float]  # by step
SAMPLE_COLUMNS = ("task", "input", "output", "reference")


class Condition(NamedTuple):
    """What a row of a run's results was tested on. It is a column in the report."""

    split: str
    way: int
    shot: int
    query: int
    task: str  # of a benchmark with fixed tasks, or a test without episodes
    sampler: str  # unless the episodes are balanced
    metric: Metric

    def __str__(self) -> str:
        if self.task or self.way < 2 or in_a_heading(self.metric.name):
            return condition_name(self._asdict())
        return f"{self.way}-way {self.shot}-shot {self.sampler}".strip()


@dataclass(frozen=True)
class Values:
    values: np.ndarray  # one an episode
    episodes_id: str


@dataclass(frozen=True)
class FinishedRun:
    folder: Path
    is_training: bool
    protocol: ProtocolRecord
    step: int
    settings: dict[str, Any]
    # What the results say of how the figures came about, under keys without a dot.
    facts: dict[str, Any]
    lineage: Lineage
    examples_seen: int | None
    notes: dict[str, str]  # each sentence with its code
    scores: dict[Condition, Values]
    selected_by: Metric
    selected_at: float | None
    learning: Curve
    adaptation: Curve
    hardest: list[tuple[str, float]]
    points: list[Point]
    fit: list[tuple[str, float, float]]
    samples: list[list[str]]  # a task, an input, the output and the right one
    recipe: dict[str, Any]
    flags: frozenset[str]
    is_on_the_benchmark: bool

    @property
    def seed(self) -> tuple[int, ...]:
        return self.lineage.seeds

    @property
    def trained_on(self) -> str | None:
        """In a cross-domain test, the data set that the weights come from."""
        return self.facts["pretrained"].rpartition("a run on ")[2] if "cross_domain" in self.flags else None

    @property
    def follows_its_paper(self) -> bool:
        is_the_papers = self.recipe["kind"] == "paper" and not self.recipe["changed"]
        is_sound = self.flags.isdisjoint(UNRANKED) and not self.facts["pretrained"]
        return is_the_papers and self.is_on_the_benchmark and is_sound


class Skipped(NamedTuple):
    folder: Path
    reason: str


def gather(roots: Sequence[Path]) -> tuple[list[FinishedRun], list[Skipped]]:
    runs: list[FinishedRun] = []
    skipped: list[Skipped] = []
    for folder in _run_folders(roots, skipped):
        try:
            if re.search(r"\.old\d+$", folder.name) and folder not in roots:
                skipped.append(Skipped(folder, "set aside by restart=true"))
            elif Run(folder).is_finished:
                runs.append(_read(folder))
            else:
                read_config(folder)
                skipped.append(Skipped(folder, "not finished"))
        except (UsageError, OSError) as error:
            skipped.append(Skipped(folder, f"unreadable: {' '.join(str(error).split())}"))
        except (LookupError, TypeError, ValueError) as error:
            skipped.append(Skipped(folder, f"unreadable: {layout.RESULTS} is damaged ({error!r})"))
    # The same images may have lain in several places.
    names: dict[tuple[str, str], str] = {}
    for run in runs:
        run.facts["dataset"] = names.setdefault(
            (run.settings["choices.dataset"], run.facts["data"]), run.facts["dataset"]
        )
    return runs, skipped


def path_remover(runs: Sequence[FinishedRun]) -> Callable[[str], str]:
    """For what goes into a paper: it leaves only the last part of each path that the runs' settings hold."""
    values = (value for run in runs for value in run.settings.values() if isinstance(value, str))
    short: dict[str, str] = {}
    for name, own in groupby(sorted({(Path(v).name, v) for v in values if v.startswith("/")}), itemgetter(0)):
        paths = [path for _, path in own]
        short |= {path: f"{name} ({number})" if paths[1:] else name for number, path in enumerate(paths, 1) if name}
    known = re.compile("|".join(map(re.escape, sorted(short, key=len, reverse=True))) or "(?!)")
    return lambda text: re.sub(r"(?<![\w)/:])/(?:[^\s/]+/)+", "", known.sub(lambda found: short[found[0]], text))


def _run_folders(roots: Sequence[Path], skipped: list[Skipped]) -> Iterator[Path]:
    def closed(error: OSError) -> None:
        skipped.append(Skipped(Path(error.filename), f"unreadable: {error.strerror}"))

    seen = set()
    for root in roots:
        for name, folders, files in os.walk(root, onerror=closed, followlinks=True):
            if (real := Path(name).resolve()) in seen:
                folders.clear()
                continue
            seen.add(real)
            if layout.CONFIG in files or layout.RESULTS in files:
                yield Path(name)
            folders[:] = sorted(set(folders) - {layout.CHECKPOINTS, layout.EVENTS})
            if folders and len(Path(name).parts) - len(root.parts) >= MOST_FOLDER_LEVELS:
                skipped.append(Skipped(Path(name), f"more than {MOST_FOLDER_LEVELS} folders deep"))
                folders.clear()


def _read(folder: Path) -> FinishedRun:
    results, config = Run(folder).results, Run(folder).config
    rows, scores, protocol, metrics = results["results"], {}, ProtocolRecord.of(results), metrics_of(results)
    for row, values in zip(rows, read_values(folder, [row["episodes"] for row in rows]), strict=True):
        if len(values) < 2 or not math.isclose(values.mean(), row["value"], abs_tol=1e-9):
            raise UsageError(f"{layout.EPISODES} does not give the figures of {layout.RESULTS}.")
        shape = row["way"], row["shot"], row["query"]
        condition = Condition(row["split"], *shape, task_name(row), unusual_sampler(row), metrics[row["metric"]])
        scores[condition] = Values(values, str(row["episodes_id"]))
    facts = {key: str(results[key]) for key in ("dataset", "method", "backbone")} | {
        "dataset": protocol.task_benchmark or config.settings.data_name,
        "source": config.settings.source_name or "",
        "data": str(results["data"]["fingerprint"]),
        "transductive": bool(results["transductive"]),
        "pretrained": str(results["pretrained"] or ""),
        "trained": results["selection"]["rule"] != "untrained",
        "notes": " ".join(results["notes"]),
    }
    settings, lineage = flattened(plain_values(config.settings)), config.lineage
    settings |= {key: int(value) for key, value in settings.items() if isinstance(value, float) and value.is_integer()}
    if protocol.without_episodes and not results["step"]:  # which differ by method, and have changed nothing
        settings = {key: value for key, value in settings.items() if not key.startswith("episode.")}
    if lineage.parent:
        settings["backbone.init_from"] = lineage.parent
    if lineage.own_code:
        facts["code"] = lineage.own_code[:8]
    if lineage.data != facts["data"]:
        facts["trained_on"] = fingerprint(lineage.data)[:8]
    return FinishedRun(
        folder,
        is_training=config.verb == "train",
        protocol=protocol,
        step=int(results["step"]),
        settings=settings,
        facts=facts,
        lineage=lineage,
        examples_seen=results.get("examples_seen"),
        notes=dict(zip(results["notes"], chain(results["note_codes"], repeat("data")), strict=False)),
        scores=scores,
        selected_by=metrics[results["selection"]["metric"]],
        selected_at=results["selection"]["val_value"],
        learning={point["step"]: point["value"] for point in results.get("validations", ())},
        adaptation={point["steps"]: point["value"] for point in results.get("adaptation", ())},
        hardest=[(row["class"], float(row[next(iter(scores)).metric.key])) for row in results["hardest_classes"]],
        points=read_points(folder),
        fit=read_fit(folder),
        samples=[[str(each[key]) for key in SAMPLE_COLUMNS] for each in results.get("samples", ())],
        recipe=results["recipe"],
        flags=frozenset(results["flags"]),
        is_on_the_benchmark=results["data"]["benchmark"],
    )
