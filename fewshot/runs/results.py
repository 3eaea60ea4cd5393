"""The content of `results.json`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from statistics import fmean
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field, FiniteFloat, ValidationError, create_model

from fewshot.config.options import Natural
from fewshot.errors import UsageError
from fewshot.metrics import Figure, Metric, metrics_of
from fewshot.runs.layout import read_json
from fewshot.runs.upgrades import upgraded_results

Results = dict[str, Any]


def read_results(path: Path) -> Results:
    hint = "Remove it, and the same command writes it again."
    results = upgraded_results(read_json(path, hint))
    try:
        _form().model_validate(results)
        rows = [*results["results"], *results.get("appearances", ()), results["selection"]]
        wrong = "" if {row["metric"] for row in rows} <= metrics_of(results).keys() else "metrics"
    except ValidationError as error:
        wrong = ".".join(part for part in error.errors()[0]["loc"] if isinstance(part, str))
    if wrong:
        raise UsageError(f"{path} is damaged: '{wrong}' is missing, or not as it was written. {hint}")
    return results


@cache
def _form() -> Any:
    """What later commands read."""
    measured = {"split": str, "way": Natural, "metric": str, "value": FiniteFloat, "ci95": FiniteFloat}
    of_episodes = {"shot": Natural, "query": Natural, "episodes": Natural, "episodes_id": str}
    row = _group(measured | of_episodes, task=str, sampler=str, sd=FiniteFloat)
    required = {
        **dict.fromkeys(("method", "dataset", "backbone", "protocol"), str),
        **dict.fromkeys(("notes", "flags", "note_codes"), list[str]),
        **{"seed": Natural, "step": Natural, "transductive": bool, "pretrained": str | None},
        "results": Annotated[_list(row), Field(min_length=1)],
        "metrics": _list(_group({"name": str, "higher_is_better": bool, "in_percent": bool}, "forbid")),
        "hardest_classes": _list(_group({"class": str})),
        "selection": _group({"rule": str, "metric": str, "val_value": FiniteFloat | None}),
        "data": _group({"fingerprint": str, "benchmark": bool}),
        "recipe": _group({"kind": str, "source": str | None, "changed": list[str]}),
    }
    return _group(
        required,
        task_benchmark=str,
        selects_on=str,
        examples_seen=Natural,
        appearances=_list(_group(measured)),
        validations=_list(_group({"step": Natural, "value": FiniteFloat})),
        adaptation=_list(_group({"steps": Natural, "value": FiniteFloat})),
    )


def _group(required: dict[str, Any], extra: Literal["ignore", "forbid"] = "ignore", **optional: Any) -> Any:
    fields = {name: (kind, None if name in optional else ...) for name, kind in (required | optional).items()}
    return create_model("Group", __config__=ConfigDict(strict=True, extra=extra), **fields)  # type: ignore[call-overload]


def _list(entry: Any) -> Any:
    return list[entry]


@dataclass(frozen=True)
class ProtocolRecord:
    """What a protocol writes into the results, so that a report or a search need not guess how to read the rows."""

    protocol: str
    task_benchmark: str | None = None  # the data sets that end in this benchmark's fixed tasks share a table
    selects_on: str | None = None  # the task of the rows that choose between checkpoints or runs, if not all do
    without_episodes: bool = False

    @staticmethod
    def of(results: Mapping[str, Any]) -> "ProtocolRecord":
        return ProtocolRecord(**{key: results[key] for key in ProtocolRecord.__annotations__ if key in results})

    def choosing(self, rows: Sequence[tuple[str, Metric]]) -> list[int]:
        """Of rows with these tasks and metrics, the places of those that choose. They have one metric."""
        places = [place for place, (task, _) in enumerate(rows) if task.startswith(self.selects_on or "")]
        places = places or list(range(len(rows)))
        return [place for place in places if rows[place][1] == rows[places[0]][1]]

    def to_choose_by(self, rows: Sequence[tuple[str, Metric]], values: Sequence[float]) -> Figure:
        places = self.choosing(rows)
        return Figure(rows[places[0]][1], fmean(values[place] for place in places))


def validation_figure(results: Mapping[str, Any]) -> Figure | None:
    """Of the rows on the validation split, averaged over their ways and shots."""
    if not (rows := [row for row in results["results"] if row["split"] == "val"]):
        return None
    named = [(row.get("task", ""), metrics_of(results)[row["metric"]]) for row in rows]
    return ProtocolRecord.of(results).to_choose_by(named, [row["value"] for row in rows])
