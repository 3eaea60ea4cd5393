"""Hybrid-SMLMT's training tasks, self-supervised and supervised, before LEOPARD's test."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

from pydantic import Field

from fewshot.data.mixture import Mixture
from fewshot.data.own_files import entries
from fewshot.data.table.writing import TABLE_SUFFIXES
from fewshot.data.text.base import JoinedSplit, TableSplit, TextData, TextSplit
from fewshot.data.text.leopard import Leopard, named_after, read_task
from fewshot.data.text.sentences import Columns, Sentence
from fewshot.data.text.smlmt import PREFIX, WordTasks
from fewshot.data.text.table import Banking77
from fewshot.errors import UsageError
from fewshot.logs import log

Probability = Annotated[float, Field(ge=0, le=1)]
_OF_THE_CORPUS = ("corpus", "min_sentences", "max_sentences", "longest", "held_out", "split_seed")
_RENAME = "In dataset.tables, the columns must be named text, label and, for pairs, text2."


@dataclass(kw_only=True)
class Hybrid(Leopard, WordTasks):
    self_supervised: Probability = 0.5  # λ, the probability of a task from the corpus
    corpus: Path | None = None  # as smlmt's root
    train_tasks: list[str] | None = None
    tables: Path | None = None  # your own sets: a table with text and label, or a folder of them

    only_tests = False

    def load(self, data_dir: Path, cache_dir: Path) -> TextData:
        # Unless tasks are named, those of training stay out at any λ, so that all λ are tested alike.
        are_free = self.self_supervised == 1 and self.tasks
        data, tested = self.tested(data_dir, () if are_free else self.train_tasks or ())
        shares: dict[TextSplit, float] = {}
        if self.self_supervised < 1:
            taken = {name.partition("/")[0] for split in data.splits.values() for name in split.classes}
            sets = [_without(tested, name, own) for name, own in self._supervised(data_dir, taken).items()]
            total = sum(len(each) ** 0.5 for each in sets)
            shares = {each: (1 - self.self_supervised) * len(each) ** 0.5 / total for each in sets}
        if self.self_supervised > 0:
            corpus = self.corpus_at(self.corpus, "dataset.corpus", data_dir, cache_dir)
            shares[self.word_split("train", corpus)] = self.self_supervised
        train = JoinedSplit("train", list(shares))
        mixture = Mixture(train.parts, [shares[part] for part in train.parts], self.ways)
        return replace(data, splits={"train": train, **data.splits}, mixture=mixture)

    def idle_options(self) -> dict[str, str]:
        unused = {0.0: _OF_THE_CORPUS, 1.0: ("tables",)}.get(self.self_supervised, ())
        return super().idle_options() | dict.fromkeys(unused, f"dataset.self_supervised is {self.self_supervised:g}")

    def hint_for_small_classes(self, needed: int) -> str:
        return self.hint_for_few_sentences(needed) + " Those act on the classes that are words."

    def _supervised(self, data_dir: Path, tested: set[str]) -> dict[str, list[Sentence]]:
        sets, folders = {}, self.task_folders(data_dir)
        for name in self.train_tasks or ():
            if name == "banking77":
                sets[name] = named_after(name, Banking77().listed(data_dir))
            else:
                sets[name] = read_task(self.folder_of(name, folders)).sentences()
        for path in self._table_files():
            if path.stem in (*sets, *tested, PREFIX[:-1]):
                raise UsageError(f"{path} has the name of another task. If it is not that task, rename it.")
            sets[path.stem] = named_after(path.stem, Columns().read(path, hint=_RENAME))
        if not sets:
            raise UsageError(
                "Name supervised sets by dataset.train_tasks or dataset.tables, or set dataset.self_supervised=1."
            )
        return sets

    def _table_files(self) -> list[Path]:
        if self.tables is None or not self.tables.is_dir():
            return [self.tables] if self.tables else []
        if not (files := [path for path in entries(self.tables) if path.suffix.lower() in TABLE_SUFFIXES]):
            raise UsageError(f"{self.tables} holds no CSV, TSV or JSON Lines file.")
        return files


def _without(tested: set[str], name: str, sentences: list[Sentence]) -> TableSplit:
    """Two tasks may label the same sentences, and a table may be a tested task under another name."""
    kept = [sentence for sentence in sentences if sentence.digest not in tested]
    if shared := len(sentences) - len(kept):
        log.info("%d sentences of %s are in a test or validation task too, and are not trained on.", shared, name)
    split = TableSplit(name, kept)
    if len(split.classes) < 2:
        raise UsageError(f"{name} has fewer than two classes{' outside the tested tasks' * bool(shared)} to train on.")
    return split
