"""The report's tables, in no format yet."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from fewshot.report.comparison import Comparison, Gap
from fewshot.report.gather import Condition, Skipped
from fewshot.report.pooling import Configuration
from fewshot.report.published import published
from fewshot.report.sections import Across, Candidates, Ranking, Section, controls_of, shown

RECIPES_LEGEND = (
    "A recipe is the paper's, adapted from a paper's, short, our own or a smoke run, perhaps with keys changed. "
    "Untrained means that the method's own training is not in the weights, and leaked that the weights have seen the "
    "tested classes. Such a row, or an unfinished one, is never ranked."
)
HOW_TO_READ = (
    "A figure is its metric's mean ± its 95% interval over episodes or draws. Seeds are averaged, and their "
    "spread is given apart, as a standard deviation (sd). A published figure is in square brackets.",
    "A gap is a paired difference on the same episodes ± its interval, widened so that all pairs of a column hold "
    "together with 95% (Bonferroni). It covers the sampling of episodes and, where a row has several seeds, the "
    "variance between seeds. "
    "Bold figures are not significantly worse than the best of their column.",
    RECIPES_LEGEND,
)
_BOLD_LEGEND = " Bold is not significantly worse than the best of its column."
_GAPS_LEGEND = "Paired differences ± their 95% interval over episodes and seeds, with Bonferroni's correction."
_GAINS_LEGEND = "Paired differences ± their 95% interval over episodes and seeds."
_OTHER_SEEDS = (
    "The settings that validation chose among ran with different seeds, so the variance of training took part."
)
UNPAIRED = "† Scored on other episodes (another episodes_id), so it is not paired with the rest, and not ranked."
_UNKNOWN = "-"


class Bold(str):
    __slots__ = ()


@dataclass(frozen=True)
class Table:
    title: str
    head: list[str]
    rows: list[list[str]]
    notes: list[str] = field(default_factory=list)
    legend: str = ""  # what of HOW_TO_READ it needs when it stands alone
    labels: int = 1  # the first columns, which say what a row is


def tables_of(section: Section) -> Iterator[Table]:
    notes = list(dict.fromkeys(row.values["notes"] for row in section.rows))
    marks = {note: f"({number})" for number, note in enumerate(filter(None, notes), 1) if len(notes) > 1}
    head = [*section.told_apart_by, *["settings"] * bool(section.sweeps), *["note"] * bool(marks)]
    labels = {
        row: [section.layout.method_name(row.values["method"])]
        + [row.recipe_label if key == "recipe" else shown(row.values.get(key)) for key in section.told_apart_by[1:]]
        + [section.swept_values(row)] * bool(section.sweeps)
        + [marks.get(row.values["notes"], "")] * bool(marks)
        for row in section.rows
    }
    remarks = [f"{marks.get(note, '')} {note}".strip() for note in notes if note]
    if any(sweep.chosen for sweep in section.sweeps):
        remarks.append("Where a method ran under several settings, the best on validation stands here.")
    remarks += [_OTHER_SEEDS] * any(sweep.seeds_differ for sweep in section.sweeps)
    if differences := differences_in_training(section.rows):
        remarks.append(f"The rows differ in {', '.join(differences)}, so a gap is not the methods' alone.")
    yield _estimates(section.title, section, head, labels, remarks, ranked=not section.is_of_first_stages)
    if not section.is_of_first_stages:
        yield from _gaps(f"{section.title}. Gaps to the best", section, head, labels, None)
    if set(differences) - {"backbone"}:
        rows = [[*labels[row], *list(_training_of(row).values())[1:]] for row in section.rows]
        yield Table(f"{section.title}. Training", [*head, "examples seen", "augmentation"], rows, labels=len(head))
    for sweep in section.sweeps:
        yield from _sweep_tables(f"{section.title}. {section.name_of(sweep.rows[0])}", sweep)


def differences_in_training(rows: Sequence[Configuration]) -> list[str]:
    described = [_training_of(row) for row in rows]
    return [what for what in described[0] if len({each[what] for each in described} - {_UNKNOWN}) > 1]


def _training_of(row: Configuration) -> dict[str, str]:
    """The examples include those of a first stage. The augmentation is the run's own."""
    seen = row.examples_seen
    changes = {key.removeprefix("augment."): value for key, value in row.values.items() if key.startswith("augment.")}
    augmentation = " ".join(f"{key}={shown(value)}" for key, value in changes.items() if value) or "none"
    is_trained = row.values["trained"] and any(run.step for run in row.runs)
    return {
        "backbone": row.values["backbone"],
        "examples seen": _UNKNOWN if seen is None else f"{float(f'{seen:.2g}'):,.0f}",
        "augmentation": augmentation if is_trained else _UNKNOWN,
    }


def table_across(across: Across) -> Table:
    """Each row of the later sections against the best of the first."""
    first, *later = across.sections

    def cell(row: Configuration, column: Comparison) -> str:
        rivals = [each for each in first.rows if each in column.estimates and each.is_ranked]
        if row not in column.estimates or not rivals:
            return ""
        if not row.is_ranked:
            return "not ranked"
        best = max(rivals, key=lambda each: (each in column.paired, column.estimates[each].merit))
        gap = column.gap(row, best)
        return f"{gap} to {across.names[best]}" if gap else "not paired"

    rows = [
        [across.names[row], row.recipe_label, *(cell(row, column) for column in across.columns.values())]
        for section in later
        for row in section.rows
    ]
    note = "These methods have information that the others lack, so a gap is no ranking."
    return Table(across.title, ["method", "recipe", *_column_names(across)], rows, [note], _GAPS_LEGEND, labels=2)


