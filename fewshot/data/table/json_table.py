"""JSON Lines, or one JSON list of objects."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from fewshot.data.table.base import Grid, NoSuchColumn, Row, Table, content_of
from fewshot.data.table.text_files import lines_of
from fewshot.errors import UsageError


class JsonTable(Table):
    """A key that other objects have is an empty cell, as exporters leave those out."""

    def __init__(self, path: Path) -> None:
        super().__init__(str(path), path.parent)
        lines = lines_of(path, content_of(path))
        if next((line.lstrip() for line in lines if line.strip()), "").startswith("["):
            entries = list(enumerate(_parsed(path, "".join(lines), 1), start=1))
        else:
            entries = [(number, _parsed(path, line, number)) for number, line in enumerate(lines, 1) if line.strip()]
        self._entries = {
            number: {key.strip().casefold(): value for key, value in entry.items()} if isinstance(entry, dict) else None
            for number, entry in entries
        }
        self._keys = {key.strip().casefold(): key for _, entry in entries if isinstance(entry, dict) for key in entry}

    def columns(self, required: Sequence[str], optional: Sequence[str] = (), hint: str = "") -> list[Row]:
        self._header_of(required, hint)
        names = [*required, *optional]
        for number, entry in self._entries.items():
            if several := [name for name in names if isinstance((entry or {}).get(name.casefold()), list | dict)]:
                raise UsageError(f"{self}, line {number}: '{several[0]}' must be one text or number, not several.")
        return [Row(number, [cell.strip() for cell in cells]) for number, cells in self._rows(names)]

    def _header_of(self, required: Sequence[str], hint: str) -> None:
        absent = [name for name in required if name.casefold() not in self._keys]
        for number, entry in self._entries.items():
            if absent or entry is None:
                key = (absent or required)[0]
                raise NoSuchColumn(f"{self}, line {number}: expected an object with the key '{key}'. {hint}")

    def _read(self, required: Sequence[str], hint: str) -> Grid:
        self._header_of(required, hint)
        return Grid([], Row(0, list(self._keys.values())), self._rows(list(self._keys)))

    def _rows(self, names: Sequence[str]) -> list[Row]:
        return [
            Row(number, [_as_cell((entry or {}).get(name.casefold())) for name in names])
            for number, entry in self._entries.items()
        ]


def _as_cell(value: Any) -> str:
    cell = "" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return cell.encode(errors="replace").decode()  # an emoji cut in half is no character


def _parsed(path: Path, text: str, first_line: int) -> Any:
    try:
        return json.loads(text.rstrip(), parse_int=str, parse_float=str, parse_constant=lambda _: None)
    except json.JSONDecodeError as error:
        raise UsageError(f"{path}, line {first_line + error.lineno - 1}: not valid JSON ({error.msg}).") from error
    except RecursionError as error:
        raise UsageError(f"{path}, line {first_line}: the JSON is nested too deeply.") from error
