"""Runs that differ only in their seed become one configuration, with one estimate for each condition."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from statistics import fmean
from typing import Any

import numpy as np

from fewshot.config.flat import WHERE_AND_HOW
from fewshot.metrics import Figure, Metric
from fewshot.notes import UNRANKED
from fewshot.report.gather import Condition, FinishedRun, Skipped
from fewshot.stats import ci95
from fewshot.terminal import condition_name, recipe_label

# These pick which rows a run has, and change none of them.
_WHICH_ROWS = {"eval.ways", "eval.shots", "eval.query", "eval.episodes", "eval.split", "eval.per_query"}
_WHICH_ROWS |= {"eval.sampler", "eval.draws"}
_POOLED_OVER = {"seed", "train.compile", *_WHICH_ROWS}  # compiling changes only the rounding
_POOLED_OVER |= {"deterministic"}
# Whether a step beat the start varies by seed, and the other notes follow from the lineage.
_NEVER_POOLED = {"leaked", "unfinished", "changed_code"}


@dataclass(frozen=True)
class Estimate:
    metric: Metric
    by_seed: np.ndarray  # [seeds, episodes]
    episodes_id: str
    runs: list[FinishedRun]

    @cached_property
    def values(self) -> np.ndarray:
        return self.by_seed.mean(0)

    @cached_property
    def value(self) -> float:
        return float(self.values.mean())

    @cached_property
    def ci95(self) -> float:
        return ci95(self.values)

    def __str__(self) -> str:
        return self.metric.shown(self.value, self.ci95)

    @property
    def merit(self) -> float:
        return self.metric.merit(self.value)

    @cached_property
    def by_first_stage(self) -> dict[tuple[object, ...], float]:
        """Each seed's mean, by the first stage that it shares with other methods, or else by the run itself."""
        stages = ((run.lineage.parent or run.lineage.name or id(run), run.seed[-1]) for run in self.runs)
        return dict(zip(stages, self.by_seed.mean(1).tolist(), strict=True))

    @property
    def seed_sd(self) -> float | None:
        return float(self.by_seed.mean(1).std(ddof=1)) if len(self.by_seed) > 1 else None


@dataclass(frozen=True, eq=False)
class Configuration:
    values: dict[str, Any]  # settings, and the facts of the results
    runs: list[FinishedRun]
    estimates: dict[Condition, Estimate]

    @property
    def training_runs(self) -> list[FinishedRun]:
        """One for each seed."""
        return list({run.seed: run for run in self.runs if run.is_training}.values())

    @cached_property
    def recipe_label(self) -> str:
        run = min(self.runs, key=_most_telling)
        return recipe_label(run.recipe, self.flags)

    @property
    def flags(self) -> set[str]:
        return {flag for run in self.runs for flag in run.flags}

    @property
    def is_ranked(self) -> bool:
        return self.flags.isdisjoint(UNRANKED)

    @property
    def notes(self) -> dict[str, str]:
        """Of all its seeds: each sentence with its code."""
        return {sentence: code for run in self.runs for sentence, code in run.notes.items()}

    @property
    def examples_seen(self) -> int | None:
        return next((run.examples_seen for run in self.runs if run.examples_seen is not None), None)

    @property
    def seeds(self) -> frozenset[tuple[int, ...]]:
        return frozenset(run.seed for run in self.runs)

    @cached_property
    def validations(self) -> dict[str | int, Figure]:
        """Its validation scores, by their episodes_id or, from training, their number of episodes."""
        conditions = [condition for condition in self.estimates if condition.split == "val"]
        places = self.runs[0].protocol.choosing([(condition.task, condition.metric) for condition in conditions])
        counted = [self.estimates[conditions[place]] for place in places]
        found: dict[str | int, Figure] = {each.episodes_id: Figure(each.metric, each.value) for each in counted}
        # An `eval` with other test options carries its run's validation score, which says nothing of them.
        if in_training := [run.selected_at for run in self.training_runs if run.selected_at is not None]:
            found[self.values["train.val_episodes"]] = Figure(self.training_runs[0].selected_by, fmean(in_training))
        return found


