"""Sentences and pairs of them, and reading them from a table."""

import unicodedata
from dataclasses import dataclass, field
from pathlib import Path

from fewshot.data.own_files import class_name
from fewshot.data.table import read_columns
from fewshot.data.table.labels import one_label_each
from fewshot.errors import UsageError
from fewshot.hashing import fingerprint

USUAL_SECOND_COLUMN = "text2"
BETWEEN_A_PAIR = " | "
MASK = "\N{OBJECT REPLACEMENT CHARACTER}mask\N{OBJECT REPLACEMENT CHARACTER}"  # until a tokenizer puts in its own
UNKNOWN = "<unk>"  # what corpora such as WikiText write for a rare word
_OTHER_COLUMNS = "dataset.text_column, dataset.label_column and dataset.second_column name other columns."


@dataclass(frozen=True)
class Sentence:
    text: str
    second: str = ""
    class_name: str = ""
    fault: str = field(default="", compare=False)  # why the text is missing
    file: str = field(default="", compare=False)  # that holds just this text

    @property
    def digest(self) -> str:
        """The same however its spaces, line breaks and accents were saved."""
        return fingerprint([tidy(self.text), tidy(self.second)])

    @property
    def origin(self) -> str:
        joined = f"{self.text}{BETWEEN_A_PAIR}{self.second}" if self.second else self.text
        return self.file or joined.replace(MASK, "[MASK]")


def tidy(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())


@dataclass(kw_only=True)
class Columns:
    text_column: str = "text"
    label_column: str = "label"
    second_column: str = USUAL_SECOND_COLUMN  # a pair's second sentence; under this name it may be absent
    encoding: str | None = None  # of a table that is not UTF-8; null: it is detected

    def read(
        self, path: Path, optional_second: str = USUAL_SECOND_COLUMN, hint: str = _OTHER_COLUMNS
    ) -> list[Sentence]:
        columns = [self.text_column, self.label_column, self.second_column]
        required = 2 + (self.second_column != optional_second)
        if len({name.casefold() for name in columns}) < len(columns):
            raise UsageError("dataset.text_column, dataset.label_column and dataset.second_column must all differ.")
        rows = read_columns(require_no_folder(path), columns[:required], columns[required:], hint, self.encoding)
        if empty := [row.line for row in rows if not row.cells[0]]:
            raise UsageError(
                f"{path}, line {empty[0]}: the column '{self.text_column}' is empty. Fill it in, or remove the row."
            )
        labels = one_label_each({line: class_name(cells[1]) for line, cells in rows}, path, self.label_column)
        return [Sentence(text, second, labels[line]) for line, (text, _, second) in rows]


def require_no_folder(path: Path) -> Path:
    if path.is_dir():
        raise UsageError(f"{path} is a folder. Sentences come in a table: a CSV, TSV, Excel or JSON Lines file.")
    return path
