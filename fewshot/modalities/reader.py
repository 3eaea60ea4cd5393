"""From what a user gives to `fit` or `predict`, to a backbone's inputs."""

import os
import re
import typing
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

from torch import Tensor

from fewshot.config.options import user_path
from fewshot.data.given import listed
from fewshot.data.own_files import Kind, class_name, kind_below
from fewshot.data.table import OTHER_WORKBOOKS, open_table
from fewshot.data.table.base import Answers, Table
from fewshot.data.table.frame import Frame, is_frame
from fewshot.data.table.labels import is_missing, labels_in, usual_spellings
from fewshot.data.table.writing import TABLE_SUFFIXES, without_apostrophe
from fewshot.data.text.sentences import USUAL_SECOND_COLUMN
from fewshot.errors import UsageError
from fewshot.logs import log
from fewshot.modalities.guesses import CONFIDENCE, guessed_lines

_NO_COLUMN = "\0"  # a query's label is not read
INPUT = "input"  # the column in which `predict` writes a query
_CONFIDENCES = (CONFIDENCE, f"{CONFIDENCE} (2)")  # the second beside a column of the user's
_OF_RUNNERS_UP = re.compile(rf"(label|{CONFIDENCE})_\d+")


class Example(typing.Protocol):
    """One of a user's inputs."""

    @property
    def class_name(self) -> str:
        """Empty for a query."""

    @property
    def origin(self) -> str:
        """How a person would know it."""


@dataclass(frozen=True, kw_only=True)
class ColumnNames:
    label_column: str = "label"
    text_column: str = "text"
    second_column: str = USUAL_SECOND_COLUMN
    path_column: str = "path"
    image_dir: str | None = None
    group: str = "dataset"  # of the keys that set the above
    encoding: str | None = None


class Labelled(NamedTuple):
    examples: Sequence[Example]  # one with several labels stands once for each
    separator: str  # empty where each has one


@dataclass(frozen=True)
class Rows:
    """A table's examples, by their lines."""

    table: Table
    header: Sequence[str]  # the columns by which it was found
    label_column: str
    examples: dict[int, Example]
    without_input: frozenset[int]
    guessed: Collection[int] = ()  # those whose label is our own earlier guess. They count as unlabelled
    earlier_columns: Collection[str] = ()  # that we added with those guesses

    def answers(self, further_columns: Sequence[str], by_line: Mapping[int, Sequence[str | float]]) -> Answers:
        return Answers(self.label_column, further_columns, by_line, self.earlier_columns)

    @property
    def unlabelled(self) -> dict[int, Example]:
        rows = self.examples.items()
        return {line: each for line, each in rows if not each.class_name and line not in self.without_input}


@dataclass(frozen=True)
class Interface:
    """What an exported classifier takes, and what its caller must know to prepare that."""

    example: dict[str, Tensor]
    free_axes: dict[str, tuple[str, ...]]  # the first ones of each tensor
    as_inputs: Callable[..., Tensor]
    description: dict[str, Any]
    files: dict[str, str] = field(default_factory=dict)  # by the end of their names


def opened(given: Any, encoding: str | None = None) -> Any:
    """So that it can be looked at twice: a table is read, and iterators become lists."""
    if isinstance(given, str | PathLike) and str(given).lower().endswith((*TABLE_SUFFIXES, *OTHER_WORKBOOKS)):
        return given if user_path(given).is_dir() else open_table(user_path(given), encoding)
    if isinstance(given, Mapping):
        return {name: listed(own) if isinstance(own, Iterator) else own for name, own in given.items()}
    return Frame(given) if is_frame(given) else listed(given) if isinstance(given, Iterator) else given


