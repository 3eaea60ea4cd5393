"""Runs that differ only in their seed become one configuration, with one figure for each setting."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fewshot.config.flat import WHERE_AND_HOW
from fewshot.report.gather import Run, Setting
from fewshot.reporting.statistics import ci95

# These pick which figures a run has, and change none of them.
_WHICH_FIGURES = {"seed", "eval.ways", "eval.shots", "eval.query", "eval.episodes", "eval.split", "eval.per_query"}


@dataclass(frozen=True)
class Figure:
    by_seed: np.ndarray  # [seeds, episodes]
    episodes_id: str
    runs: list[Run]

    @cached_property
    def accuracies(self) -> np.ndarray:
        return self.by_seed.mean(0)

    @cached_property
    def accuracy(self) -> float:
        return float(self.accuracies.mean())

    @cached_property
    def ci95(self) -> float:
        return ci95(self.accuracies)

    @property
    def seed_sd(self) -> float | None:
        return float(self.by_seed.mean(1).std(ddof=1)) if len(self.by_seed) > 1 else None


@dataclass(frozen=True, eq=False)
class Configuration:
    values: dict[str, Any]  # settings, and the facts of the results
    runs: list[Run]
    figures: dict[Setting, Figure]

    @property
    def training_runs(self) -> list[Run]:
        """One for each seed."""
        return list({run.settings["seed"]: run for run in self.runs if run.is_training}.values())

    @property
    def selected_at(self) -> float | None:
        """An `eval` with other test options carries its run's validation accuracy, which says nothing of them."""
        values = [run.selected_at for run in self.training_runs if run.selected_at is not None]
        return float(np.mean(values)) if values else None


def pooled(runs: Iterable[Run]) -> list[Configuration]:
    alike = defaultdict(list)
    for run in runs:
        values = {key: v for key, v in run.settings.items() if key not in WHERE_AND_HOW and key not in _WHICH_FIGURES}
        alike[json.dumps(values | run.facts, sort_keys=True)].append(run)
    return [
        Configuration(json.loads(values), own, {s: _figure(own, s) for s in {s for run in own for s in run.scores}})
        for values, own in alike.items()
    ]


def _figure(runs: Sequence[Run], setting: Setting) -> Figure:
    """A seed counts once, however often it was evaluated. Seeds pool only on the same episodes."""
    by_episodes: dict[str, dict[int, Run]] = defaultdict(dict)
    for run in sorted(runs, key=lambda run: not run.is_training):
        if setting in run.scores:
            by_episodes[run.scores[setting].episodes_id].setdefault(run.settings["seed"], run)
    figures = [
        Figure(np.stack([run.scores[setting].accuracies for run in seeds.values()]), episodes_id, list(seeds.values()))
        for episodes_id, seeds in by_episodes.items()
    ]
    return max(figures, key=lambda figure: figure.by_seed.shape)
