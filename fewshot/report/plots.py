"""Scores against steps, shots, trials and copied blocks; the features of two domains; a function that was fitted."""

import io
import math
import re
import textwrap
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, ScalarFormatter

from fewshot.metrics import Metric, in_a_heading
from fewshot.report.gather import Condition, Curve, FinishedRun
from fewshot.report.markup import printable
from fewshot.report.pooling import Configuration, Estimate
from fewshot.report.searches import Search
from fewshot.report.sections import Candidates, Section, shown
from fewshot.runs.csv_files import Point

_MOST_LINES = 10  # as many as there are colours
_PANELS_IN_A_ROW = 3
_DEPTH = "method.copied_blocks"
_STYLE = {
    "text.parse_math": False,  # a $ in a name is a $
    "text.usetex": False,
    "pdf.fonttype": 42,  # many venues refuse the default, Type 3
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.alpha": 0.3,
}


@dataclass(frozen=True)
class Plot:
    name: str  # of its file
    title: str
    png: bytes
    pdf: bytes


@dataclass(frozen=True)
class _Method:
    name: str
    row: Configuration
    colour: str


_Line = tuple[_Method, Metric, np.ndarray]  # rows of x, the value, and the lower and upper edge of its band


def plots_of(sections: Sequence[Section], without_paths: Callable[[str], str]) -> Iterator[Plot]:
    """For each data set, on the test classes where they were scored. `sections` is in the report's order."""
    for number, (dataset, of_dataset) in enumerate(groupby(sections, lambda section: section.dataset), start=1):
        split, own = next((split, list(own)) for split, own in groupby(of_dataset, lambda section: section.split))
        rows = [(section, row) for section in own for row in section.rows]
        methods = [
            _Method(without_paths(section.marked_name_of(row)), row, f"C{place}")
            for place, (section, row) in enumerate(rows[:_MOST_LINES])
        ]
        name = without_paths(own[0].layout.dataset_name(dataset))
        about = name + f" (the first {_MOST_LINES} of {len(rows)} rows)" * (len(rows) > _MOST_LINES)
        stem = f"{number}-{_safe(without_paths(dataset))}"

        if lines := _over_seeds(methods, lambda run: (run.selected_by, run.learning)):
            yield _plot(f"{stem}-learning", f"{about}: validation in training", "training step", lines)
        for (task, way, query), lines in _by_shots(methods, split).items():
            title = f"{about}: {task or f'{way}-way'} on the {own[0].tested_on}, with 95% intervals"
            yield _plot(f"{stem}-{f'{_safe(task)}-' * bool(task)}{way}way-{query}query", title, "shots", lines)
        if lines := _over_seeds(methods, lambda run: (next(iter(run.scores)).metric, run.adaptation)):
            yield _plot(f"{stem}-adaptation", f"{about}: adaptation to a validation task", "gradient steps", lines)
        sweeps = [sweep for section in own for sweep in section.sweeps if _DEPTH in sweep.varied]
        for place, (condition, lines) in enumerate(_by_depth(sweeps, without_paths).items(), start=1):
            yield _plot(f"{stem}-depth-{place}", f"{about}: {condition}, with 95% intervals", "copied blocks", lines)
        if panels := [(method.name, method.row.runs[0].points) for method in methods if method.row.runs[0].points]:
            yield _panels(f"{stem}-features", f"{about}: features of both domains", panels, _draw_domains)
        if fits := [(method.name, method.row.runs[0].fit) for method in methods if method.row.runs[0].fit]:
            yield _panels(f"{stem}-fit", f"{about}: one task, before and after adaptation", fits, _draw_fit)


def plots_of_searches(searches: Iterable[Search]) -> Iterator[Plot]:
    alike = defaultdict(list)
    for search in searches:
        alike[search.dataset, next(iter(search.best_after.values())).metric].append(search)
    for number, ((dataset, metric), own) in enumerate(alike.items(), start=1):
        with _styled():
            figure = Figure(figsize=(8, 4), layout="constrained")
            axes, title = figure.subplots(), f"{dataset}: the best validation score of each search"
            for name, _, best_after in own[:_MOST_LINES]:
                values = [metric.scale * best.value for best in best_after.values()]
                axes.step(list(best_after), values, where="post", marker="o", markersize=3, label=printable(name))
            axes.set(title=printable(title), xlabel="trials", ylabel=printable(metric.label))
            axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
            axes.legend(frameon=False)
            plot = _saved(f"search-{number}", title, figure)
        yield plot


def _safe(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9]+", "_", name)[:40]


def _over_seeds(methods: Sequence[_Method], curve_of: Callable[[FinishedRun], tuple[Metric, Curve]]) -> list[_Line]:
    """The band runs from the worst seed to the best. One plot has one metric: that of the first line."""
    lines: list[_Line] = []
    for method in methods:
        at, curves = defaultdict(list), [*map(curve_of, method.row.training_runs)]
        for step, value in (point for _, curve in curves for point in curve.items()):
            at[step].append(value)
        if at and (not lines or curves[0][0] == lines[0][1]):
            points = [(x, np.mean(ys), min(ys), max(ys)) for x, ys in sorted(at.items())]
            lines.append((method, curves[0][0], np.array(points)))
    return lines


