"""Editing cells in the XML of an .xlsx file. A library that saves a whole workbook drops what it does not know."""

import io
import posixpath
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from lxml import etree
from openpyxl.utils import coordinate_to_tuple, get_column_letter, range_boundaries

from fewshot.errors import UsageError

Place = tuple[int, int]  # row and column, from 1
_LONGEST_CELL = 2**15 - 1
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_MERGED = re.compile(rb"<(?:\w+:)?mergeCell\s[^>]*?ref=[\"']([A-Z]+\d+:[A-Z]+\d+)")
_FORMULA = re.compile(rb"<(?:\w+:)?f[ />]")
_BEFORE_CALCULATION = ("sheets", "functionGroups", "externalReferences", "definedNames")


@dataclass(frozen=True)
class Stored:
    """A number, date or truth value as a cell of the workbook has it, with its format."""

    value: str
    attributes: dict[str, str]


class Package:
    """The parts of a workbook. Those that are not edited are saved byte for byte."""

    def __init__(self, content: bytes) -> None:
        self._archive, self._edited = zipfile.ZipFile(io.BytesIO(content)), dict[str, Sheet]()
        self._main = next(part for kind, part in self._links("").values() if kind.endswith("/officeDocument"))
        self._book, links = _parsed(self._archive.read(self._main)), self._links(self._main)
        self._parts = {
            str(sheet.get("name")): links[next(value for key, value in sheet.items() if key.endswith("}id"))][1]
            for sheet in self._book.iterfind("{*}sheets/{*}sheet")
        }

    def merged_ranges(self, title: str) -> list[tuple[range, range]]:
        """The rows and the columns of each."""
        corners: Iterator[Any] = map(range_boundaries, map(bytes.decode, _MERGED.findall(self._xml(title))))
        return [(range(top, bottom + 1), range(left, right + 1)) for left, top, right, bottom in corners]

    def sheet(self, title: str) -> "Sheet":
        if (part := self._parts[title]) not in self._edited:
            self._edited[part] = Sheet(self._xml(title))
        return self._edited[part]

    def saved(self) -> bytes:
        new = {part: sheet.saved() for part, sheet in self._edited.items() if sheet.is_changed}
        if any(_FORMULA.search(self._xml(title)) for title in self._parts):
            new[self._main] = self._recalculating()
        with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as copy:
            for part in dict.fromkeys(self._archive.namelist()):
                copy.writestr(zipfile.ZipInfo(part), new.get(part) or self._archive.read(part), zipfile.ZIP_DEFLATED)
        return buffer.getvalue()

    def _recalculating(self) -> bytes:
        """A formula may count the labels. Its saved value stays, and a spreadsheet renews it on opening the file."""
        if (settings := self._book.find("{*}calcPr")) is None:
            *_, before = (each for name in _BEFORE_CALCULATION for each in self._book.iterfind(f"{{*}}{name}"))
            before.addnext(settings := _new(self._book, "calcPr"))
        settings.set("fullCalcOnLoad", "1")
        return _serialised(self._book)

    def _xml(self, title: str) -> bytes:
        return self._archive.read(self._parts[title])

    def _links(self, part: str) -> dict[str, tuple[str, str]]:
        """By id, the kind and the name of each part that this one refers to."""
        folder, name = posixpath.split(part)
        links = _parsed(self._archive.read(posixpath.join(folder, "_rels", f"{name}.rels"))).iterfind("{*}Relationship")
        return {
            link.get("Id"): (link.get("Type"), posixpath.normpath(posixpath.join("/", folder, link.get("Target")))[1:])
            for link in links
        }


