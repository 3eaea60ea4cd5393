import csv
import json
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import fewshot
from fewshot.runs.csv_files import CONDITION, write_csv
from fewshot.runs.lineage import Lineage
from fewshot.runs.stored_config import StoredConfig
from tests.support import TINY, settings_of

_settings_of = cache(settings_of)


@pytest.fixture(scope="session")
def real_results(tmp_path_factory):
    results = fewshot.train(*TINY, f"run_dir={tmp_path_factory.mktemp('template')}")
    del results["run_dir"]
    return results


@pytest.fixture
def made_up(real_results):
    """Writes a run folder with these accuracies, in the form of a real one."""

    def write(name, accuracies, *overrides, seed=0, val=0.5, episodes_id="same", verb="train", split="test", **facts):
        folder, accuracies = Path("outputs", name), np.asarray(accuracies)
        folder.mkdir(parents=True)
        settings = replace(_settings_of("dataset=omniglot", "budget=short", *overrides), seed=seed)
        parent, data = facts.get("parent", {"name": "", "seeds": []}), facts.get("data", {}).get("fingerprint", "data")
        lineage = Lineage(data=data, seeds=(seed, *parent["seeds"]), parent=parent["name"])
        StoredConfig(settings=settings, data_fingerprint=data, verb=verb, lineage=lineage).write(folder)
        row = {"split": split, "episodes": len(accuracies), "value": accuracies.mean(), "episodes_id": episodes_id}
        own = {
            "results": [real_results["results"][0] | row],
            "selection": {"rule": "best", "metric": "accuracy", "val_value": val},
        }
        results = (
            real_results
            | vars(settings.choices)
            | own
            | {"notes": [], "note_codes": [], "flags": [], "recipe": vars(settings.recipe)}
        )
        results |= facts | {"data": {"fingerprint": "data", "benchmark": True} | facts.get("data", {})}
        (folder / "results.json").write_text(json.dumps(results))
        rows = [(split, 5, 1, *entry) for entry in enumerate(accuracies.tolist())]
        write_csv(folder / "episodes.csv", [*CONDITION, "episode", "accuracy"], rows)
        return folder

    return write


@pytest.fixture
def reported(cli, monkeypatch):
    """Reports with no plots, which take most of the time. Returns the output, and the rows of the two CSV files."""
    monkeypatch.setattr("fewshot.commands.report.plots_of", lambda *_: [])

    def report(*arguments):
        outcome = cli("report", *arguments)
        assert outcome.status == 0, outcome
        texts = (Path("report", name).read_text(encoding="utf-8") for name in ("results.csv", "gaps.csv"))
        return outcome.out, *(list(csv.DictReader(text.splitlines(keepends=True))) for text in texts)

    return report
