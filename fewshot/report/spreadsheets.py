"""The report's estimates as CSV, in fractions and unrounded."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from fewshot.data.table.writing import write_rows
from fewshot.report.published import published
from fewshot.report.sections import Across, Section, across, shown

_FACTS = ("dataset", "method", "backbone", "transductive", "pretrained")
_CONDITION = ("split", "way", "shot", "query")
_ESTIMATE = ("episodes", "seeds")
_SPREAD = ("ci95", "seed_sd", "published", "episodes_id")
_CHOICE = ("validation", "in_main_table", "among_the_best")


def write_estimates(path: Path, sections: Sequence[Section]) -> None:
    """A row for each configuration and setting, and a column for each key that varied."""
    apart = {key for section in sections for key in section.told_apart_by}
    keys = sorted(
        {*apart, *(key for s in sections for sweep in s.sweeps for key in sweep.varied)} - {*_FACTS, "recipe"}
    )
    named = sorted({condition.metric.key for section in sections for condition in section.columns} - {"value"})
    columns = [*_FACTS, *keys, *_CONDITION, *_ESTIMATE, *named, *_SPREAD, *_CHOICE]
    columns += ["notes", "runs", "task", "sampler", "recipe", "metric", "value"]
    write_rows(path, [columns, *(row for section in sections for row in _estimates(section, keys, named))])


def write_gaps(path: Path, sections: Sequence[Section]) -> None:
    """A row for each pair in each column, within the main tables and across them."""
    columns = ["table", *_CONDITION, "first", "second", "gap", "ci95", "significant", "task", "sampler"]
    columns += ["first_recipe", "second_recipe", "metric"]
    write_rows(path, [columns, *_gaps(sections)])


def _gaps(sections: Sequence[Section]) -> Iterator[list[object]]:
    section_of = {row: section for section in sections for row in section.rows}
    rankings: list[Section | Across] = [each for each in sections if not each.is_of_first_stages]
    rankings += across(sections)
    for ranking in rankings:
        names = ranking.names if isinstance(ranking, Across) else {row: ranking.name_of(row) for row in ranking.rows}
        for condition, column in ranking.columns.items():
            for one, other, gap in column.gaps():
                if isinstance(ranking, Section) or section_of[one] is not section_of[other]:
                    measured = gap.size, gap.half_width, gap.is_significant
                    yield [
                        ranking.title,
                        *condition[: len(_CONDITION)],
                        names[one],
                        names[other],
                        *measured,
                        condition.task,
                        condition.sampler,
                        one.recipe_label,
                        other.recipe_label,
                        condition.metric.name,
                    ]


def _estimates(section: Section, keys: Sequence[str], named: Sequence[str]) -> Iterator[list[object]]:
    for group in {id(group): group for group in section.candidates.values()}.values():
        for row in group.rows:
            values = [row.values.get(key) for key in [*_FACTS, *keys]]
            labels = [shown(value) if isinstance(value, list | dict) else value for value in values]
            for condition, column in group.columns.items():
                if estimate := column.estimates.get(row):
                    stands, validation = row in section.candidates, group.validation.get(row)
                    entries = estimate.metric.entries(estimate.value)
                    counts = (len(estimate.values), len(estimate.runs))
                    yield [
                        *(*labels, *condition[: len(_CONDITION)], *counts),
                        *(*map(entries.get, named), estimate.ci95, estimate.seed_sd, published(row, condition)),
                        *(estimate.episodes_id, validation and validation.value, stands),
                        *(stands and section.is_bold(row, condition), row.values["notes"]),
                        "; ".join(str(run.folder) for run in estimate.runs),
                        *(condition.task, condition.sampler, row.recipe_label, estimate.metric.name, estimate.value),
                    ]
