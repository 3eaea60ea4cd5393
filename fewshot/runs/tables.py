"""The CSV files of a run: a row an episode, a class or a query."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from fewshot.errors import UsageError
from fewshot.reporting.spreadsheet import write_rows
from fewshot.runs.atomic import replacing
from fewshot.runs.layout import EPISODES

SETTING = ("split", "way", "shot")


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
