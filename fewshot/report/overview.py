"""The table of a paper: methods as rows, and data sets side by side."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from fewshot.notes import WARNINGS
from fewshot.report.gather import Condition
from fewshot.report.layout import Layout
from fewshot.report.pooling import Configuration
from fewshot.report.sections import Section, shown, varying
from fewshot.report.tables import RECIPES_LEGEND, UNPAIRED, Bold, differences_in_training, legend_of
from fewshot.terminal import condition_name

_BOLD = "Bold is not significantly worse than the best of its column and group."


@dataclass(frozen=True)
class Overview:
    title: str
    columns: list[tuple[str, str]]  # the data set, and the way and shot
    groups: dict[str, dict[str, list[str]]]  # inductive, transductive and so on; then each method's cells
    notes: list[str]


def overviews(sections: Sequence[Section], layout: Layout) -> Iterator[Overview]:
    """One for each split."""
    for split in dict.fromkeys(section.split for section in sections):
        own = [section for section in sections if section.split == split]
        found = dict.fromkeys((section.dataset, condition) for section in own for condition in section.columns)
        columns = sorted(found, key=lambda pair: (layout.dataset_place(pair[0]), *_order(pair[1], layout)))
        rows = [(section, row) for section in own for row in section.rows]
        rows.sort(
            key=lambda pair: (
                pair[0].is_of_first_stages,
                pair[0].pretrained,
                pair[0].transductive,
                layout.method_place(pair[1].values["method"]),
            )
        )
        lines: dict[tuple[str, str, str], list[tuple[Section, Configuration]]] = defaultdict(list)
        for section, row in rows:
            lines[section.kind, *_name(section, row)].append((section, row))
        groups: dict[str, dict[str, list[str]]] = defaultdict(dict)
        for (kind, name, _), line in lines.items():
            cells = groups[kind][f"{name} ({_recipes(line)})"] = [""] * len(columns)
            for section, row in line:
                for condition in row.estimates.keys() & section.columns.keys():
                    cells[columns.index((section.dataset, condition))] = _cell(section, row, condition)
        heads = [(layout.dataset_name(dataset), _head(condition, columns, layout)) for dataset, condition in columns]
        caption = layout.caption or f"Few-shot {' and '.join(dict.fromkeys(each.metric.name for _, each in columns))}"
        title = caption + f", on the {own[0].tested_on}" * (split != "test")
        legend = f"{legend_of(each for _, each in columns)}. {_BOLD}"
        yield Overview(title, heads, groups, [legend, RECIPES_LEGEND, *_notes(own, layout)])


def _order(condition: Condition, layout: Layout) -> tuple[int, str, str, Condition]:
    return layout.column_place(condition_name(condition._asdict())), condition.task, condition.sampler, condition


def _head(condition: Condition, columns: Sequence[tuple[str, Condition]], layout: Layout) -> str:
    name = layout.columns.get(key := condition_name(condition._asdict()), key)
    name = str(condition) if name == key else name
    queries = {other.query for _, other in columns if other._replace(query=0) == condition._replace(query=0)}
    return name + f" {condition.query}-query" * (len(queries) > 1 and not condition.task)


def _name(section: Section, row: Configuration) -> tuple[str, str]:
    """The method alone, unless it has several rows on this data set. Then also its recipe, where those differ."""
    alike = [other for other in section.rows if other.values["method"] == row.values["method"]]
    recipe = row.values["recipe"] * ("recipe" in varying(alike))
    alike = [other for other in alike if other.values["recipe"] == row.values["recipe"]]
    keys = [key for key in varying(alike) if key in (*section.told_apart_by, *section.candidates[row].varied)]
    words = [f"{key}={shown(row.values.get(key))}" for key in keys]
    twins = [other for other in alike if all(other.values.get(key) == row.values.get(key) for key in keys)]
    numbers = [f"({twins.index(row) + 1})"] * (len(twins) > 1)
    return " ".join([section.layout.method_name(row.values["method"]), *words, *numbers]), recipe


def _recipes(line: Sequence[tuple[Section, Configuration]]) -> str:
    labels = {section.layout.dataset_name(section.dataset): row.recipe_label for section, row in line}
    if len(set(labels.values())) == 1:
        return line[0][1].recipe_label
    return "; ".join(f"{dataset}: {label}" for dataset, label in labels.items())


def _cell(section: Section, row: Configuration, condition: Condition) -> str:
    estimate, column = row.estimates[condition], section.columns[condition]
    text = str(estimate) + " †" * column.is_unpaired(row)
    return Bold(text) if section.is_bold(row, condition) else text


def _notes(sections: Sequence[Section], layout: Layout) -> Iterator[str]:
    estimates = [
        each for section in sections for column in section.columns.values() for each in column.estimates.values()
    ]
    if (seeds := Counter(len(estimate.by_seed) for estimate in estimates)).keys() != {1}:
        largest = max(estimates, key=lambda estimate: estimate.metric.scale * (estimate.seed_sd or 0))
        counts = f"{min(seeds)} to {max(seeds)}" if len(seeds) > 1 else min(seeds)
        deviation = largest.metric.shown(largest.seed_sd or 0)
        yield f"Each is the mean of {counts} seeds, whose standard deviation is at most {deviation}."
    if any(
        column.is_unpaired(row) for each in sections for column in each.columns.values() for row in column.estimates
    ):
        yield UNPAIRED
    for dataset in dict.fromkeys(section.dataset for section in sections):
        rows = [row for section in sections if section.dataset == dataset for row in section.rows]
        if differences := differences_in_training(rows):
            yield f"On {layout.dataset_name(dataset)} the rows differ in {', '.join(differences)}."
        if common := set.intersection(*(set(row.notes) for row in rows)):
            yield " ".join([f"{layout.dataset_name(dataset)}:", *filter(common.__contains__, rows[0].notes)])
        for row in rows:
            warnings = [note for note, code in row.notes.items() if code in WARNINGS and note not in common]
            yield from (f"{layout.method_name(row.values['method'])}: {note}" for note in warnings)
