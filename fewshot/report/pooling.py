"""Runs that differ only in their seed become one configuration, with one figure for each setting."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from fewshot.config.flat import WHERE_AND_HOW
from fewshot.report.gather import Run, Setting, Skipped
from fewshot.reporting.statistics import ci95
from fewshot.reporting.tables import setting_name

# These pick which figures a run has, and change none of them.
_WHICH_FIGURES = {"eval.ways", "eval.shots", "eval.query", "eval.episodes", "eval.split", "eval.per_query"}
_POOLED_OVER = {"seed", "train.compile", *_WHICH_FIGURES}  # compiling changes only the rounding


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
    def seeds(self) -> frozenset[int]:
        return frozenset(run.settings["seed"] for run in self.runs)

    @cached_property
    def validations(self) -> dict[str | int, float]:
        """Accuracies on the validation classes, by their episodes_id or, from training, their number of episodes."""
        figures = {setting: figure for setting, figure in self.figures.items() if setting.split == "val"}
        # An adapted target's labels choose nothing.
        counted = [figure for setting, figure in figures.items() if setting.task == "source"] or figures.values()
        found: dict[str | int, float] = {figure.episodes_id: figure.accuracy for figure in counted}
        # An `eval` with other test options carries its run's validation accuracy, which says nothing of them.
        if in_training := [run.selected_at for run in self.training_runs if run.selected_at is not None]:
            found[self.values["train.val_episodes"]] = float(np.mean(in_training))
        return found


def pooled(runs: Iterable[Run]) -> list[Configuration]:
    alike = defaultdict(list)
    for run in runs:
        values = {key: v for key, v in run.settings.items() if key not in WHERE_AND_HOW and key not in _POOLED_OVER}
        alike[json.dumps(values | run.facts, sort_keys=True)].append(run)
    on_offer = {values: _figures(own) for values, own in alike.items()}
    users = Counter(figure.episodes_id for each in on_offer.values() for figure in chain(*each.values()))

    def merit(figure: Figure) -> tuple[int, int, int]:
        return len(figure.runs), users[figure.episodes_id], len(figure.accuracies)

    return [
        Configuration(
            json.loads(values), alike[values], {setting: max(own, key=merit) for setting, own in each.items()}
        )
        for values, each in on_offer.items()
    ]


def unused(configurations: Iterable[Configuration]) -> Iterator[Skipped]:
    """The scores that are in no figure. A repeat of one that is counts as used."""
    for configuration in configurations:
        for run in configuration.runs:
            settings_by_reason = defaultdict(list)
            for setting in run.scores:
                if reason := _why_unused(run, setting, configuration.figures[setting]):
                    settings_by_reason[reason].append(f"{setting.split} {setting_name(setting._asdict())}")
            for reason, settings in settings_by_reason.items():
                yield Skipped(run.folder, f"{', '.join(settings)}: {reason}")


def _figures(runs: Sequence[Run]) -> dict[Setting, list[Figure]]:
    """One for each set of episodes. A seed counts once, however often it was evaluated."""
    seeds: dict[tuple[Setting, str], dict[int, Run]] = defaultdict(dict)
    for run in sorted(runs, key=lambda run: (not run.is_training, -run.step)):
        for setting, scores in run.scores.items():
            seeds[setting, scores.episodes_id].setdefault(run.settings["seed"], run)
    figures = defaultdict(list)
    for (setting, episodes_id), own in seeds.items():
        by_seed = np.stack([run.scores[setting].accuracies for run in own.values()])
        figures[setting].append(Figure(by_seed, episodes_id, list(own.values())))
    return figures


def _why_unused(run: Run, setting: Setting, figure: Figure) -> str | None:
    scores = run.scores[setting]
    if scores.episodes_id != figure.episodes_id:
        return f"scored on other episodes than {figure.runs[0].folder}, which has the same settings"
    used = next(each for each in figure.runs if each.settings["seed"] == run.settings["seed"])
    if used is run or np.array_equal(used.scores[setting].accuracies, scores.accuracies):
        return None
    return f"{used.folder} stands for these settings and this seed"
