"""Vectors that describe classes, from an attribute table or from word vectors."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from fewshot.data.lines import numbered_lines
from fewshot.data.own_files import class_name
from fewshot.data.table import other_columns, read_columns
from fewshot.errors import UsageError, first_few

Vectors = dict[str, np.ndarray]
_TRUTH = {"true": "1", "false": "0"}
_AWA_NAMES = ("classes.txt", "predicates.txt")
_AWA_MATRICES = ("predicate-matrix-binary.txt", "predicate-matrix-continuous.txt")


def in_words(name: str) -> str:
    """pickup_truck and grizzly+bear as one would say them."""
    return " ".join(re.sub(r"[_+/]", " ", class_name(name)).split())


def read_names(path: Path) -> dict[str, str]:
    rows = read_columns(path, ["class", "name"], hint="class_vectors.names is a table of each class and its name.")
    _require_once(path, [row.cells[0] for row in rows])
    return {class_name(key): class_name(name) for _, (key, name) in rows if name}


def attributes_of(names: Iterable[str], path: Path, other_names: Mapping[str, str]) -> tuple[Vectors, list[str]]:
    """Of the names that the table has, in any case; with the attributes, sorted so that a table's order is free."""
    if not path.exists():
        raise UsageError(
            f"There is no {path}. class_vectors.attributes names a CSV with a row for each class, or a folder with "
            "classes.txt, predicates.txt and predicate-matrix-binary.txt of Animals with Attributes."
        )
    classes, attributes, values = _animals_with_attributes(path) if path.is_dir() else _attribute_table(path)
    keys = [in_words(name).casefold() for name in classes]
    _require_once(path, keys)
    table, found = dict(zip(keys, values, strict=True)), {}
    by_name = np.argsort(attributes, kind="stable")
    for name in names:
        for key in (other_names.get(name, name), name):
            if (row := table.get(in_words(key).casefold())) is not None:
                found[name] = row[by_name]
    return found, sorted(attributes)


def word_vectors_of(names: Iterable[str], path: Path) -> Vectors:
    """A name of several words has the vector of them joined by _, or else the mean of theirs."""
    words = {name: in_words(name).casefold().split() for name in names}
    table = _word_vectors(path, {key for own in words.values() for key in (*own, "_".join(own))})
    found = {}
    for name, own in words.items():
        if "_".join(own) in table:
            found[name] = table["_".join(own)]
        elif own and all(word in table for word in own):
            found[name] = np.mean([table[word] for word in own], axis=0)
    return found


def first_word_vector(path: Path) -> list[float]:
    """It tells one set of word vectors from another."""
    lines = ((number, cells) for number, line in numbered_lines(path) if len(cells := line.split()) > 2)
    return next((_numbers(cells[1:], path, number).tolist() for number, cells in lines), [])


def _attribute_table(path: Path) -> tuple[list[str], list[str], list[np.ndarray]]:
    hint = (
        "An attribute table has the column class, and a column of numbers for each attribute. "
        "For Animals with Attributes, name its folder."
    )
    if not (columns := other_columns(path, ["class"], hint)):
        raise UsageError(f"{path} has no attribute. {hint}")
    rows = read_columns(path, ["class", *columns], hint=hint)
    if nameless := [row.line for row in rows if not row.cells[0]]:
        raise UsageError(f"{path}, line {nameless[0]}: the column 'class' is empty. Fill it in, or remove the row.")
    values = [
        np.concatenate(
            [
                _numbers([_TRUTH.get(cell.lower(), cell)], path, line, f", column '{name}'")
                for name, cell in zip(columns, cells[1:], strict=True)
            ]
        )
        for line, cells in rows
    ]
    return [row.cells[0] for row in rows], columns, values


def _animals_with_attributes(folder: Path) -> tuple[list[str], list[str], list[np.ndarray]]:
    folder = next(folder.glob("Animals_with_Attributes*/"), folder)
    matrix = next((folder / name for name in _AWA_MATRICES if (folder / name).exists()), folder / _AWA_MATRICES[0])
    classes, attributes = (
        [line.split()[-1].casefold() for _, line in numbered_lines(folder / name)] for name in _AWA_NAMES
    )
    rows = [_numbers(line.split(), matrix, number) for number, line in numbered_lines(matrix)]
    if len(rows) != len(classes) or set(map(len, rows)) != {len(attributes)}:
        raise UsageError(
            f"{matrix} must have a row for each of the {len(classes)} in classes.txt, and a column for each of the "
            f"{len(attributes)} in predicates.txt."
        )
    # The continuous matrix is in percent, with -1 for a missing value.
    return classes, attributes, rows if matrix.name == _AWA_MATRICES[0] else [row.clip(0) / 100 for row in rows]


def _word_vectors(path: Path, wanted: set[str]) -> Vectors:
    """The files hold gigabytes, so only the wanted lines are kept. A word in lower case wins over its other forms."""
    found: Vectors = {}
    size = None
    for number, line in numbered_lines(path):
        word, *rest = line.split(maxsplit=1)
        if size is None:
            cells = line.split()
            is_header = len(cells) == 2 and all(map(str.isdecimal, cells))  # word2vec's count and size
            size = int(cells[1]) if is_header else len(_numbers(cells[1:], path, number))
            if size < 2:
                raise UsageError(f"{path} must have a word on each line, then its numbers, with spaces between.")
        key = class_name(word).casefold()
        # GloVe has a few "words" with spaces in them, whose lines have more cells.
        if key in wanted and (key not in found or key == word) and len(cells := "".join(rest).split()) <= size:
            if len(cells) < size:
                raise UsageError(f"{path}, line {number} has {len(cells)} numbers, and the others have {size}.")
            found[key] = _numbers(cells, path, number)
    return found


def _numbers(cells: Sequence[str], path: Path, line: int, column: str = "") -> np.ndarray:
    try:
        return np.asarray_chkfinite(cells, np.float32)
    except ValueError as error:
        raise UsageError(
            f"{path}, line {line}{column}: every value must be a number, with a decimal point ({error})."
        ) from error


def _require_once(path: Path, names: list[str]) -> None:
    if twice := sorted(name for name, count in zip(*np.unique(names, return_counts=True), strict=True) if count > 1):
        raise UsageError(f"{path} has several rows for {first_few(twice)}.")
