"""Named columns of a CSV, TSV or JSON file, of a workbook or of a data frame, as text."""

from collections.abc import Sequence
from pathlib import Path

from fewshot.data.table.base import Row, Table
from fewshot.data.table.delimited import Delimited
from fewshot.data.table.json_table import JsonTable
from fewshot.data.table.writing import JSON_SUFFIXES, WORKBOOK_SUFFIX
from fewshot.errors import UsageError

OTHER_WORKBOOKS = (".xls", ".xlsm", ".xlsb", ".ods", ".numbers")


def open_table(path: Path, encoding: str | None = None) -> Table:
    if (suffix := path.suffix.lower()) in OTHER_WORKBOOKS:
        raise UsageError(f"{path} is a workbook of another kind. Save it as .xlsx, or as 'CSV UTF-8'.")
    if suffix == WORKBOOK_SUFFIX:
        from fewshot.data.table.workbook import Workbook  # its libraries are slow to import

        return Workbook(path)
    return (JsonTable if suffix in JSON_SUFFIXES else Delimited)(path, encoding)


def read_columns(
    path: Path, required: Sequence[str], optional: Sequence[str] = (), hint: str = "", encoding: str | None = None
) -> list[Row]:
    return open_table(path, encoding).columns(required, optional, hint)


def other_columns(path: Path, required: Sequence[str], hint: str) -> list[str]:
    """The names besides the required ones, in lower case."""
    return [name for name in open_table(path).names(required, hint) if name and name not in required]
