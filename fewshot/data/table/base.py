"""What all kinds of table share: a header among the first lines, columns by name, and a copy with answers in it."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from fewshot.data.lines import without_waiting
from fewshot.data.table.writing import JSON_SUFFIXES, unused_name, write_rows
from fewshot.errors import UsageError, first_few
from fewshot.logs import log

MOST_BYTES = 2**30
HEADER_LINES = 20


class Row(NamedTuple):
    line: int  # in a JSON list or a data frame, the number of the entry
    cells: list[str]


class NoSuchColumn(UsageError):
    pass


@dataclass(frozen=True)
class Answers:
    """For a copy of a table. The label goes into the table's own column of that name, and the rest after its last."""

    label_column: str
    further_columns: Sequence[str]
    by_line: Mapping[int, Sequence[str | float]]
    earlier_columns: Collection[str] = ()  # that an earlier copy got from us, and which are used again


@dataclass(frozen=True)
class Grid:
    """Every cell of a table as text, blank rows too."""

    titles: list[list[str]]  # what stands above the header
    header: Row
    rows: list[Row]

    @property
    def names(self) -> list[str]:
        return [cell.strip().casefold() for cell in self.header.cells]

    def new_cells(self, answers: Answers, least_width: int = 0) -> dict[int, dict[int, str | float]]:
        """By line and by column from 0, with those of the header. No column of the user's is taken for another."""
        names, used = self.names, (place + 1 for row in self.rows for place, cell in enumerate(row.cells) if cell)
        taken, width = set(names) - set(answers.earlier_columns), max(len(names), least_width, *used)
        wanted = [answers.label_column, *(unused_name(name, taken) for name in answers.further_columns)]
        added = {name: place for place, name in enumerate((n for n in wanted if n.casefold() not in names), width)}
        places = [added[name] if name in added else names.index(name.casefold()) for name in wanted]
        lines = (row.line for row in self.rows if row.line in answers.by_line)
        cells = {line: dict(zip(places, answers.by_line[line], strict=True)) for line in lines}
        return {self.header.line: {place: name for name, place in added.items()}, **cells}

    def filled(self, answers: Answers) -> Iterator[list[str | float]]:
        """The header and the rows."""
        new = self.new_cells(answers)
        full_width = max([len(self.names) - 1, *new[self.header.line]]) + 1
        for line, cells in (self.header, *self.rows):
            own = dict(enumerate(cells)) | new.get(line, {})
            width = max(full_width, len(cells)) if any(own.values()) else len(cells)
            yield [own.get(place, "") for place in range(width)]


class Table(ABC):
    """Names match in any case. Where the required ones are not there, `hint` is told."""

    def __init__(self, origin: str, folder: Path) -> None:
        self.origin, self.folder = origin, folder
        self._grids: dict[tuple[str, ...], Sequence[Grid]] = {}
        self._has_told_of_blanks = False

    def __str__(self) -> str:
        return self.origin

    def has(self, name: str) -> bool:
        try:
            self._header_of([name], "")
        except NoSuchColumn:
            return False
        return True

    def grids(self, required: Sequence[str], hint: str = "") -> Sequence[Grid]:
        """One, or one for each sheet of a workbook."""
        if (key := tuple(required)) not in self._grids:
            self._grids[key] = self._read(required, hint)
        return self._grids[key]

    def names(self, required: Sequence[str], hint: str = "") -> list[str]:
        """Of all columns, in lower case."""
        return list(dict.fromkeys(name for grid in self.grids(required, hint) for name in grid.names))

    def columns(self, required: Sequence[str], optional: Sequence[str] = (), hint: str = "") -> list[Row]:
        """Of the rows that are not blank. A cell is empty where an optional column is absent."""
        wanted, found = [name.casefold() for name in (*required, *optional)], []
        for grid in self.grids(required, hint):
            names = grid.names
            if twice := [name for name in wanted if names.count(name) > 1]:
                raise UsageError(f"{self} has two columns named '{twice[0]}'. Rename one.")
            filled = ((line, dict(zip(names, cells, strict=False))) for line, cells in self._records(grid))
            found += [Row(line, [by_name.get(name, "").strip() for name in wanted]) for line, by_name in filled]
        return found

    def write_copy(self, path: Path, suffix: str, required: Sequence[str], answers: Answers) -> None:
        """In the format of `suffix`. A subclass keeps more of the original where that is its own format."""
        grid, *others = self.grids(required)
        if others:
            raise UsageError(f"{self} has several sheets to copy, and a {suffix} file holds one. End out= in .xlsx.")
        rows = list(grid.filled(answers))
        write_rows(
            path, [row for row in rows if any(row)] if suffix in JSON_SUFFIXES else [*grid.titles, *rows], suffix
        )

    def _records(self, grid: Grid) -> list[Row]:
        """In a table of one column, a blank row may be an input that is missing, and then keeps its place."""
        filled = {row.line for row in grid.rows if "".join(row.cells).strip()}
        last = max(filled, default=0)
        if sum(map(bool, grid.names)) == 1:
            filled |= {row.line for row in grid.rows if self._is_an_empty_cell(row, row.line > last)}
        if (
            blank := [row.line for row in grid.rows if row.line < last and row.line not in filled]
        ) and not self._has_told_of_blanks:
            self._has_told_of_blanks = True
            log.info("%s: %d blank rows are passed over, from line %s on.", self, len(blank), blank[0])
        return [row for row in grid.rows if row.line in filled]

    def _is_an_empty_cell(self, row: Row, is_at_the_end: bool) -> bool:
        return row.cells == [""]

    @abstractmethod
    def _header_of(self, required: Sequence[str], hint: str) -> object: ...

    @abstractmethod
    def _read(self, required: Sequence[str], hint: str) -> Sequence[Grid]: ...

    def _without_header(self, required: Sequence[str], beginning: str, hint: str) -> NoSuchColumn:
        return NoSuchColumn(
            f"{self} has no header with the columns {first_few(required)}; it begins {beginning[:80]!r}. {hint}"
        )


def names_all(cells: Sequence[str], required: Sequence[str]) -> bool:
    return {name.casefold() for name in required} <= {cell.strip().casefold() for cell in cells}


def content_of(path: Path) -> bytes:
    try:
        if path.stat().st_size > MOST_BYTES:
            raise UsageError(f"{path} is larger than 1 GiB, the limit for a table. Use a part of it.")
        if path.is_char_device() and path != Path("/dev/stdin"):
            raise UsageError(f"{path} is a device. Name a table.")
        with open(path, "rb", opener=without_waiting) as stream:
            return stream.read()
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from error
