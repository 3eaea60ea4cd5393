"""`results.json`, and each episode's accuracy beside it."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from fewshot.errors import UsageError
from fewshot.runs.atomic import write_atomically
from fewshot.runs.folder import EPISODES, RESULTS
from fewshot.runs.formats import FORMAT, require_known_format

Results = dict[str, Any]


def write_results(folder: Path, results: Mapping[str, Any], accuracies: Sequence[Sequence[float]]) -> Results:
    """`accuracies` has a list for each row of `results["results"]`."""
    lines = ["split,way,shot,episode,accuracy"]
    for row, of_row in zip(results["results"], accuracies, strict=True):
        lines += [f"{row['split']},{row['way']},{row['shot']},{index},{value}" for index, value in enumerate(of_row)]
    write_atomically(folder / EPISODES, "\n".join([*lines, ""]).encode())
    # Last, since its presence marks the run as finished.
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
