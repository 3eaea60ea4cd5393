"""The CSV files of a run: a row an episode, a class, a query or a point of a plot."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fewshot.data.table import read_columns
from fewshot.errors import UsageError
from fewshot.reporting.spreadsheet import write_rows
from fewshot.runs.atomic import replacing
from fewshot.runs.layout import EPISODES, FEATURES

SETTING = ("split", "way", "shot")


class Point(NamedTuple):
    domain: str
    label: str
    x: float
    y: float


def write_points(folder: Path, points: Iterable[Point]) -> None:
    with replacing(folder / FEATURES) as partial:
        write_rows(partial, Point._fields, points)


def read_points(folder: Path) -> list[Point]:
    rows = read_columns(folder / FEATURES, Point._fields) if (folder / FEATURES).exists() else []
    return [Point(domain, label, float(x), float(y)) for _, (domain, label, x, y) in rows]


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with replacing(path) as partial:
        write_rows(partial, [*SETTING, *columns], rows)


def read_accuracies(folder: Path, episodes: Sequence[int]) -> list[np.ndarray]:
    """Each episode's accuracy, for each row of the results, given how many episodes those rows have."""
    path = folder / EPISODES
    try:
        values = np.loadtxt(path, delimiter=",", skiprows=1, usecols=len(SETTING) + 1, ndmin=1, encoding="utf-8")
    except (OSError, ValueError) as error:
        raise UsageError(f"{path} is missing or damaged ({error}).") from error
    if len(values) != sum(episodes):
        raise UsageError(f"{path} has {len(values)} episodes, and the results speak of {sum(episodes)}.")
    return np.split(values, np.cumsum(episodes)[:-1])
