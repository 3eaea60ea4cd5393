"""The course of each search below a folder: its best validation score after each trial."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple

from fewshot.errors import UsageError
from fewshot.metrics import Figure
from fewshot.runs.layout import read_json
from fewshot.runs.results import validation_figure
from fewshot.runs.upgrades import upgraded_results


class Search(NamedTuple):
    name: str
    dataset: str
    best_after: dict[int, Figure]  # by the number of trials


def searches_in(roots: Sequence[Path]) -> Iterator[Search]:
    folders = {
        folder for root in roots for depth in ("", "*/", "*/*/") for folder in root.glob(f"{depth}sweeps/search-*")
    }
    for folder in sorted(folders):
        figures, best_after, dataset = list[Figure](), {}, ""
        with suppress(UsageError, LookupError, TypeError):  # the last trial, or a damaged one
            for number in count():
                trial = read_json(folder / f"job{number}.json")
                results = trial["results"] and upgraded_results({"format": trial["format"]} | trial["results"])
                if figure := results and validation_figure(results):
                    figures, dataset = [*figures, figure], results["dataset"]
                if figures:
                    best_after[number + 1] = max(figures, key=lambda each: each.merit)
        if best_after:
            yield Search(folder.name.removeprefix("search-"), dataset, best_after)