def names_files(given: Table | str | PathLike[str], names: ColumnNames, kind: Kind) -> bool:
    """Whether it is a file of that kind, a folder of them, or a table that lists them."""
    suffixes = tuple(kind.suffixes)
    if isinstance(given, Table):
        column = next(filter(given.has, (names.path_column, INPUT)), None)
        is_text = names.text_column not in (ColumnNames.text_column, names.path_column) and column != INPUT
        paths = [row.cells[0].lower() for row in given.columns([column])] if column and not is_text else []
        return 2 * sum(path.endswith(suffixes) for path in paths) > sum(map(bool, paths))
    if os.path.isdir(path := os.path.expanduser(given)):  # noqa: PTH111, PTH112 (any text may come)
        return kind_below(Path(path)) is kind
    return path.lower().endswith(suffixes) and (" " not in path or os.path.lexists(path))


class Reader(ABC):
    needs: ClassVar[str]  # what a support set must hold
    column_keys: ClassVar[tuple[str, ...]] = ()  # the fields of `ColumnNames` that it reads

    def support(self, given: Any, names: ColumnNames, separator: str | None, known: Collection[str] = ()) -> Labelled:
        """Without a separator, the labels tell it. `known` are the classes that the examples will join."""
        table = self.table_of(given, names)
        typed = self._labelled_rows(table, names) if table else [("", each) for each in self._support(given, names)]
        by_cell, separator = labels_in({each.class_name: place for place, each in reversed(typed)}, known, separator)
        labels = [name for _, each in typed for name in by_cell[each.class_name]]
        spelt = usual_spellings(labels, known) if table else dict(zip(labels, labels, strict=True))
        examples = [
            replace(each, class_name=name)  # type: ignore[type-var]
            for _, each in typed
            for name in dict.fromkeys(spelt[label] for label in by_cell[each.class_name])
        ]
        return Labelled(mixed(examples) if table else examples, separator)

    def queries(self, given: Any, names: ColumnNames) -> Sequence[Example]:
        if not (table := self.table_of(given := self._opened(given, names), names)):
            return self._queries(given, names)
        if not (examples := self.rows(table, replace(names, label_column=_NO_COLUMN), labelled=False).examples):
            raise UsageError(f"{table} has no rows below its header.")
        return list(examples.values())

    def table_of(self, given: Any, names: ColumnNames) -> Table | None:
        """`given` has been `opened`."""
        return given if isinstance(given, Table) else None

    def rows(self, table: Table, names: ColumnNames, labelled: bool) -> Rows:
        """Unless `labelled`, the table need have no column of labels. An output of `predict` is such a table too."""
        (required, optional), label = self._input_columns(names), names.label_column
        is_usual = required == self._input_columns(ColumnNames())[0]
        if is_ours := not table.has(required[0]) and table.has(INPUT) and (is_usual or _has_only_our_columns(table)):
            required, optional, label = [INPUT], [], label if table.has(label) else "label"
        columns = [*required, *optional, label]
        keys = ", ".join(f"{names.group}.{key}" for key in self.column_keys if key.endswith("column"))
        if len({name.casefold() for name in columns}) < len(columns):
            raise UsageError(f"{keys} must all differ.")
        header, examples, without_input = [*required, *[label] * labelled], {}, set()
        read = list(dict.fromkeys([*header, *columns, *_CONFIDENCES]))
        found = table.columns(header, read[len(header) :], f"{keys} name other columns.")
        cells = {
            line: dict(zip(read, map(without_apostrophe, own) if is_ours else own, strict=True)) for line, own in found
        }
        labels = {line: class_name(without_apostrophe(own[label])) for line, own in cells.items()}
        marks = {
            name: guessed_lines({line: (labels[line], cells[line][name]) for line in cells}) for name in _CONFIDENCES
        }
        guessed, folder = (
            set[int]().union(*marks.values()),
            Path() if is_ours else user_path(names.image_dir or table.folder),
        )
        for line, own in cells.items():
            inputs = [own[column] for column in columns[:-1]]
            if not inputs[0]:
                without_input.add(line)
            name = "" if line in guessed or is_missing(labels[line]) else labels[line]
            examples[line] = self._example(inputs, name, f"{table}, line {line}", folder, names)
        earlier = [name for name, lines in marks.items() if lines]
        earlier += [name for name in table.names(header) if earlier and _OF_RUNNERS_UP.fullmatch(name)]
        return Rows(table, header, label, examples, frozenset(without_input), guessed, earlier)

    def _labelled_rows(self, table: Table, names: ColumnNames) -> list[tuple[str, Example]]:
        rows = self.rows(table, names, labelled=True)
        labelled = {line: each for line, each in rows.examples.items() if each.class_name}
        if empty := sorted(labelled.keys() & rows.without_input):
            raise UsageError(
                f"{table}, line {empty[0]}: the column '{rows.header[0]}' is empty. Fill it in, or remove the row."
            )
        if rows.guessed:
            log.warning(
                "%s: %d labels are still our own guesses, and are no part of the support. Clear the confidence of "
                "those that you have checked.",
                *(table, len(rows.guessed)),
            )
        if unlabelled := rows.unlabelled.keys() - rows.guessed:
            log.info("%s: %d rows have no label, and are no part of the support.", table, len(unlabelled))
        return [(f"{table}, line {line}", each) for line, each in labelled.items()]

    @abstractmethod
    def decode(self, examples: Sequence[Any]) -> Sequence[Any]:
        """For each example its content, which has a `digest`; or the `UsageError` that says why it has none."""

    @abstractmethod
    def inputs(self, decoded: Sequence[Any]) -> Tensor:
        """The results of several calls can be joined."""

    @abstractmethod
    def fitted_to(self, support: Sequence[Any]) -> tuple[Self, Sequence[Any]]:
        """The reader that treats queries as it treats this support set, and the decoded support set."""

    @property
    @abstractmethod
    def rule(self) -> dict[str, Any]:
        """What `fitted_to` found, in plain values."""

    @abstractmethod
    def with_rule(self, rule: Mapping[str, Any]) -> Self: ...

    @abstractmethod
    def interface(self) -> Interface: ...

    def require_like_support(self, queries: Sequence[Any]) -> None:
        return None

    def parts(self, decoded: Any) -> Sequence[Any]:
        """Several, of an input that is more than the backbone reads at once."""
        return [decoded]

    def tell_of_losses(self, parts: Sequence[Any]) -> None:
        """Warn if the backbone reads only the start of some."""
        return None

    def names_as_inputs(self, classes: Sequence[str]) -> Sequence[Any] | None:
        """Decoded, where the backbone can read a class's name as it does an example."""
        return None

    def _opened(self, given: Any, names: ColumnNames) -> Any:
        return opened(given, names.encoding)

    @abstractmethod
    def _support(self, given: Any, names: ColumnNames) -> Sequence[Example]: ...

    @abstractmethod
    def _queries(self, given: Any, names: ColumnNames) -> Sequence[Example]: ...

    @abstractmethod
    def _input_columns(self, names: ColumnNames) -> tuple[list[str], list[str]]:
        """The required ones, and the optional ones."""

    @abstractmethod
    def _example(self, cells: Sequence[str], label: str, place: str, folder: Path, names: ColumnNames) -> Example: ...


def _has_only_our_columns(table: Table) -> bool:
    others = set(table.names([INPUT])) - {"", INPUT, "label", CONFIDENCE}
    return all(map(_OF_RUNNERS_UP.fullmatch, others))


def mixed(examples: Iterable[Example]) -> list[Example]:
    """Each class's first example, then each one's second, as in training. A few methods depend on the order."""
    classes = defaultdict(list)
    for example in examples:
        classes[example.class_name].append(example)
    placed = [(place, example) for name in sorted(classes) for place, example in enumerate(classes[name])]
    return [example for _, example in sorted(placed, key=lambda pair: pair[0])]