def tables_of_gains(sections: Sequence[Section]) -> Iterator[Table]:
    """What each second stage adds to the run that it started from."""
    for _, group in groupby(sections, lambda section: (section.dataset, section.split)):
        own = list(group)
        names = {row: section.name_of(row) for section in own for row in section.rows}
        if not (controls := controls_of(list(names))):
            continue
        ranking = Ranking(own[0].split, list(controls))
        rows = [
            [names[row], row.recipe_label, names[control], *(_gain(row, control, each) for each in ranking.columns)]
            for row, control in controls.items()
        ]
        title = f"{own[0].layout.dataset_name(own[0].dataset)}, {own[0].tested_on}: gains over the first stage"
        head = ["method", "recipe", "first stage", *_column_names(ranking)]
        yield Table(title, head, rows, legend=_GAINS_LEGEND, labels=3)


def _gain(row: Configuration, control: Configuration, condition: Condition) -> str:
    own, before = row.estimates.get(condition), control.estimates.get(condition)
    if not own or not before:
        return "not paired" if own else ""
    return str(Gap.between(own, before)) if own.episodes_id == before.episodes_id else "not paired"


def skipped_table(skipped: Sequence[Skipped]) -> Table:
    return Table("Left out", ["folder", "why"], [[str(folder), reason] for folder, reason in skipped])


def _sweep_tables(title: str, sweep: Candidates) -> Iterator[Table]:
    def validation(row: Configuration) -> str:
        if row not in sweep.validation:
            return "not compared"
        return sweep.validation[row].metric.shown(sweep.validation[row].value) + " chosen" * (row is sweep.chosen)

    head = [*sweep.varied, "validation", "recipe"]
    labels = {
        row: [*(shown(row.values.get(key)) for key in sweep.varied), validation(row), row.recipe_label]
        for row in sweep.rows
    }
    yield _estimates(f"{title}, by the settings that varied", sweep, head, labels, [], ranked=False)
    if sweep.chosen:
        yield from _gaps(f"{title}, gaps to the chosen settings", sweep, head, labels, sweep.chosen)


def _estimates(
    title: str,
    ranking: Ranking,
    head: list[str],
    labels: dict[Configuration, list[str]],
    notes: list[str],
    ranked: bool,
) -> Table:
    rows = [
        [*labels[row], *(_cell(row, condition, column, ranked) for condition, column in ranking.columns.items())]
        for row in ranking.rows
    ]
    unpaired = any(column.is_unpaired(row) for column in ranking.columns.values() for row in column.estimates)
    spread = "sd between seeds; published figures in brackets."
    legend = f"{legend_of(ranking.columns, ranking.rows)}; {spread}{_BOLD_LEGEND * ranked} {RECIPES_LEGEND}"
    return Table(title, [*head, *_column_names(ranking)], rows, [*notes, *[UNPAIRED] * unpaired], legend, len(head))


def legend_of(conditions: Iterable[Condition], rows: Iterable[Configuration]) -> str:
    counted = sorted({"draws" if row.runs[0].protocol.without_episodes else "episodes" for row in rows})
    labels = ", or ".join(dict.fromkeys(condition.metric.label for condition in conditions))
    return f"{labels[:1].upper()}{labels[1:]} ± its 95% interval over {' or '.join(counted)}"


def _cell(row: Configuration, condition: Condition, column: Comparison, ranked: bool) -> str:
    if not (estimate := row.estimates.get(condition)):
        return ""
    text = str(estimate)
    if estimate.seed_sd is not None:
        text += f" (sd {estimate.metric.shown(estimate.seed_sd)}, {len(estimate.by_seed)} seeds)"
    if (paper := published(row, condition)) is not None:
        text += f" [{estimate.metric.scale * paper:.1f}]"
    text += " †" * column.is_unpaired(row)
    return Bold(text) if ranked and column.is_among_the_best(row) else text


def _gaps(
    title: str, ranking: Ranking, head: list[str], labels: dict[Configuration, list[str]], chosen: Configuration | None
) -> Iterator[Table]:
    def cell(row: Configuration, column: Comparison) -> str:
        if row not in column.estimates or not column.paired:
            return ""
        if not row.is_ranked:
            return "not ranked"
        if row is (chosen or column.best):
            return "chosen" if chosen else "best"
        return str(column.gap(row, chosen or column.best) or "not paired")

    if any(column.paired for column in ranking.columns.values()):
        rows = [[*labels[row], *(cell(row, column) for column in ranking.columns.values())] for row in ranking.rows]
        yield Table(title, [*head, *_column_names(ranking)], rows, legend=_GAPS_LEGEND, labels=len(head))


def _column_names(ranking: Ranking) -> list[str]:
    queries_differ = len({condition.query for condition in ranking.columns} - {0}) > 1
    return [f"{s}{f' {s.query}-query' * bool(queries_differ and s.query and not s.task)}" for s in ranking.columns]
