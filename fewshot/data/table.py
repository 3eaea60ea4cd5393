"""Named columns of a CSV file, as text."""

import csv
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from fewshot.errors import UsageError, first_few

_SEPARATORS = ",;\t"  # a spreadsheet picks one by its language


class Row(NamedTuple):
    line: int
    cells: list[str]  # of the columns that were asked for; empty where an optional one is absent


def read_columns(path: Path, required: Sequence[str], optional: Sequence[str] = (), cure: str = "") -> list[Row]:
    """The header is the first line that names the required columns, in any case. If none does, `cure` is told."""
    try:
        with path.open(encoding="utf-8-sig", newline="") as stream:
            lines = list(stream)
    except UnicodeDecodeError as error:
        raise UsageError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8'.") from error
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from error
    start, separator, header = _header(path, lines, required, cure)
    wanted = [name.casefold() for name in (*required, *optional)]
    if twice := [name for name in wanted if header.count(name) > 1]:
        raise UsageError(f"{path} has two columns named '{twice[0]}'. Rename one.")
    places = [header.index(name) if name in header else len(header) for name in wanted]

    rows, reader, line = [], csv.reader(lines[start:], delimiter=separator, strict=True, skipinitialspace=True), start
    try:
        for cells in reader:
            if "".join(cells[len(header) :]).strip():
                raise csv.Error(f"it has more cells than the header; put quotes around a cell that holds {separator!r}")
            if "".join(cells).strip():
                rows.append(Row(line + 1, [cells[place].strip() if place < len(cells) else "" for place in places]))
            line = start + reader.line_num
    except csv.Error as error:
        raise UsageError(f"{path}, line {line + 1}: {error}.") from error
    return rows


def _header(path: Path, lines: list[str], required: Sequence[str], cure: str) -> tuple[int, str, list[str]]:
    """Its line number, its separator and its names."""
    for number, line in enumerate(lines[:20], start=1):
        for separator in _SEPARATORS:
            cells = next(csv.reader([line[: csv.field_size_limit()]], delimiter=separator, skipinitialspace=True), [])
            names = [cell.strip().casefold() for cell in cells]
            if all(name.casefold() in names for name in required):
                return number, separator, names
    first = next((line.strip() for line in lines if line.strip()), "")
    raise UsageError(f"{path} has no header with the columns {first_few(required)}; it begins {first[:80]!r}. {cure}")
