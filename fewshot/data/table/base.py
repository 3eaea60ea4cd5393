"""What all kinds of table share: a header among the first lines, columns by name, and a copy with answers in it."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import NamedTuple

from fewshot.data.lines import without_waiting
from fewshot.data.table.writing import write_rows
from fewshot.errors import UsageError, first_few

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


@dataclass(frozen=True)
class Grid:
    """Every cell of a table as text, blank rows too."""

    titles: list[list[str]]  # what stands above the header
    header: Row
    rows: list[Row]

    @property
    def names(self) -> list[str]:
        return [cell.strip().casefold() for cell in self.header.cells]

    def new_cells(self, answers: Answers) -> dict[int, dict[int, str | float]]:
        """By line and by column from 0, with those of the header. No column of the user's is taken for another."""
        names, label = self.names, answers.label_column.casefold()
        width = max(len(names), *(place + 1 for row in self.rows for place, cell in enumerate(row.cells) if cell), 0)
        added = [answers.label_column] * (label not in names) + [
            _unused(name, names) for name in answers.further_columns
        ]
        places = [*([names.index(label)] if label in names else []), *range(width, width + len(added))]
        cells = {line: dict(zip(places, values, strict=True)) for line, values in answers.by_line.items()}
        return {self.header.line: dict(enumerate(added, width)), **cells}

    def filled(self, answers: Answers) -> Iterator[list[str | float]]:
        """The header and the rows."""
        new = self.new_cells(answers)
        for line, cells in (self.header, *self.rows):
            own = dict(enumerate(cells)) | new.get(line, {})
            width = max(new[self.header.line]) + 1 if any(own.values()) else len(cells)
            yield [own.get(place, "") for place in range(width)]


class Table(ABC):
    """Names match in any case. Where the required ones are not there, `hint` is told."""

    def __init__(self, origin: str, folder: Path) -> None:
        self.origin, self.folder = origin, folder
        self._grids: dict[tuple[str, ...], Grid] = {}

    def __str__(self) -> str:
        return self.origin

    def has(self, name: str) -> bool:
        try:
            self._header_of([name], "")
        except NoSuchColumn:
            return False
        return True

    def grid(self, required: Sequence[str], hint: str = "") -> Grid:
        if (key := tuple(required)) not in self._grids:
            self._grids[key] = self._read(required, hint)
        return self._grids[key]

    def columns(self, required: Sequence[str], optional: Sequence[str] = (), hint: str = "") -> list[Row]:
        """Of the rows that are not blank. A cell is empty where an optional column is absent."""
        grid = self.grid(required, hint)
        names, wanted = grid.names, [name.casefold() for name in (*required, *optional)]
        if twice := [name for name in wanted if names.count(name) > 1]:
            raise UsageError(f"{self} has two columns named '{twice[0]}'. Rename one.")
        filled = ((line, dict(zip(names, cells, strict=False))) for line, cells in grid.rows if "".join(cells).strip())
        return [Row(line, [by_name.get(name, "").strip() for name in wanted]) for line, by_name in filled]

    def write_copy(self, path: Path, suffix: str, required: Sequence[str], answers: Answers) -> None:
        """In the format of `suffix`. A subclass keeps more of the original where that is its own format."""
        grid = self.grid(required)
        write_rows(path, [*grid.titles, *grid.filled(answers)], suffix, keeps_numbers=True)

    @abstractmethod
    def _header_of(self, required: Sequence[str], hint: str) -> object: ...

    @abstractmethod
    def _read(self, required: Sequence[str], hint: str) -> Grid: ...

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


def _unused(name: str, names: Sequence[str]) -> str:
    candidates = (name if number == 1 else f"{name} ({number})" for number in count(1))
    return next(each for each in candidates if each not in names)
