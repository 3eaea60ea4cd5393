"""A pandas DataFrame as a table. Its rows are counted from 1, whatever its index."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from fewshot.data.table.base import Answers, Grid, Row, Table, names_all


def is_frame(given: object) -> bool:
    return hasattr(given, "columns") and hasattr(given, "convert_dtypes")


class Frame(Table):
    def __init__(self, frame: Any) -> None:
        super().__init__("The DataFrame", Path())
        self._frame, self._names = frame, [str(name) for name in frame.columns]

    def filled_copy(self, required: Sequence[str], answers: Answers) -> Any:
        """A label is filled in as the frame's own cells have it: a number where they are numbers."""
        [grid], copy = self.grids(required), self._frame.copy()
        new = grid.new_cells(answers)
        for place, name in new.pop(0).items():
            copy[name] = [new.get(row.line, {}).get(place) for row in grid.rows]
        for place in {place for cells in new.values() for place in cells if place < len(grid.names)}:
            values = copy.iloc[:, place].tolist()
            own = {row.cells[place].strip(): value for row, value in zip(grid.rows, values, strict=True)}
            for line, cells in new.items():
                values[line - 1] = own.get(str(cells[place]), cells[place]) if cells[place] else values[line - 1]
            copy.isetitem(place, values)
        return copy

    def _records(self, grid: Grid) -> list[Row]:
        """Blank rows too, so that answers line up with the frame."""
        return grid.rows

    def _header_of(self, required: Sequence[str], hint: str) -> None:
        if not names_all(self._names, required):
            raise self._without_header(required, ",".join(self._names), hint)

    def _read(self, required: Sequence[str], hint: str) -> list[Grid]:
        self._header_of(required, hint)
        # Whole numbers beside gaps are held as floats, and 7 must not become 7.0.
        typed = self._frame.convert_dtypes().astype(object)
        cells = [list(map(str, row)) for row in typed.where(typed.notna(), "").to_numpy()]
        return [Grid([], Row(0, self._names), [Row(line, row) for line, row in enumerate(cells, start=1)])]
