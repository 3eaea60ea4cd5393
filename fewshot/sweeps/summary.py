"""The table that ends a sweep."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from fewshot.config.overrides import key_of, value_of
from fewshot.metrics import metrics_of
from fewshot.sweeps.outcomes import Outcome, log_of
from fewshot.terminal import aligned, condition_name, recipe_label, with_interval


def summary(jobs: Sequence[Outcome], folder: Path) -> str:
    settings = [{key: value_of(key, job.overrides) or "" for key in map(key_of, job.overrides)} for job in jobs]
    keys = dict.fromkeys(key for each in settings for key in each)
    varied = [key for key in keys if len({each.get(key) for each in settings}) > 1]
    figures = [_figures(job.results) if job.results else {} for job in jobs]
    scored = list(dict.fromkeys(column for each in figures for column in each))

    rows = [["job", *varied, *scored, "state", "folder or log"]]
    for job, own, scores in zip(jobs, settings, figures, strict=True):
        cells = [*(own.get(key, "") for key in varied), *(scores.get(column, "") for column in scored)]
        place = job.results["run_dir"] if job.results else log_of(folder, job.name)
        rows.append([job.name, *cells, job.state, os.path.relpath(place) if Path(place).exists() else ""])
    notes = dict.fromkeys(note for job in jobs if job.results for note in job.results["notes"])
    failures = [f"{job.name} {job.headline}" for job in jobs if job.message]
    return "\n".join([aligned(rows), *notes, *failures])


def _figures(results: Mapping[str, Any]) -> dict[str, str]:
    validation, metric = results["selection"]["val_value"], metrics_of(results)[results["selection"]["metric"]]
    return {
        "recipe": recipe_label(results["recipe"], results["flags"]),
        "transductive": "yes" if results["transductive"] else "no",
        "selected at": "" if validation is None else metric.shown(validation),
        **{f"{row['split']} {condition_name(row)}": with_interval(row, results) for row in results["results"]},
    }
