"""Publishing a table, and reading those of a run."""

from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fewshot.data.table import read_columns
from fewshot.data.table.writing import write_rows
from fewshot.errors import UsageError
from fewshot.runs.layout import EPISODES, FEATURES, FIT
from fewshot.runs.overwriting import publishing

CONDITION = ("split", "way", "shot")  # the first columns of a table of episodes, classes or queries
FIT_COLUMNS = ("curve", "x", "y")


class Point(NamedTuple):
    domain: str
    label: str
    x: float
    y: float


def write_csv(path: Path, columns: Sequence[str], rows: Iterable[Iterable[object]], overwrite: bool = False) -> None:
    """Or another format, if the path names one."""
    with publishing(path, overwrite) as partial:
        write_rows(partial, chain([columns], rows), path.suffix.lower())


def read_points(folder: Path) -> list[Point]:
    rows = read_columns(folder / FEATURES, Point._fields) if (folder / FEATURES).exists() else []
    return [Point(domain, label, float(x), float(y)) for _, (domain, label, x, y) in rows]


def read_fit(folder: Path) -> list[tuple[str, float, float]]:
    rows = read_columns(folder / FIT, FIT_COLUMNS) if (folder / FIT).exists() else []
    return [(curve, float(x), float(y)) for _, (curve, x, y) in rows]


def read_values(folder: Path, episodes: Sequence[int]) -> list[np.ndarray]:
    """Each episode's value, for each row of the results, given how many episodes those rows have."""
    path = folder / EPISODES
    try:
        values = np.loadtxt(path, delimiter=",", skiprows=1, usecols=len(CONDITION) + 1, ndmin=1, encoding="utf-8")
    except (OSError, ValueError) as error:
        raise UsageError(f"{path} is missing or damaged ({error}).") from error
    if len(values) != sum(episodes):
        raise UsageError(f"{path} has {len(values)} episodes, and the results speak of {sum(episodes)}.")
    return np.split(values, np.cumsum(episodes)[:-1])
