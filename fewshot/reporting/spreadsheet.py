"""CSV in which users' text stays text."""

import csv
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

_STARTS_A_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")


def write_rows(path: Path, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        table = csv.writer(file)
        table.writerow(map(_as_text, columns))
        table.writerows(map(_as_text, row) for row in rows)


def _as_text(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _STARTS_A_FORMULA.match(cell) else cell
