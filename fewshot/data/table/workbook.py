"""Excel's .xlsx files. The table is the first visible sheet that has the required columns."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, time
from itertools import islice
from pathlib import Path
from typing import Any

from fewshot.data.table.base import HEADER_LINES, MOST_BYTES, Answers, Grid, Row, Table, content_of, names_all
from fewshot.data.table.writing import WORKBOOK_SUFFIX, put
from fewshot.errors import UsageError
from fewshot.logs import log

_MOST_CELLS = 10**7
_NOT_KEPT = re.compile(r"xl/(drawings/drawing|slicers/|threadedComments/|ctrlProps/|richData/)")


class Workbook(Table):
    def __init__(self, path: Path) -> None:
        super().__init__(str(path), path.parent)
        self._content = content_of(path)
        with self._reading(), zipfile.ZipFile(io.BytesIO(self._content)) as archive:
            self._parts = archive.namelist()
            if sum(part.file_size for part in archive.infolist()) > MOST_BYTES:
                raise UsageError(f"Unpacked, {path} is larger than 1 GiB, the limit for a table. Use a part of it.")
            book = self._book(read_only=True, data_only=True)
            self._sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]

    def write_copy(self, path: Path, suffix: str, required: Sequence[str], answers: Answers) -> None:
        """With all its sheets, formulas and formats. A label is written as the sheet's own cells have it."""
        if suffix != WORKBOOK_SUFFIX:
            return super().write_copy(path, suffix, required, answers)
        grid, label = self.grid(required), answers.label_column.casefold()
        with self._reading(), warnings.catch_warnings(record=True, action="always") as heard:
            book = self._book(rich_text=True)
        sheet, place = book[self._header_of(required, "")[0].title], [*grid.names, label].index(label)
        cells = (sheet.cell(row.line, place + 1) for row in grid.rows if row.cells[place:] and label in grid.names)
        numbers = {_as_cell(cell): cell for cell in cells if cell.data_type in "nbd" and cell.value is not None}
        for line, values in grid.new_cells(answers).items():
            for column, value in values.items():
                if (cell := sheet.cell(line, column + 1)).coordinate in sheet.merged_cells:
                    raise UsageError(f"{self}: the cell {cell.coordinate} is merged with others. Unmerge it.")
                if cell.data_type == "f":
                    raise UsageError(
                        f"{self}: the cell {cell.coordinate} holds a formula that shows no value, and an answer would "
                        "replace it. Clear it or, if it has a value, open and save the file in a spreadsheet program."
                    )
                if column == place and (like := numbers.get(str(value))):
                    cell.value, cell.number_format = like.value, like.number_format
                else:
                    put(cell, value)
        if any(map(_NOT_KEPT.match, self._parts)):
            log.warning("%s has charts, shapes or controls, which the copy may lack or show differently.", self)
        for lost in sorted({str(each.message) for each in heard if "will be removed" in str(each.message)}):
            log.warning("In the copy of %s: %s.", self, lost)
        book.save(path)

    def _header_of(self, required: Sequence[str], hint: str) -> tuple[Any, int]:
        beginning = ""
        for sheet in self._sheets:
            top = list(islice(self._rows(sheet), HEADER_LINES))
            beginning = beginning or next((",".join(row.cells) for row in top if any(row.cells)), "")
            # A header names more columns than a title that only happens to be one of them.
            if found := [row for row in top if names_all(row.cells, required)]:
                return sheet, next((row for row in found if sum(map(bool, row.cells)) > 1), found[0]).line
        raise self._without_header(required, beginning, hint)

    def _read(self, required: Sequence[str], hint: str) -> Grid:
        sheet, line = self._header_of(required, hint)
        if len(self._sheets) > 1:
            log.info("%s: the sheet '%s' is read.", self, sheet.title)
        rows = list(self._rows(sheet))
        return Grid([row.cells for row in rows[: line - 1]], rows[line - 1], rows[line:])

    def _rows(self, sheet: Any) -> Iterator[Row]:
        sheet.reset_dimensions()  # some programs state a wrong size
        seen, rows = 0, enumerate(sheet.iter_rows(), start=1)
        while True:
            with self._reading():
                if not (found := next(rows, None)):
                    return
            if (seen := seen + len(found[1]) + 1) > _MOST_CELLS:
                raise UsageError(f"{self} has over {_MOST_CELLS:,} cells, the limit for a workbook. Save it as CSV.")
            cells = [_as_cell(cell) for cell in found[1]]
            while cells and not cells[-1]:  # formatted, and empty
                cells.pop()
            yield Row(found[0], cells)

    def _book(self, **options: Any) -> Any:
        import openpyxl

        return openpyxl.load_workbook(io.BytesIO(self._content), **options)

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


def _as_cell(cell: Any) -> str:
    """As a person sees it, where that tells labels apart: 7 under the format 000 is 007."""
    value = cell.value
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float) and float(value).is_integer():
        return str(int(value)).zfill(len(cell.number_format) if re.fullmatch("0+", cell.number_format) else 0)
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    return "" if value is None else str(value)
