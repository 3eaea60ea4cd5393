"""The table of a paper: methods as rows, and data sets side by side."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from fewshot.notes import WARNINGS
from fewshot.report.gather import Condition
from fewshot.report.layout import Layout
from fewshot.report.pooling import Configuration
from fewshot.report.sections import Section, shown, varying
from fewshot.report.tables import RECIPES_LEGEND, UNPAIRED, Bold, Table, differences_in_training, legend_of
from fewshot.terminal import condition_name

_BOLD = "Bold is not significantly worse than the best of its column and group."
_OF_THE_MEAN = "A mean is over the data sets, with their intervals taken as independent. It is not ranked."
MEAN = "mean"
Column = tuple[str, Condition]
Line = list[tuple[Section, Configuration]]


@dataclass(frozen=True)
class Overview:
    title: str
    columns: list[tuple[str, str]]  # the data set, and the way and shot
    groups: dict[str, dict[str, list[str]]]  # inductive, transductive and so on; then each method's cells
    notes: list[str]

    def tables_with_means(self) -> Iterator[Table]:
        """For the formats that otherwise show one data set at a time: a table for each heading that has a mean."""
        for heading in (heading for dataset, heading in self.columns if dataset == MEAN):
            places = [place for place, (_, own) in enumerate(self.columns) if own == heading]
            rows = [
                [name, kind, *figures]
                for kind, own in self.groups.items()
                for name, cells in own.items()
                if any(figures := [cells[place] for place in places])
            ]
            head = ["method", "kind", *(self.columns[place][0] for place in places)]
            yield Table(f"{self.title}: {heading}, by data set", head, rows, [_OF_THE_MEAN], labels=2)


def overviews(sections: Sequence[Section], layout: Layout) -> Iterator[Overview]:
    """One for each split."""
    for split in dict.fromkeys(section.split for section in sections):
        own = [section for section in sections if section.split == split]
        found = dict.fromkeys((section.dataset, condition) for section in own for condition in section.columns)
        columns = sorted(found, key=lambda pair: (layout.dataset_place(pair[0]), *_order(pair[1], layout)))
        lines, averaged = _lines(own, layout), _averaged(own, columns)
        groups: dict[str, dict[str, list[str]]] = defaultdict(dict)
        for (kind, name, _), line in lines.items():
            cells = {
                (section.dataset, condition): (section, row, condition)
                for section, row in line
                for condition in row.estimates.keys() & section.columns.keys()
            }
            groups[kind][f"{name} ({_recipes(line)})"] = [
                *(_cell(*cells[column]) if column in cells else "" for column in columns),
                *(_mean([*map(cells.get, parts)]) for parts in averaged),
            ]
        heads = [(layout.dataset_name(dataset), _head(condition, columns, layout)) for dataset, condition in columns]
        heads += [(MEAN, _head(parts[0][1], columns, layout)) for parts in averaged]
        caption = layout.caption or f"Few-shot {' and '.join(dict.fromkeys(each.metric.name for _, each in columns))}"
        title = caption + f", on the {own[0].tested_on}" * (split != "test")
        rows = [row for section in own for row in section.rows]
        legend = f"{legend_of((each for _, each in columns), rows)}. {_BOLD}"
        legend += f" {_OF_THE_MEAN}" * bool(averaged)
        yield Overview(title, heads, groups, [legend, RECIPES_LEGEND, *_notes(own, layout)])


def _lines(sections: Sequence[Section], layout: Layout) -> dict[tuple[str, str, str], Line]:
    """By their group, name and recipe. A run's tests in other domains stand in one line with that in its own."""
    rows = [(section, row) for section in sections for row in section.rows]
    sources, lines = {row.runs[0].trained_on for _, row in rows}, defaultdict(list)

    def is_pretrained(section: Section, row: Configuration) -> bool:
        return section.pretrained and row.values["pretrained"] != f"a run on {row.runs[0].trained_on}"

    def place(pair: tuple[Section, Configuration]) -> tuple[object, ...]:
        kind = pair[0].is_of_first_stages, is_pretrained(*pair), pair[0].transductive
        return *kind, layout.method_place(pair[1].values["method"])

    for section, row in sorted(rows, key=place):
        name, recipe = _name(section, row)
        source = row.runs[0].trained_on or (section.dataset if row.values["trained"] else None)
        name += f", trained on {layout.dataset_name(source)}" if source and source in sources else ""
        lines[replace(section, pretrained=is_pretrained(section, row)).kind, name, recipe].append((section, row))
    return lines


def _averaged(sections: Sequence[Section], columns: Sequence[Column]) -> list[list[Column]]:
    """The columns of one heading, where the field averages over data sets: targets, and tests without episodes."""
    wanted = {
        (section.dataset, condition)
        for section in sections
        for row in section.rows
        if row.runs[0].trained_on or row.runs[0].protocol.without_episodes
        for condition in row.estimates
    }
    by_heading = defaultdict(list)
    for column in filter(wanted.__contains__, columns):
        by_heading[str(column[1])].append(column)
    return [own for own in by_heading.values() if len({dataset for dataset, _ in own}) == len(own) > 1]


def _mean(cells: Sequence[tuple[Section, Configuration, Condition] | None]) -> str:
    estimates = [cell[1].estimates[cell[2]] for cell in cells if cell]
    if len(estimates) < len(cells):
        return ""
    interval = math.hypot(*(each.ci95 for each in estimates)) / len(estimates)
    return estimates[0].metric.shown(fmean(each.value for each in estimates), interval)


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


def _recipes(line: Line) -> str:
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
