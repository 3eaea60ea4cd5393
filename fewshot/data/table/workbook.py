"""Excel's .xlsx files. The table is made of all visible sheets that have the required columns."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime, time
from itertools import islice
from pathlib import Path
from typing import Any, Self

import openpyxl
from openpyxl.utils.escape import unescape

from fewshot.data.table.base import HEADER_LINES, MOST_BYTES, Answers, Grid, Row, Table, content_of, names_all
from fewshot.data.table.sheet_xml import Package, Place
from fewshot.data.table.writing import WORKBOOK_SUFFIX, unused_name
from fewshot.errors import UsageError, first_few
from fewshot.logs import log

_MOST_CELLS = 10**7


class _Line(int):
    """A row of one of several sheets, as a number of its own that prints as a person finds it."""

    words: str

    @classmethod
    def of(cls, row: int, sheet_number: int, title: str) -> Self:
        line = cls(row + sheet_number * _MOST_CELLS)
        line.words = f"{row} of the sheet '{title}'"
        return line

    def __str__(self) -> str:
        return self.words


@dataclass(frozen=True)
class _SheetGrid(Grid):
    title: str


class Workbook(Table):
    def __init__(self, path: Path) -> None:
        super().__init__(str(path), path.parent)
        self._content = content_of(path)
        with self._reading(), zipfile.ZipFile(io.BytesIO(self._content)) as archive:
            if sum(part.file_size for part in archive.infolist()) > MOST_BYTES:
                raise UsageError(f"Unpacked, {path} is larger than 1 GiB, the limit for a table. Use a part of it.")
            self._sheets = openpyxl.load_workbook(io.BytesIO(self._content), read_only=True, data_only=True).worksheets
            self._package = Package(self._content)

    def write_copy(self, path: Path, suffix: str, required: Sequence[str], answers: Answers) -> None:
        """Only the cells of the answers change. A label is written as the workbook's own cells have it."""
        if suffix != WORKBOOK_SUFFIX:
            return super().write_copy(path, suffix, required, answers)
        grids: Sequence[Any] = self.grids(required)
        with self._reading():
            package, label = Package(self._content), answers.label_column.casefold()
            sheets = [package.sheet(grid.title) for grid in grids]
        stored = {
            cells[column].strip(): typed
            for grid, sheet in zip(grids, sheets, strict=True)
            for column in ([grid.names.index(label)] if label in grid.names else [])
            for line, cells in grid.rows
            if cells[column:] and (typed := sheet.stored((line % _MOST_CELLS, column + 1)))
        }
        for grid, sheet in zip(grids, sheets, strict=True):
            lines = {row.line % _MOST_CELLS for row in (grid.header, *grid.rows) if row.cells}
            merged = package.merged_ranges(grid.title)
            kept = sheet.formulas | {
                (line, at) for rows, columns in merged for line in _among(rows, lines) for at in columns
            }
            for line, values in self._new_cells(grid, answers, kept).items():
                for number, (column, value) in enumerate(values.items()):
                    place, is_header = (line % _MOST_CELLS, column + 1), line == grid.header.line
                    own = stored.get(str(value), value) if number == 0 and not is_header else value
                    sheet.put(place, own, styled_as=(place[0], len(grid.names)) if is_header else None)
        path.write_bytes(package.saved())

    def _new_cells(self, grid: _SheetGrid, answers: Answers, kept: set[Place]) -> dict[int, dict[int, str | float]]:
        """No answer takes the place of a formula, or of a part of a merged cell."""
        width = max((column for _, column in kept), default=0)
        cells = grid.new_cells(answers, width)
        if any((line % _MOST_CELLS, column + 1) in kept for line, values in cells.items() for column in values):
            name = unused_name(answers.label_column, grid.names)
            log.warning("%s: cells to fill in hold formulas or are merged, so the answers go into '%s'.", self, name)
            cells = grid.new_cells(replace(answers, label_column=name, earlier_columns=()), width)
        return cells if len(cells) > 1 else {}

    def _header_of(self, required: Sequence[str], hint: str) -> list[tuple[Any, int]]:
        visible = [sheet for sheet in self._sheets if sheet.sheet_state == "visible"]
        if found := [(sheet, line) for sheet in visible if (line := self._header_line(sheet, required))]:
            return found
        top = (row for sheet in visible for row in islice(self._rows(sheet), HEADER_LINES))
        raise self._without_header(required, next((",".join(row.cells) for row in top if row.cells), ""), hint)

    def _header_line(self, sheet: Any, required: Sequence[str]) -> int | None:
        """A header names more columns than a title that only happens to be one of them."""
        found = [row for row in islice(self._rows(sheet), HEADER_LINES) if names_all(row.cells, required)]
        return next((row for row in found if sum(map(bool, row.cells)) > 1), found[0]).line if found else None

    def _read(self, required: Sequence[str], hint: str) -> list[Grid]:
        found, grids = self._header_of(required, hint), list[Grid]()
        for number, (sheet, line) in enumerate(found):
            rows = list(self._rows(sheet))
            self._spread_merged_cells(sheet.title, rows, line)
            if found[1:]:
                rows = [Row(_Line.of(row.line, number, sheet.title), row.cells) for row in rows]
            grids.append(_SheetGrid([row.cells for row in rows[: line - 1]], rows[line - 1], rows[line:], sheet.title))
        others = [sheet for sheet in self._sheets if sheet not in dict(found)]
        if others or found[1:]:
            log.info("%s: the sheets read are %s.", self, first_few([repr(sheet.title) for sheet, _ in found]))
        for sheet in (sheet for sheet in others if self._header_line(sheet, required[:1])):
            why = f"lacks one of {first_few(required)}" if sheet.sheet_state == "visible" else "is hidden"
            log.warning("%s: the sheet '%s' %s, and is not read.", self, sheet.title, why)
        return grids

    def _is_an_empty_cell(self, row: Row, is_at_the_end: bool) -> bool:
        return not is_at_the_end

    def _spread_merged_cells(self, title: str, rows: Sequence[Row], header: int) -> None:
        """A label that stands beside several rows is that of each. The file holds it only in the first."""
        for lines, (first_column, *_) in self._package.merged_ranges(title):
            if header < lines.start <= len(rows) and (
                value := rows[lines.start - 1].cells[first_column - 1 : first_column]
            ):
                for _, cells in (row for row in rows[lines.start : lines.stop - 1] if row.cells):
                    cells += [""] * (first_column - len(cells))
                    cells[first_column - 1 : first_column] = value

    def _rows(self, sheet: Any) -> Iterator[Row]:
        sheet.reset_dimensions()  # some programs state a wrong size
        seen, rows = 0, enumerate(sheet.iter_rows(), start=1)
        while True:
            with self._reading():
                if not (found := next(rows, None)):
                    return
            if (seen := seen + len(found[1]) + 1) > _MOST_CELLS:
                raise UsageError(f"{self} has over {_MOST_CELLS:,} cells, the limit for a sheet. Save it as CSV.")
            cells = [_as_cell(cell) for cell in found[1]]
            while cells and not cells[-1]:  # formatted, and empty
                cells.pop()
            yield Row(found[0], cells)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            with warnings.catch_warnings(action="ignore"):  # of styles and extensions
                yield
        except (UsageError, MemoryError):
            raise
        except Exception as error:  # the type depends on where the damage is
            raise UsageError(
                f"Cannot read the workbook {self}: {error}. Save it again as .xlsx, without a password."
            ) from error


def _among(rows: range, lines: set[int]) -> list[int]:
    """A merged range may reach to the sheet's millionth row."""
    return (
        [line for line in rows if line in lines] if len(rows) < len(lines) else [line for line in lines if line in rows]
    )


def _as_cell(cell: Any) -> str:
    """As a person sees it, where that tells labels apart: 7 under the format 000 is 007."""
    value = cell.value
    if isinstance(value, str):  # a workbook stores a carriage return as _x000D_
        return unescape(value).encode(errors="replace").decode()
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float) and float(value).is_integer():
        return str(int(value)).zfill(len(cell.number_format) if re.fullmatch("0+", cell.number_format) else 0)
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    return "" if value is None else str(value)
