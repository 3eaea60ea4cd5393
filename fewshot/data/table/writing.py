"""Rows as a CSV, TSV or Excel file, in which users' text stays text."""

import csv
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeVar

from fewshot.errors import UsageError

WORKBOOK_SUFFIX = ".xlsx"
_STARTS_A_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_SIGNED_NUMBER = re.compile(r"[+-][\d.,]+([eE][+-]?\d+)?")
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_MOST_ROWS, _LONGEST_CELL = 2**20, 2**15 - 1
Cell = TypeVar("Cell")


def write_rows(path: Path, rows: Iterable[Iterable[object]], suffix: str = ".csv", keeps_numbers: bool = False) -> None:
    """Straight into the file, for a caller that publishes it under a name with that suffix."""
    if suffix == WORKBOOK_SUFFIX:
        return _write_workbook(path, rows)

    def safe(cell: object) -> object:
        return cell if keeps_numbers and _SIGNED_NUMBER.fullmatch(str(cell)) else as_text(cell)

    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        csv.writer(file, delimiter="\t" if suffix == ".tsv" else ",").writerows(map(safe, row) for row in rows)


def as_text(cell: Cell) -> Cell | str:
    return f"'{cell}" if isinstance(cell, str) and _STARTS_A_FORMULA.match(cell) else cell


def without_apostrophe(cell: str) -> str:
    """The inverse of `as_text`."""
    return cell[1:] if cell.startswith("'") and _STARTS_A_FORMULA.match(cell, 1) else cell


def put(cell: Any, value: object) -> None:
    """Into a workbook's cell. openpyxl would take text for a formula or an error code by how it begins."""
    if not isinstance(value, str):
        cell.value = value
    elif len(value) > _LONGEST_CELL:
        raise UsageError(
            f"A workbook's cell holds {_LONGEST_CELL:,} characters, and {value[:30]!r} has more. Write a CSV."
        )
    elif value:
        cell.value = _NOT_IN_XML.sub(lambda found: ascii(found[0])[1:-1], value)
        cell.data_type = "s"


def _write_workbook(path: Path, rows: Iterable[Iterable[object]]) -> None:
    import openpyxl

    book = openpyxl.Workbook()
    for line, row in enumerate(rows, start=1):
        if line > _MOST_ROWS:
            raise UsageError(f"A workbook holds {_MOST_ROWS:,} rows. Write a CSV.")
        for column, value in enumerate(row, start=1):
            put(book.worksheets[0].cell(line, column), value)
    book.save(path)
