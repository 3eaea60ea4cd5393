"""`results.json`. Its presence marks a run as finished, so it is written last."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fewshot.errors import UsageError
from fewshot.runs.atomic import write_atomically
from fewshot.runs.formats import FORMAT, require_known_format
from fewshot.runs.layout import RESULTS

Results = dict[str, Any]


def write_results(folder: Path, results: Mapping[str, Any]) -> Results:
    write_atomically(folder / RESULTS, (json.dumps({"format": FORMAT, **results}, indent=2) + "\n").encode())
    return read_results(folder)


def is_finished(folder: Path) -> bool:
    return (folder / RESULTS).exists()


def read_results(folder: Path) -> Results:
    path = folder / RESULTS
    try:
        results = json.loads(path.read_bytes())
    except ValueError as error:
        raise UsageError(f"{path} is damaged ({error}). Remove it, and the same command writes it again.") from error
    require_known_format(results, path)
    return results
