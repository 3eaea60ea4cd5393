"""Which configurations may be ranked together, and which of a sweep's stands for its method."""

import json
import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from statistics import fmean
from typing import Any

from fewshot.metrics import Figure
from fewshot.notes import UNRANKED
from fewshot.report.comparison import Comparison
from fewshot.report.gather import Condition
from fewshot.report.layout import Layout
from fewshot.report.pooling import Configuration

# Configurations that differ in one of these answer different questions, so validation does not choose between them.
_QUESTION: tuple[str, ...] = ("episode.way", "episode.shot", "episode.query", "eval.seed", "eval.checkpoint")
_QUESTION += ("episode.unlabelled", "episode.distractors", "episode.concentration")
_SPLITS = {"test": 0, "val": 1}


@dataclass(frozen=True)
class Ranking:
    """Configurations side by side on one split."""

    split: str
    rows: list[Configuration]

    @property
    def tested_on(self) -> str:
        return f"{self.split} {'tasks' if all(condition.way == 1 for condition in self.columns) else 'classes'}"

    @cached_property
    def columns(self) -> dict[Condition, Comparison]:
        scored = {condition for row in self.rows for condition in row.estimates if condition.split == self.split}
        conditions = sorted(scored, key=lambda condition: (condition.task, condition.sampler, condition))
        return {s: Comparison({row: row.estimates[s] for row in self.rows if s in row.estimates}) for s in conditions}


@dataclass(frozen=True)
class Candidates(Ranking):
    """One method under the settings of a sweep. Those with a validation score come first, the best at the top."""

    validation: dict[Configuration, Figure]

    @cached_property
    def varied(self) -> list[str]:
        return varying(self.rows)

    @property
    def chosen(self) -> Configuration | None:
        return self.rows[0] if self.validation else None

    @property
    def seeds_differ(self) -> bool:
        return len({row.seeds for row in self.validation}) > 1

    @cached_property
    def standing(self) -> list[Configuration]:
        """What validation cannot rank is shown, and never dropped for its test figure."""
        return [row for row in self.rows if row is self.chosen or row not in self.validation]


@dataclass(frozen=True)
class Section(Ranking):
    dataset: str
    transductive: bool
    pretrained: bool
    is_of_first_stages: bool  # which are here as the controls of other rows
    candidates: dict[Configuration, Candidates]  # of each row
    layout: Layout

    def is_bold(self, row: Configuration, condition: Condition) -> bool:
        return not self.is_of_first_stages and self.columns[condition].is_among_the_best(row)

    @property
    def kind(self) -> str:
        if self.is_of_first_stages:
            return "first stages, as controls"
        return f"{'transductive' if self.transductive else 'inductive'}{', with pretrained weights' * self.pretrained}"

    @property
    def title(self) -> str:
        return f"{self.layout.dataset_name(self.dataset)}, {self.tested_on}: {self.kind}"

    @cached_property
    def sweeps(self) -> list[Candidates]:
        return list({id(each): each for each in self.candidates.values() if len(each.rows) > 1}.values())

    @cached_property
    def told_apart_by(self) -> list[str]:
        keys = [key for key in varying(self.rows) if _is_question(key) or key == "pretrained"]
        keys = [key for key in keys if key not in ("method", "backbone", "notes")]
        # An option that some rows' data sets lack altogether tells nothing more than their names do.
        keys = [key for key in keys if key in varying([row for row in self.rows if key in row.values])]
        if not any("code" in varying(own) for own in _grouped(self.rows, lambda row: row.values["method"]).values()):
            keys = [key for key in keys if key != "code"]
        elif "code" not in keys:
            keys.append("code")
        # The data's fingerprint also covers class vectors, which only some methods read.
        of_methods = _grouped(self.rows, lambda row: row.values["method"]).values()
        is_the_same = all(
            len({each.episodes_id for each in own.estimates.values()}) == 1 for own in self.columns.values()
        )
        is_the_same = is_the_same and not any("data" in varying(own) for own in of_methods)
        if is_the_same or any(key.startswith(("dataset.", "source")) for key in keys):  # which then explain it
            keys = [key for key in keys if key != "data"]
        return list(dict.fromkeys(["method", "backbone", "recipe", *["pretrained"] * self.pretrained, *keys]))

    @cached_property
    def _naming_keys(self) -> list[str]:
        varied = varying(self.rows)
        of_one_method = (varying(own) for own in _grouped(self.rows, lambda row: row.values["method"]).values())
        needs_recipe = any("recipe" in keys for keys in of_one_method)
        return [key for key in self.told_apart_by[1:] if key in varied and (key != "recipe" or needs_recipe)]

    def swept_values(self, row: Configuration) -> str:
        return " ".join(f"{key}={shown(row.values.get(key))}" for key in self.candidates[row].varied)

    def name_of(self, row: Configuration) -> str:
        words = [
            self.layout.method_name(row.values["method"]),
            *(f"{key}={shown(row.values.get(key))}" for key in self._naming_keys),
        ]
        return " ".join([*words, *[self.swept_values(row)] * (len(self.candidates[row].standing) > 1)])

    def marked_name_of(self, row: Configuration) -> str:
        """For use beside the rows of other sections."""
        marks = {
            "transductive": self.transductive,
            "pretrained": self.pretrained,
            "first stage": self.is_of_first_stages,
        }
        marks |= {flag: flag in row.flags for flag in UNRANKED}
        return " ".join([self.name_of(row), *(f"({mark})" for mark, holds in marks.items() if holds)])


