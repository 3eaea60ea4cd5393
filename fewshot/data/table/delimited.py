"""CSV and TSV files."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from fewshot.data.table.base import HEADER_LINES, MOST_BYTES, Answers, Grid, Row, Table, content_of, names_all
from fewshot.data.table.text_files import lines_of
from fewshot.data.table.writing import as_text
from fewshot.errors import UsageError
from fewshot.logs import log

_SEPARATORS = ",;\t"  # a spreadsheet picks one by its language
_NO_SEPARATOR = "\x1f"


class _Header(NamedTuple):
    line: int
    separator: str
    names: list[str]


class Delimited(Table):
    def __init__(self, path: Path, encoding: str | None = None) -> None:
        super().__init__(str(path), path.parent)
        content = content_of(path)
        self._path, self._lines = path, lines_of(path, content, encoding)
        # Excel takes a file without a byte order mark for its own code page.
        self._encoding = "utf-8" if content.startswith("".join(self._lines).encode(errors="replace")) else "utf-8-sig"

    def write_copy(self, path: Path, suffix: str, required: Sequence[str], answers: Answers) -> None:
        """With the file's separator, line ends and titles. The user's own cells stay as they are."""
        if suffix != self._path.suffix.lower():
            return super().write_copy(path, suffix, required, answers)
        header, [grid] = self._header_of(required, ""), self.grids(required)
        own = {cell for row in grid.rows for cell in row.cells}
        safe = {line: [v if v in own else as_text(v) for v in values] for line, values in answers.by_line.items()}
        separator = header.separator.replace(_NO_SEPARATOR, "\t" if suffix == ".tsv" else ",")
        first = self._lines[header.line - 1]
        with path.open("w", encoding=self._encoding, errors="backslashreplace", newline="") as file:
            file.writelines(self._lines[: header.line - 1])
            for cells in grid.filled(replace(answers, by_line=safe)):
                # csv quotes only the line breaks that its own line end has.
                csv.writer(line := io.StringIO(), delimiter=separator, lineterminator="\r\n").writerow(cells)
                file.write(line.getvalue()[:-2] + (first[len(first.rstrip("\r\n")) :] or "\n"))

    def _header_of(self, required: Sequence[str], hint: str) -> _Header:
        """The first line that names the required columns, unless that is a title which only happens to."""
        candidates, lines = [], self._lines
        with _cells_of_any_length():
            for number, line in enumerate(lines[:HEADER_LINES], start=1):
                for separator in _SEPARATORS[:: -1 if self._path.suffix.lower() == ".tsv" else 1]:
                    if names_all(names := next(_loosely_split([line], separator), []), required):
                        # One column does not show its separator, and the other two would stand in its cells unquoted.
                        candidates.append(_Header(number, separator if names[1:] else _NO_SEPARATOR, names))
                        break
            if not candidates:
                raise self._without_header(required, next((line.strip() for line in lines if line.strip()), ""), hint)
            title = candidates[0]
            return next((later for later in candidates[1:] if _is_header_below(title, later, lines)), title)

    def _read(self, required: Sequence[str], hint: str) -> list[Grid]:
        header = self._header_of(required, hint)
        above = self._lines[: header.line - 1]
        if any(line.strip(f" \r\n{_SEPARATORS}") for line in above):
            log.info("%s: line %d is the header, and what stands above it is passed over.", self, header.line)
        with _cells_of_any_length():
            rows = _records(self._path, self._lines, header)
            titles = [next(_loosely_split([line], header.separator), []) for line in above]
        for line, cells in rows:
            if "".join(cells[len(header.names) :]).strip():
                raise UsageError(
                    f"{self}, line {line}: it has more cells than the header; "
                    f"put quotes around a cell that holds {header.separator!r}."
                )
        return [Grid(titles, Row(header.line, header.names), rows)]


@contextmanager
def _cells_of_any_length() -> Iterator[None]:
    previous = csv.field_size_limit(MOST_BYTES)
    try:
        yield
    finally:
        csv.field_size_limit(previous)


def _records(path: Path, lines: list[str], header: _Header) -> list[Row]:
    """All cells of the rows below the header.

    Spreadsheets quote the cells of a TSV file. Data sets such as GLUE do not, and there a quote is part of the text.
    """
    body, separator = lines[header.line :], header.separator
    plain = (line.rstrip("\r\n") for line in body)
    unquoted = [
        Row(number, line.split(separator) if line else []) for number, line in enumerate(plain, header.line + 1)
    ]
    is_whole = [len(row.cells) == len(header.names) for row in unquoted]
    may_be_unquoted = separator == "\t" or (separator == _NO_SEPARATOR and path.suffix.lower() == ".tsv")
    reader = csv.reader(body, delimiter=separator, strict=True, skipinitialspace=True)
    records, start, swallowing = [], 0, []
    try:
        for cells in reader:
            records.append(Row(header.line + start + 1, _with_spaces(cells, body[start : reader.line_num], separator)))
            if sum(is_whole[start : reader.line_num]) > 1:
                swallowing.append(unquoted[start : reader.line_num])
            start = reader.line_num
    except csv.Error as error:
        if may_be_unquoted:
            return unquoted
        raise UsageError(
            f"{path}, line {header.line + start + 1}: {error}. "
            "A cell that begins with a quote must be put in quotes, with its own doubled."
        ) from error
    if swallowing and separator == "\t":
        line = swallowing[0][0].line
        log.warning("%s, line %d: a quote closes only lines later, so quotes are read as text.", path, line)
        return unquoted
    for rows in (rows for rows in swallowing if _are_rows_of_their_own(rows, records, body)):
        raise UsageError(
            f"{path}, line {rows[0].line}: a quote opens there and closes in line {rows[-1].line}, so these may be one "
            "cell or several rows. For rows, remove the first quote. For one cell, save the table as .xlsx."
        )
    return records


def _are_rows_of_their_own(rows: list[Row], records: list[Row], body: list[str]) -> bool:
    """Whether lines that a pair of quotes joins, as it may in any letter, are rather rows with a stray quote.

    They are if their other cells look like those of their columns, or if the file's only quotes end in an inch mark.
    """
    quoted = next((place for place, cell in enumerate(rows[0].cells) if cell.lstrip().startswith('"')), 0)
    if any(len(row.cells) != len(rows[0].cells) for row in rows):
        return False
    if re.search(r'\d"$', rows[-1].cells[quoted]) and sum(line.count('"') for line in body) == 2:
        return True
    others = [place for place in range(len(rows[0].cells)) if place != quoted]
    seen = {(place, _shape(cell)) for _, cells in records for place, cell in enumerate(cells)}
    inside = [(place, _shape(row.cells[place])) for row in rows for place in others]
    return seen.issuperset(inside) and any(shape for _, shape in inside[: len(others)])


def _shape(cell: str) -> str:
    return re.sub(r"\d+", "0", cell.strip())


def _with_spaces(cells: list[str], lines: list[str], separator: str) -> list[str]:
    """Those that cells begin with. They are skipped in reading, as a quote may follow them, and a copy keeps them."""
    spaced = next(csv.reader(lines, delimiter=separator), [])
    return spaced if [cell.lstrip(" ") for cell in spaced] == cells else cells


def _is_header_below(title: _Header, later: _Header, lines: list[str]) -> bool:
    """A header names more columns than a title. In a single column, so might the sentence 'call, text, or write'."""
    if _named(later) <= _named(title):
        return False
    if title.separator != _NO_SEPARATOR:
        return title.separator == later.separator
    rows = list(filter(None, islice(_loosely_split(lines[later.line :], later.separator), HEADER_LINES)))
    return 2 * sum(len(cells) == len(later.names) for cells in rows) > len(rows)


def _loosely_split(lines: list[str], separator: str) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _named(header: _Header) -> int:
    return sum(bool(name.strip()) for name in header.names)