def _by_shots(methods: Sequence[_Method], split: str) -> dict[tuple[str, int, int], list[_Line]]:
    lines = defaultdict(list)
    for method in methods:
        points = defaultdict(list)
        for condition, estimate in method.row.estimates.items():
            if condition.split == split:
                is_usual = not (condition.task or condition.sampler or in_a_heading(condition.metric.name))
                kind = "" if is_usual else re.sub(r" ?\d+-shot", "", str(condition)).strip()
                points[kind, condition.way, condition.query].append((condition.shot, estimate))
        for key, own in points.items():
            lines[key].append((method, own[0][1].metric, _points(own)))
    return {key: own for key, own in sorted(lines.items()) if any(points[:, 0].any() for *_, points in own)}


def _by_depth(sweeps: Sequence[Candidates], without_paths: Callable[[str], str]) -> dict[Condition, list[_Line]]:
    """A line for each combination of the other keys that varied."""
    found: dict[Condition, dict[str, list[Configuration]]] = defaultdict(lambda: defaultdict(list))
    for sweep in sweeps:
        for condition, column in sweep.columns.items():
            for row in (row for row in column.estimates if row.values[_DEPTH] is not None):
                others = [f"{key}={shown(row.values.get(key))}" for key in sweep.varied if key != _DEPTH]
                found[condition][" ".join(others) or row.values["method"]].append(row)
    return {
        condition: [
            (
                _Method(without_paths(name), rows[0], f"C{place}"),
                condition.metric,
                _points((row.values[_DEPTH], row.estimates[condition]) for row in rows),
            )
            for place, (name, rows) in enumerate(sorted(lines.items())[:_MOST_LINES])
        ]
        for condition, lines in found.items()
    }


def _points(estimates: Iterable[tuple[int, Estimate]]) -> np.ndarray:
    return np.array(sorted((x, e.value, e.value - e.ci95, e.value + e.ci95) for x, e in estimates))


@contextmanager
def _styled() -> Iterator[None]:
    with rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


@_styled()
def _panels(name: str, title: str, panels: Sequence[tuple[str, Any]], draw: Callable[[Axes, Any], None]) -> Plot:
    columns = min(len(panels), _PANELS_IN_A_ROW)
    rows = math.ceil(len(panels) / columns)
    figure = Figure(figsize=(4 * columns, 3.5 * rows), layout="constrained")
    for place, (method, points) in enumerate(panels, start=1):
        draw(axes := figure.add_subplot(rows, columns, place), points)
        axes.set_title(textwrap.fill(printable(method), 40, max_lines=2))
        axes.legend(frameon=False)
    return _saved(name, title, figure)


def _draw_domains(axes: Axes, points: Sequence[Point]) -> None:
    for domain in ("source", "target"):
        own = [point for point in points if point.domain == domain]
        axes.scatter([point.x for point in own], [point.y for point in own], 8, alpha=0.5, label=domain)
    axes.set(xlabel="first two principal components", xticks=[], yticks=[])


def _draw_fit(axes: Axes, points: Sequence[tuple[str, float, float]]) -> None:
    for curve, style in {"target": "k-", "before": "C1:", "after": "C0--", "support": "k^"}.items():
        if own := [(x, y) for name, x, y in points if name == curve]:
            axes.plot(*np.transpose(own), style, label=curve)


def _saved(name: str, title: str, figure: Figure) -> Plot:
    figure.savefig(png := io.BytesIO(), format="png", dpi=130)
    figure.savefig(pdf := io.BytesIO(), format="pdf", metadata={"CreationDate": None})
    return Plot(name, title, png.getvalue(), pdf.getvalue())


def _plot(name: str, title: str, across: str, lines: Sequence[_Line]) -> Plot:
    with _styled():
        figure = Figure(figsize=(8, 4), layout="constrained")
        axes, handles = figure.subplots(), []
        for method, metric, points in lines:
            xs, (middle, low, high) = points[:, 0], metric.scale * points[:, 1:].T
            dashes = "--" if method.row.values["transductive"] else "-"
            handles += axes.plot(xs, middle, dashes, color=method.colour, marker="o", markersize=3)
            axes.fill_between(xs, low, high, color=method.colour, alpha=0.2, linewidth=3 * (len(xs) == 1))
        axes.set(title=printable(title), xlabel=across, ylabel=printable(lines[0][1].label))
        if across == "gradient steps":  # most happens in the first few
            axes.set_xscale("symlog", linthresh=1, linscale=0.3)
            axes.set_xticks(sorted({x for *_, points in lines for x in points[:, 0]}))
            axes.xaxis.set_major_formatter(ScalarFormatter())
        elif across == "shots":
            axes.set_xticks(sorted({x for *_, points in lines for x in points[:, 0]}))
        else:
            axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        names = [textwrap.fill(printable(method.name), 32, max_lines=3) for method, *_ in lines]
        figure.legend(handles, names, loc="outside right center", frameon=False, fontsize="small")
        return _saved(name, title, figure)