@dataclass(frozen=True)
class Across(Ranking):
    """The rows of all sections of one data set and split. They are paired, but not ranked."""

    sections: list[Section]

    @property
    def title(self) -> str:
        first = self.sections[0]
        return f"{first.layout.dataset_name(first.dataset)}, {self.tested_on}: across the tables"

    @cached_property
    def names(self) -> dict[Configuration, str]:
        return {row: section.marked_name_of(row) for section in self.sections for row in section.rows}


def across(sections: Sequence[Section]) -> list[Across]:
    ranked = (section for section in sections if not section.is_of_first_stages)
    groups = [list(own) for _, own in groupby(ranked, lambda section: (section.dataset, section.split))]
    return [Across(own[0].split, [row for each in own for row in each.rows], own) for own in groups if len(own) > 1]


def sections_of(configurations: Sequence[Configuration], layout: Layout) -> list[Section]:
    sections = []
    for split in {condition.split for each in configurations for condition in each.estimates}:
        scored = [each for each in configurations if any(condition.split == split for condition in each.estimates)]
        # One that the layout names was asked for in its own right.
        first_stages = {
            control
            for row, control in controls_of(scored).items()
            if row.values["pretrain"] and control.values["method"] not in layout.methods
        }
        for kind, own in _grouped(scored, lambda row: (*_kind(row), row in first_stages)).items():  # noqa: B023
            groups = [_candidates(split, group) for _, group in sorted(_grouped(own, _question).items())]
            candidates = {row: group for group in groups for row in group.standing}
            rows = sorted(
                candidates, key=lambda row: (layout.method_place(row.values["method"]), row.values["backbone"])
            )
            sections.append(Section(split, rows, *kind, candidates, layout))  # type: ignore[call-arg]

    def place(section: Section) -> tuple[object, ...]:
        kind = section.is_of_first_stages, section.pretrained, section.transductive
        return layout.dataset_place(section.dataset), _SPLITS.get(section.split, 2), *kind

    return sorted(sections, key=place)


def controls_of(rows: Sequence[Configuration]) -> dict[Configuration, Configuration]:
    """For each second stage, the row of the run that it started from, where that was tested on the same data."""
    named = {(run.lineage.name, row.values["data"]): row for row in rows for run in row.training_runs}
    started = {row: (row.runs[0].lineage.parent, row.values["data"]) for row in rows}
    return {row: named[start] for row, start in started.items() if start in named}


def _candidates(split: str, group: list[Configuration]) -> Candidates:
    validation = _on_the_same_episodes([each for each in group if each.is_ranked or len(group) == 1])
    return Candidates(
        split, sorted(group, key=lambda each: -validation[each].merit if each in validation else math.inf), validation
    )


def _on_the_same_episodes(group: Sequence[Configuration]) -> dict[Configuration, Figure]:
    """The validation scores of as many as can be compared: from `eval.split=val`, or else from training."""
    scored_on = defaultdict(list)
    for each in group:
        for episodes, figure in each.validations.items():
            scored_on[episodes, figure.metric].append(each)
    if not scored_on:
        return {}
    widest, metric = max(scored_on, key=lambda key: (len(scored_on[key]), isinstance(key[0], str)))
    rivals = scored_on[widest, metric]
    if len(rivals) == 1 and len(group) > 1:
        return {}
    shared = [key[0] for key, own in scored_on.items() if (own, type(key[0]), key[1]) == (rivals, type(widest), metric)]
    return {each: Figure(metric, fmean(each.validations[episodes].value for episodes in shared)) for each in rivals}


def varying(rows: Sequence[Configuration]) -> list[str]:
    keys = sorted({key for row in rows for key in row.values})
    return [key for key in keys if any(row.values.get(key) != rows[0].values.get(key) for row in rows)]


def shown(value: Any) -> str:
    """As it would be typed."""
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"), ensure_ascii=False)


def _is_question(key: str) -> bool:
    return key in _QUESTION or key.startswith(("dataset.", "source.")) or ("." not in key and key != "precision")


def _question(configuration: Configuration) -> str:
    return json.dumps({key: value for key, value in configuration.values.items() if _is_question(key)})


def _kind(configuration: Configuration) -> tuple[str, bool, bool]:
    values = configuration.values
    return values["dataset"], values["transductive"], bool(values["pretrained"])


def _grouped(
    items: Iterable[Configuration], key: Callable[[Configuration], Hashable]
) -> dict[Any, list[Configuration]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups
