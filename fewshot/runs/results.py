"""The content of `results.json`."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from types import NoneType
from typing import Any

from fewshot.errors import UsageError
from fewshot.runs.layout import read_json
from fewshot.runs.upgrades import upgraded_results

Results = dict[str, Any]

_NUMBER = (int, float)
_SCORE = {"split": str, "way": int, "accuracy": _NUMBER, "ci95": _NUMBER, "sd?": _NUMBER}
# What later commands read. A list stands for any number of such entries, and a key with ? may be absent.
_FORM = {
    **dict.fromkeys(("method", "dataset", "backbone", "protocol", "task_benchmark?", "selects_on?"), str),
    **{"seed": int, "step": int, "transductive": bool, "pretrained": (str, NoneType), "notes": [str]},
    "results": [
        _SCORE | {"shot": int, "query": int, "episodes": int, "episodes_id": str, "task?": str, "sampler?": str}
    ],
    "appearances?": [_SCORE],
    "hardest_classes": [{"class": str, "accuracy": _NUMBER}],
    "selection": {"rule": str, "val_accuracy": (*_NUMBER, NoneType)},
    "data": {"fingerprint": str, "benchmark": bool},
    "recipe": {"kind": str, "source": (str, NoneType), "changed": [str]},
    "flags": [str],
    "note_codes": [str],
    "examples_seen?": int,
    "validations?": [{"step": int, "accuracy": _NUMBER}],
    "adaptation?": [{"steps": int, "accuracy": _NUMBER}],
}


def read_results(path: Path) -> Results:
    cure = "Remove it, and the same command writes it again."
    results = upgraded_results(read_json(path, cure))
    if wrong := next(_misfits(results, _FORM, ""), None) or (not results["results"] and ".results"):
        raise UsageError(f"{path} is damaged: '{wrong[1:]}' is missing, or not as it was written. {cure}")
    return results


def _misfits(value: Any, form: Any, key: str) -> Iterator[str]:
    if not isinstance(value, type(form) if isinstance(form, dict | list) else form):
        yield key
    elif isinstance(form, dict):
        for name, own in form.items():
            if (bare := name.removesuffix("?")) == name or bare in value:
                yield from _misfits(dict(value).get(bare, ...), own, f"{key}.{bare}")
    elif isinstance(form, list):
        for entry in value:
            yield from _misfits(entry, form[0], key)
    elif isinstance(value, _NUMBER) and not 0 <= value < 2**63:
        yield key


@dataclass(frozen=True)
class ProtocolRecord:
    """What a protocol writes into the results, so that a report or a search need not guess how to read the rows."""

    protocol: str
    task_benchmark: str | None = None  # the data sets that end in this benchmark's fixed tasks share a table
    selects_on: str | None = None  # where several rows are on the validation split, the task of those that may choose

    @staticmethod
    def of(results: Mapping[str, Any]) -> "ProtocolRecord":
        return ProtocolRecord(results["protocol"], results.get("task_benchmark"), results.get("selects_on"))
