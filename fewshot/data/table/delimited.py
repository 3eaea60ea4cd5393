"""CSV and TSV files."""

import csv
import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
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
    def __init__(self, path: Path) -> None:
        super().__init__(str(path), path.parent)
        content = content_of(path)
        self._path, self._lines = path, lines_of(path, content)
        # Excel takes a file without a byte order mark for its own code page.
        self._encoding = "utf-8" if content.startswith("".join(self._lines).encode(errors="replace")) else "utf-8-sig"

    def write_copy(self, path: Path, suffix: str, required: Sequence[str], answers: Answers) -> None:
        """With the file's separator, line ends and titles. The user's own cells stay as they are."""
        if suffix != self._path.suffix.lower():
            return super().write_copy(path, suffix, required, answers)
        header, grid = self._header_of(required, ""), self.grid(required)
        own = {cell for row in grid.rows for cell in row.cells}
        safe = {line: [v if v in own else as_text(v) for v in values] for line, values in answers.by_line.items()}
        separator = header.separator.replace(_NO_SEPARATOR, "\t" if suffix == ".tsv" else ",")
        first = self._lines[header.line - 1]
        with path.open("w", encoding=self._encoding, errors="backslashreplace", newline="") as file:
            file.writelines(self._lines[: header.line - 1])
            for cells in grid.filled(Answers(answers.label_column, answers.further_columns, safe)):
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

    def _read(self, required: Sequence[str], hint: str) -> Grid:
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
        return Grid(titles, Row(header.line, header.names), rows)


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
    unquoted = [Row(number, line.rstrip("\r\n").split(separator)) for number, line in enumerate(body, header.line + 1)]
    is_whole = [len(row.cells) == len(header.names) for row in unquoted]
    may_be_unquoted = separator == "\t" or (separator == _NO_SEPARATOR and path.suffix.lower() == ".tsv")
    reader = csv.reader(body, delimiter=separator, strict=True, skipinitialspace=True)
    records, start, swallowing = [], 0, []
    try:
        for cells in reader:
            records.append(Row(header.line + start + 1, _with_spaces(cells, body[start : reader.line_num], separator)))
            if sum(is_whole[start : reader.line_num]) > 1:
                swallowing.append(records[-1].line)
            start = reader.line_num
    except csv.Error as error:
        if may_be_unquoted:
            return unquoted
        raise UsageError(
            f"{path}, line {header.line + start + 1}: {error}. "
            "A cell that begins with a quote must be put in quotes, with its own doubled."
        ) from error
    if not swallowing:
        return records
    read_as = "rows, and the quotes as text" if separator == "\t" else "one cell"
    if may_be_unquoted or separator != _NO_SEPARATOR:
        log.warning(
            "%s, line %d: a quote opens there and closes lines later. Those lines are read as %s.",
            *(path, swallowing[0], read_as),
        )
    return unquoted if separator == "\t" else records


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
