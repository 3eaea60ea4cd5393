"""Named columns of a CSV, TSV or JSON file, of a workbook or of a data frame, as text."""

from collections.abc import Sequence
from pathlib import Path

from fewshot.data.table.base import Row, Table
from fewshot.data.table.delimited import Delimited
from fewshot.data.table.json_table import JsonTable
from fewshot.data.table.workbook import Workbook
from fewshot.data.table.writing import WORKBOOK_SUFFIX
from fewshot.errors import UsageError

_JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
TABLE_SUFFIXES = (".csv", ".tsv", WORKBOOK_SUFFIX, *_JSON_SUFFIXES)
OTHER_WORKBOOKS = (".xls", ".xlsm", ".xlsb", ".ods", ".numbers")


def open_table(path: Path) -> Table:
    if (suffix := path.suffix.lower()) in OTHER_WORKBOOKS:
        raise UsageError(f"{path} is a workbook of another kind. Save it as .xlsx, or as 'CSV UTF-8'.")
    return (
        Workbook(path)
        if suffix == WORKBOOK_SUFFIX
        else JsonTable(path)
        if suffix in _JSON_SUFFIXES
        else Delimited(path)
    )


def read_columns(path: Path, required: Sequence[str], optional: Sequence[str] = (), hint: str = "") -> list[Row]:
    return open_table(path).columns(required, optional, hint)


def other_columns(path: Path, required: Sequence[str], hint: str) -> list[str]:
    """The names besides the required ones, in lower case."""
    return [name for name in open_table(path).grid(required, hint).names if name and name not in required]
