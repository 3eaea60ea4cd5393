"""A protocol's scores as a run stores them: in `results.json`, and by episode, class and query in CSV files."""

from collections.abc import Callable, Iterator, Sequence
from operator import itemgetter
from typing import Any

from fewshot import ranks
from fewshot.engine.scores import Score
from fewshot.protocols.base import Protocol
from fewshot.runs import layout
from fewshot.runs.csv_files import CONDITION, write_csv
from fewshot.runs.run import Run

_HARDEST_CLASSES = 10


def results_of(protocol: Protocol, scores: Sequence[Score]) -> dict[str, Any]:
    return {
        **{key: value for key, value in vars(protocol.record).items() if value},
        "results": [score.row() for score in scores],
        "hardest_classes": sorted(scores[0].class_rows(), key=itemgetter(scores[0].metric.key))[:_HARDEST_CLASSES],
    }


def write_tables(protocol: Protocol, scores: Sequence[Score], run: Run) -> None:
    """All ranks call this, and the first writes."""
    settings, last = protocol.settings, ["task"] if any("task" in score.condition for score in scores) else []

    def write(name: str, columns: Sequence[str], rows_of: Callable[[Score], Iterator[Any]]) -> None:
        rows = (
            (score.split_name, of["way"], of["shot"], *row, *(of.get(key, "") for key in last))
            for score in scores
            for of in [score.condition]
            for row in rows_of(score)
        )
        ranks.on_first(lambda: write_csv(run.folder / name, [*CONDITION, *columns, *last], rows, settings.overwrite))

    key = keys.pop() if len(keys := {score.metric.key for score in scores}) == 1 else "value"
    write(layout.EPISODES, ("episode", key), lambda score: enumerate(score.values.tolist()))
    if first := next(scores[0].class_rows(), None):
        write(layout.CLASSES, list(first), lambda score: map(dict.values, score.class_rows()))
    if settings.eval.per_query:
        columns = ("episode", "input", "class", "predicted", "confidence", "correct")
        write(layout.QUERIES, columns, lambda score: score.query_rows(protocol.data))
