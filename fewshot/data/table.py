"""Named columns of a CSV, TSV or JSON file, as text."""

import csv
import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from fewshot.errors import UsageError, first_few

_SEPARATORS = ",;\t"  # a spreadsheet picks one by its language
_NO_SEPARATOR = "\x1f"
_WELL_QUOTED = re.compile(r'"([^"]|"")*"')
_JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
TABLE_SUFFIXES = (".csv", ".tsv", *_JSON_SUFFIXES)
_MOST_BYTES = 2**30


class Row(NamedTuple):
    line: int  # in a JSON list, the number of the entry
    cells: list[str]  # of the columns that were asked for; empty where an optional one is absent


def read_columns(path: Path, required: Sequence[str], optional: Sequence[str] = (), cure: str = "") -> list[Row]:
    """Names match in any case. Where the required ones are not there, `cure` is told."""
    read = _json_rows if path.suffix.lower() in _JSON_SUFFIXES else _csv_rows
    return read(path, _lines(path), required, optional, cure)


def other_columns(path: Path, required: Sequence[str], cure: str) -> list[str]:
    """Of a CSV or TSV file: the names besides the required ones, in lower case."""
    return [name for name in _header(path, _lines(path), required, cure)[2] if name and name not in required]


def _lines(path: Path) -> list[str]:
    if path.suffix.lower() in (".xlsx", ".xls", ".ods", ".numbers"):
        raise UsageError(f"{path} is a workbook. Save it as 'CSV UTF-8'.")
    try:
        if path.stat().st_size > _MOST_BYTES:
            raise UsageError(f"{path} is larger than 1 GiB, the limit for a table. Use a part of it.")
        with path.open(encoding="utf-8-sig", newline="") as stream:
            return list(stream)
    except UnicodeDecodeError as error:
        raise UsageError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8'.") from error
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from error


def _csv_rows(path: Path, lines: list[str], required: Sequence[str], optional: Sequence[str], cure: str) -> list[Row]:
    """The header is the first line that names the required columns."""
    start, separator, header = _header(path, lines, required, cure)
    wanted = [name.casefold() for name in (*required, *optional)]
    if twice := [name for name in wanted if header.count(name) > 1]:
        raise UsageError(f"{path} has two columns named '{twice[0]}'. Rename one.")
    places = [header.index(name) if name in header else len(header) for name in wanted]

    quote = None if separator == "\t" and _quotes_are_text(lines[start:], len(header)) else '"'
    reader = csv.reader(lines[start:], delimiter=separator, quotechar=quote, strict=True, skipinitialspace=True)
    rows, line = [], start
    try:
        for cells in reader:
            if "".join(cells[len(header) :]).strip():
                raise csv.Error(f"it has more cells than the header; put quotes around a cell that holds {separator!r}")
            if "".join(cells).strip():
                rows.append(Row(line + 1, [cells[place].strip() if place < len(cells) else "" for place in places]))
            line = start + reader.line_num
    except csv.Error as error:
        quotes = " A cell that begins with a quote must be put in quotes, with its own doubled."
        is_of_quotes = "expected" in str(error)
        raise UsageError(f"{path}, line {line + 1}: {error}.{quotes * is_of_quotes}") from error
    return rows


def _quotes_are_text(lines: list[str], width: int) -> bool:
    """Spreadsheets quote the cells of a TSV file. Data sets such as GLUE do not, and a quote could swallow rows."""
    rows = [line.rstrip("\r\n").split("\t") for line in lines if line.strip()]
    quoted = (cell.strip() for row in rows for cell in row if cell.lstrip().startswith('"'))
    return all(len(row) == width for row in rows) and not all(map(_WELL_QUOTED.fullmatch, quoted))


def _header(path: Path, lines: list[str], required: Sequence[str], cure: str) -> tuple[int, str, list[str]]:
    """Its line number, its separator and its names."""
    for number, line in enumerate(lines[:20], start=1):
        for separator in _SEPARATORS[:: -1 if path.suffix.lower() == ".tsv" else 1]:
            cells = next(csv.reader([line[: csv.field_size_limit()]], delimiter=separator, skipinitialspace=True), [])
            names = [cell.strip().casefold() for cell in cells]
            if all(name.casefold() in names for name in required):
                # One column does not show its separator, and the other two would stand in its cells unquoted.
                return number, separator if names[1:] else _NO_SEPARATOR, names
    first = next((line.strip() for line in lines if line.strip()), "")
    raise UsageError(f"{path} has no header with the columns {first_few(required)}; it begins {first[:80]!r}. {cure}")


def _json_rows(path: Path, lines: list[str], required: Sequence[str], optional: Sequence[str], cure: str) -> list[Row]:
    """An object a line, or one list of objects."""
    if next((line.lstrip() for line in lines if line.strip()), "").startswith("["):
        entries = list(enumerate(_parsed(path, "".join(lines), 1), start=1))
    else:
        entries = [(number, _parsed(path, line, number)) for number, line in enumerate(lines, 1) if line.strip()]
    rows = []
    for number, entry in entries:
        values = {key.strip().casefold(): value for key, value in entry.items()} if isinstance(entry, dict) else {}
        if absent := [name for name in required if name.casefold() not in values]:
            raise UsageError(f"{path}, line {number}: expected an object with the key '{absent[0]}'. {cure}")
        cells = []
        for name in (*required, *optional):
            if isinstance(value := values.get(name.casefold()), list | dict):
                raise UsageError(f"{path}, line {number}: '{name}' must be one text or number, not several.")
            cell = json.dumps(value) if isinstance(value, bool) else value or ""
            cells.append(cell.strip().encode(errors="replace").decode())  # an emoji cut in half is no character
        rows.append(Row(number, cells))
    return rows


def _parsed(path: Path, text: str, first_line: int) -> Any:
    try:
        return json.loads(text.rstrip(), parse_int=str, parse_float=str, parse_constant=lambda _: None)
    except json.JSONDecodeError as error:
        raise UsageError(f"{path}, line {first_line + error.lineno - 1}: not valid JSON ({error.msg}).") from error
    except RecursionError as error:
        raise UsageError(f"{path}, line {first_line}: the JSON is nested too deeply.") from error
