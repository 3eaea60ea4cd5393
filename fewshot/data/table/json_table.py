"""JSON Lines, or one JSON list of objects."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from fewshot.data.table.base import Answers, Grid, NoSuchColumn, Row, Table, content_of
from fewshot.data.table.text_files import lines_of
from fewshot.data.table.writing import JSON_SUFFIXES, write_entries
from fewshot.errors import UsageError


class JsonTable(Table):
    """A key that other objects have is an empty cell, as exporters leave those out."""

    def __init__(self, path: Path, encoding: str | None = None) -> None:
        super().__init__(str(path), path.parent)
        self._path, self._lines = path, lines_of(path, content_of(path), encoding)
        entries = self._parsed(parse_int=str, parse_float=str, parse_constant=lambda _: None)  # 1.10 stays as it is
        self._entries = {
            number: {key.strip().casefold(): value for key, value in entry.items()} if isinstance(entry, dict) else None
            for number, entry in entries
        }
        self._keys = {key.strip().casefold(): key for _, entry in entries if isinstance(entry, dict) for key in entry}

    def columns(self, required: Sequence[str], optional: Sequence[str] = (), hint: str = "") -> list[Row]:
        """A list comes as its JSON. The first column is the input, which cannot be one."""
        self._header_of(required, hint)
        names = [*required, *optional]
        for number, entry in self._entries.items():
            for name in names:
                if isinstance((entry or {}).get(name.casefold()), list | dict if name == names[0] else dict):
                    raise UsageError(f"{self}, line {number}: '{name}' must be one text or number, not several.")
        return [Row(number, [cell.strip() for cell in cells]) for number, cells in self._rows(names)]

    def write_copy(self, path: Path, suffix: str, required: Sequence[str], answers: Answers) -> None:
        """Every value keeps its type. A label is written as the file's own entries have it."""
        if suffix not in JSON_SUFFIXES:
            return super().write_copy(path, suffix, required, answers)
        [grid], entries = self.grids(required), dict(self._parsed())
        new = grid.new_cells(answers)
        keys = dict(enumerate(grid.header.cells)) | new.pop(0)
        label = self._keys.get(answers.label_column.casefold(), "")
        labels = zip(self._rows([label]), entries.values(), strict=True)
        own = {cells[0]: entry[label] for (_, cells), entry in labels if entry.get(label) is not None}
        for line, cells in new.items():
            values = {str(keys[place]): value for place, value in cells.items()}
            entries[line] |= {
                key: own.get(str(value), value) if key == label else value for key, value in values.items()
            }
        write_entries(path, entries.values(), suffix)

    def _parsed(self, **options: Any) -> list[tuple[int, Any]]:
        path, lines = self._path, self._lines
        if next((line.lstrip() for line in lines if line.strip()), "").startswith("["):
            return list(enumerate(_loaded(path, "".join(lines), 1, **options), start=1))
        return [
            (number, _loaded(path, line, number, **options)) for number, line in enumerate(lines, 1) if line.strip()
        ]

    def _header_of(self, required: Sequence[str], hint: str) -> None:
        absent = [name for name in required if name.casefold() not in self._keys]
        for number, entry in self._entries.items():
            if absent or entry is None:
                key = (absent or required)[0]
                raise NoSuchColumn(f"{self}, line {number}: expected an object with the key '{key}'. {hint}")

    def _read(self, required: Sequence[str], hint: str) -> list[Grid]:
        self._header_of(required, hint)
        return [Grid([], Row(0, list(self._keys.values())), self._rows(list(self._keys)))]

    def _rows(self, names: Sequence[str]) -> list[Row]:
        return [
            Row(number, [_as_cell((entry or {}).get(name.casefold())) for name in names])
            for number, entry in self._entries.items()
        ]


def _as_cell(value: Any) -> str:
    cell = "" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return cell.encode(errors="replace").decode()  # an emoji cut in half is no character


def _loaded(path: Path, text: str, first_line: int, **options: Any) -> Any:
    try:
        return json.loads(text.rstrip(), **options)
    except json.JSONDecodeError as error:
        raise UsageError(f"{path}, line {first_line + error.lineno - 1}: not valid JSON ({error.msg}).") from error
    except RecursionError as error:
        raise UsageError(f"{path}, line {first_line}: the JSON is nested too deeply.") from error