def pool_seeds(runs: Iterable[FinishedRun]) -> list[Configuration]:
    alike: dict[str, list[FinishedRun]] = defaultdict(list)
    for run in runs:
        values = {key: v for key, v in run.settings.items() if key not in WHERE_AND_HOW and key not in _POOLED_OVER}
        alike[json.dumps(values | run.facts | {"notes": sorted(run.flags & _NEVER_POOLED)}, sort_keys=True)].append(run)
    for part in ("built_in_code", "outside_weights"):
        alike = _told_apart_by(part, alike)
    on_offer = {values: _estimates(own) for values, own in alike.items()}
    users = Counter(estimate.episodes_id for each in on_offer.values() for estimate in chain(*each.values()))

    def merit(estimate: Estimate) -> tuple[int, int, int]:
        return len(estimate.runs), users[estimate.episodes_id], len(estimate.values)

    return [
        Configuration(
            json.loads(values)
            | {"notes": max((run.facts["notes"] for run in alike[values]), key=len)}
            | {"recipe": min(alike[values], key=_most_telling).recipe["kind"]},
            alike[values],
            {condition: max(own, key=merit) for condition, own in each.items()},
        )
        for values, each in on_offer.items()
    ]


def _told_apart_by(part: str, alike: dict[str, list[FinishedRun]]) -> dict[str, list[FinishedRun]]:
    """By a part of the lineage that format 1 lacks. Such a run pools with the others unless they disagree."""
    groups = defaultdict(list)
    for values, runs in alike.items():
        is_disputed = len({getattr(run.lineage, part) for run in runs} - {None}) > 1
        for run in runs:
            own = {part: str(getattr(run.lineage, part))[:8]} if is_disputed else {}
            groups[json.dumps(json.loads(values) | own, sort_keys=True)].append(run)
    return groups


def _most_telling(run: FinishedRun) -> tuple[bool, int]:
    """Runs with the same settings may have come by them in different ways, or not have recorded how."""
    return not run.recipe["source"], len(run.recipe["changed"])


def unused(configurations: Iterable[Configuration]) -> Iterator[Skipped]:
    """The scores that are in no estimate. A repeat of one that is counts as used."""
    for configuration in configurations:
        for run in configuration.runs:
            conditions_by_reason = defaultdict(list)
            for condition in run.scores:
                if reason := _why_unused(run, condition, configuration.estimates[condition]):
                    conditions_by_reason[reason].append(f"{condition.split} {condition_name(condition._asdict())}")
            for reason, conditions in conditions_by_reason.items():
                yield Skipped(run.folder, f"{', '.join(conditions)}: {reason}")


def _estimates(runs: Sequence[FinishedRun]) -> dict[Condition, list[Estimate]]:
    """One for each set of episodes. A seed counts once, however often it was evaluated."""
    seeds: dict[tuple[Condition, str], dict[tuple[int, ...], FinishedRun]] = defaultdict(dict)
    for run in sorted(runs, key=lambda run: (not run.is_training, -run.step)):
        for condition, scores in run.scores.items():
            seeds[condition, scores.episodes_id].setdefault(run.seed, run)
    estimates = defaultdict(list)
    for (condition, episodes_id), own in seeds.items():
        by_seed = np.stack([run.scores[condition].values for run in own.values()])
        estimates[condition].append(Estimate(condition.metric, by_seed, episodes_id, list(own.values())))
    return estimates


def _why_unused(run: FinishedRun, condition: Condition, estimate: Estimate) -> str | None:
    scores = run.scores[condition]
    if scores.episodes_id != estimate.episodes_id:
        return f"scored on other episodes than {estimate.runs[0].folder}, which has the same settings"
    used = next(each for each in estimate.runs if each.seed == run.seed)
    if used is run or np.array_equal(used.scores[condition].values, scores.values):
        return None
    return f"{used.folder} stands for these settings and this seed"
