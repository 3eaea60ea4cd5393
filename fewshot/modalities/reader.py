"""From what a user gives to `fit` or `predict`, to a backbone's inputs."""

import re
import typing
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, Self

from torch import Tensor

from fewshot.config.options import user_path
from fewshot.data.class_split import tell_of_near_labels
from fewshot.data.own_files import class_name
from fewshot.data.table import OTHER_WORKBOOKS, TABLE_SUFFIXES, open_table
from fewshot.data.table.base import Table
from fewshot.data.table.frame import Frame, is_frame
from fewshot.data.table.writing import without_apostrophe
from fewshot.data.text.sentences import USUAL_SECOND_COLUMN
from fewshot.errors import UsageError
from fewshot.logs import log

_NO_COLUMN = "\0"  # a query's label is not read
_SPREADSHEET_ERROR = re.compile(r"#(N/A|NAME\?|(REF|VALUE|DIV/0|NUM|NULL)!)")
INPUT = "input"  # the column in which `predict` writes a query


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
    group: str = "dataset"  # of the keys that set these


@dataclass(frozen=True)
class Rows:
    """A table's examples, by their lines."""

    table: Table
    header: Sequence[str]  # the columns by which it was found
    label_column: str
    examples: dict[int, Example]
    without_input: frozenset[int]

    @property
    def unlabelled(self) -> dict[int, Example]:
        rows = self.examples.items()
        return {line: each for line, each in rows if not each.class_name and line not in self.without_input}


@dataclass(frozen=True)
class Interface:
    """What an exported classifier takes, and what its caller must know to prepare that."""

    example: dict[str, Tensor]
    free_axes: tuple[str, ...]  # the first ones of each tensor
    as_inputs: Callable[..., Tensor]
    description: dict[str, Any]
    files: dict[str, str] = field(default_factory=dict)  # by the end of their names


def opened(given: Any) -> Any:
    """So that it can be looked at twice: a table is read, and iterators become lists."""
    if isinstance(given, str | PathLike) and str(given).lower().endswith((*TABLE_SUFFIXES, *OTHER_WORKBOOKS)):
        return given if user_path(given).is_dir() else open_table(user_path(given))
    if isinstance(given, Mapping):
        return {name: list(own) if isinstance(own, Iterator) else own for name, own in given.items()}
    return Frame(given) if is_frame(given) else list(given) if isinstance(given, Iterator) else given


class Reader(ABC):
    needs: ClassVar[str]  # what a support set must hold
    column_keys: ClassVar[tuple[str, ...]]  # the fields of `ColumnNames` that it reads

    def support(self, given: Any, names: ColumnNames) -> Sequence[Example]:
        """The classes are mixed, as they are in training. A few methods depend on the order."""
        if not (table := self.table_of(given)):
            return self._support(given, names)
        rows = self.rows(table, names, labelled=True)
        labelled = {line: each for line, each in rows.examples.items() if each.class_name}
        if empty := sorted(labelled.keys() & rows.without_input):
            raise UsageError(
                f"{table}, line {empty[0]}: the column '{rows.header[0]}' is empty. Fill it in, or remove the row."
            )
        if errors := [line for line, each in labelled.items() if _SPREADSHEET_ERROR.fullmatch(each.class_name)]:
            log.warning(
                "%s, line %d: a spreadsheet's error stands as a label, and is taken for a class. Clear it.",
                table,
                errors[0],
            )
        if rows.unlabelled:
            log.info("%s: %d rows have no label, and are no part of the support.", table, len(rows.unlabelled))
        return mixed(labelled.values())

    def queries(self, given: Any, names: ColumnNames) -> Sequence[Example]:
        if not (table := self.table_of(given)):
            return self._queries(given)
        if not (examples := self.rows(table, replace(names, label_column=_NO_COLUMN), labelled=False).examples):
            raise UsageError(f"{table} has no rows below its header.")
        return list(examples.values())

    def table_of(self, given: Any) -> Table | None:
        """`given` has been `opened`."""
        return given if isinstance(given, Table) else None

    def rows(self, table: Table, names: ColumnNames, labelled: bool) -> Rows:
        """Unless `labelled`, the table need have no column of labels. An output of `predict` is such a table too."""
        (required, optional), label = self._input_columns(names), names.label_column
        if is_ours := not table.has(required[0]) and table.has(INPUT):
            required, optional, label = [INPUT], [], label if table.has(label) else "label"
        columns = [*required, *optional, label]
        keys = ", ".join(f"{names.group}.{key}" for key in self.column_keys if key.endswith("column"))
        if len({name.casefold() for name in columns}) < len(columns):
            raise UsageError(f"{keys} must all differ.")
        header, examples, without_input = [*required, *[label] * labelled], {}, set()
        read = [*header, *(name for name in columns if name not in header)]
        for line, cells in table.columns(header, read[len(header) :], f"{keys} name other columns."):
            by_name = dict(zip(read, map(without_apostrophe, cells) if is_ours else cells, strict=True))
            *inputs, name = (by_name[column] for column in columns)
            if not inputs[0]:
                without_input.add(line)
            folder = Path() if is_ours else user_path(names.image_dir or table.folder)
            examples[line] = self._example(
                inputs, class_name(without_apostrophe(name)), f"{table}, line {line}", folder
            )
        return Rows(table, header, label, examples, frozenset(without_input))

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

    def tell_of_losses(self, examples: Sequence[Any], what: str) -> None:
        """Warn if the backbone reads only a part of some."""
        return None

    @abstractmethod
    def _support(self, given: Any, names: ColumnNames) -> Sequence[Example]: ...

    @abstractmethod
    def _queries(self, given: Any) -> Sequence[Example]: ...

    @abstractmethod
    def _input_columns(self, names: ColumnNames) -> tuple[list[str], list[str]]:
        """The required ones, and the optional ones."""

    @abstractmethod
    def _example(self, cells: Sequence[str], label: str, place: str, folder: Path) -> Example: ...


def mixed(examples: Iterable[Example]) -> list[Example]:
    """Each class's first example, then each one's second, and so on."""
    classes = defaultdict(list)
    for example in examples:
        classes[example.class_name].append(example)
    tell_of_near_labels(classes)
    placed = [(place, example) for name in sorted(classes) for place, example in enumerate(classes[name])]
    return [example for _, example in sorted(placed, key=lambda pair: pair[0])]