class Sheet:
    def __init__(self, xml: bytes) -> None:
        self._root, self.is_changed = _parsed(xml), False
        self._data = self._root.find("{*}sheetData")
        self._rows: dict[int, Any] = {}
        self._cells: dict[Place, Any] = {}
        line = 0
        for row in self._data.iterfind("{*}row"):  # a number that is left out is the next one
            self._rows[line := int(float(row.get("r", line + 1)))], column = row, 0
            for cell in row.iterfind("{*}c"):
                column = coordinate_to_tuple(cell.get("r"))[1] if cell.get("r") else column + 1
                self._cells[line, column] = cell
        self._columns = [each.attrib for each in self._root.iterfind("{*}cols/{*}col") if each.get("style")]

    @property
    def formulas(self) -> set[Place]:
        return {place for place, cell in self._cells.items() if cell.find("{*}f") is not None}

    def stored(self, place: Place) -> Stored | None:
        """None for text."""
        cell = self._cells.get(place)
        if cell is None or cell.get("t", "n") not in ("n", "b", "d") or not (value := cell.findtext("{*}v")):
            return None
        return Stored(value, {key: each for key, each in cell.items() if key in ("t", "s")})

    def put(self, place: Place, value: object, styled_as: Place | None = None) -> None:
        """Text stays text, however it begins. The cell keeps its format."""
        cell, self.is_changed = self._cell(place), True
        style = self._cells.get(styled_as or place, cell).get("s")
        address = f"{get_column_letter(place[1])}{place[0]}"
        cell.clear()
        cell.attrib.update({"r": address} | ({"s": style} if style else {}))
        if isinstance(value, Stored | int | float):
            cell.attrib.update(value.attributes if isinstance(value, Stored) else {})
            _child(cell, "v").text = value.value if isinstance(value, Stored) else str(value)
        elif value:
            cell.set("t", "inlineStr")
            text = _child(_child(cell, "is"), "t")
            text.text = _escaped(str(value))
            text.set("{http://www.w3.org/XML/1998/namespace}space", "preserve")

    def saved(self) -> bytes:
        if (size := self._root.find("{*}dimension")) is not None:
            rows, columns = zip(*self._cells, strict=True)
            size.set("ref", f"A1:{get_column_letter(max(columns))}{max(rows)}")
        return _serialised(self._root)

    def _cell(self, place: Place) -> Any:
        line, column = place
        if line not in self._rows:  # in a user's sheet every row that we fill is there
            self._rows[line] = _child(self._data, "row")
            self._rows[line].set("r", str(line))
        if place not in self._cells:
            row, cell = self._rows[line], _new(self._data, "c")
            row.attrib.pop("spans", None)
            own = [each["style"] for each in self._columns if int(each["min"]) <= column <= int(each["max"])]
            if style := row.get("s") if row.get("customFormat") in ("1", "true") else next(iter(own), None):
                cell.set("s", style)
            earlier = (self._cells[line, left] for left in range(column - 1, 0, -1) if (line, left) in self._cells)
            row.insert(0, cell) if (before := next(earlier, None)) is None else before.addnext(cell)
            self._cells[place] = cell
        return self._cells[place]


def _escaped(text: str) -> str:
    if len(text) > _LONGEST_CELL:
        raise UsageError(
            f"A workbook's cell holds {_LONGEST_CELL:,} characters, and {text[:30]!r} has more. Write a CSV."
        )
    literal = re.sub(r"_(?=x[0-9A-Fa-f]{4}_)", "_x005F_", text)  # or a spreadsheet would read it as an escape
    return _NOT_IN_XML.sub(lambda found: ascii(found[0])[1:-1], literal)


def _new(like: Any, name: str) -> Any:
    return like.makeelement(etree.QName(etree.QName(like).namespace, name))


def _child(parent: Any, name: str) -> Any:
    return etree.SubElement(parent, etree.QName(etree.QName(parent).namespace, name))


def _parsed(xml: bytes) -> Any:
    return etree.fromstring(xml, etree.XMLParser(resolve_entities=False, no_network=True))


def _serialised(root: Any) -> bytes:
    return etree.tostring(root, xml_declaration=True, encoding="UTF-8", standalone=True)
