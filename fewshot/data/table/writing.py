"""Rows as a CSV, TSV, JSON or Excel file, in which users' text stays text."""

import csv
import io
import json
import re
from collections.abc import Collection, Iterable
from itertools import count
from pathlib import Path
from typing import Any, TypeVar

from fewshot.errors import UsageError

WORKBOOK_SUFFIX = ".xlsx"
JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
TABLE_SUFFIXES = (".csv", ".tsv", WORKBOOK_SUFFIX, *JSON_SUFFIXES)
_STARTS_A_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_SIGNED_NUMBER = re.compile(r"[+-][\d.,]+([eE][+-]?\d+)?")
_MOST_ROWS = 2**20
Cell = TypeVar("Cell")


def write_rows(path: Path, rows: Iterable[Iterable[object]], suffix: str = ".csv") -> None:
    """Straight into the file, for a caller that publishes it under a name with that suffix. A header comes first."""
    if suffix == WORKBOOK_SUFFIX:
        return _write_workbook(path, rows)
    if suffix in JSON_SUFFIXES:
        keys: list[str] = []
        for name in next(rest := iter(rows)):
            keys.append(unused_name(str(name), {key.casefold() for key in keys}))
        entries = (dict(zip(keys, (None if cell == "" else cell for cell in row), strict=False)) for row in rest)
        return write_entries(path, entries, suffix)
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        csv.writer(file, delimiter="\t" if suffix == ".tsv" else ",").writerows(map(as_text, row) for row in rows)


def write_entries(path: Path, entries: Iterable[dict[str, Any]], suffix: str) -> None:
    """As one JSON list, or as JSON Lines."""
    lines = (json.dumps(entry, ensure_ascii=False) for entry in entries)
    text = "[\n" + ",\n".join(lines) + "\n]\n" if suffix == ".json" else "".join(f"{line}\n" for line in lines)
    path.write_text(text, encoding="utf-8", errors="backslashreplace", newline="")


def as_text(cell: Cell) -> Cell | str:
    """A spreadsheet would run what looks like a formula. A number such as -1 is none."""
    is_formula = isinstance(cell, str) and _STARTS_A_FORMULA.match(cell) and not _SIGNED_NUMBER.fullmatch(cell)
    return f"'{cell}" if is_formula else cell


def without_apostrophe(cell: str) -> str:
    """The inverse of `as_text`."""
    return cell[1:] if cell.startswith("'") and _STARTS_A_FORMULA.match(cell, 1) else cell


def unused_name(name: str, taken: Collection[str]) -> str:
    """`taken` is in lower case."""
    candidates = (name if number == 1 else f"{name} ({number})" for number in count(1))
    return next(each for each in candidates if each.casefold() not in taken)


def _write_workbook(path: Path, rows: Iterable[Iterable[object]]) -> None:
    import openpyxl

    from fewshot.data.table.sheet_xml import Package

    (empty := openpyxl.Workbook()).save(buffer := io.BytesIO())
    sheet = (package := Package(buffer.getvalue())).sheet(empty.sheetnames[0])
    for line, row in enumerate(rows, start=1):
        if line > _MOST_ROWS:
            raise UsageError(f"A workbook holds {_MOST_ROWS:,} rows. Write a CSV.")
        for column, value in enumerate(row, start=1):
            sheet.put((line, column), value)
    path.write_bytes(package.saved())
