"""Labelled sentences in a table, split by class."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Literal

from fewshot.config.options import Count, Natural
from fewshot.data.class_split import drawn_splits, tell_of_near_labels
from fewshot.data.split import Split
from fewshot.data.text.base import TableSplit, TextData, TextDataset
from fewshot.data.text.sentences import Columns, Sentence
from fewshot.errors import UsageError, first_few
from fewshot.logs import log


@dataclass(kw_only=True)
class TextTable(TextDataset, Columns):
    min_examples: Count = 1  # leave out the classes with fewer
    max_examples: Count | None = None  # use a fixed random sample of this many sentences of each class
    test_classes: Count | None = None  # null: 20%, at least 5
    val_classes: Natural | None = None  # null: 16%, at least 5, if 5 remain to train on
    split_seed: Natural = 0

    layout: ClassVar[str] = "table"

    def listed(self, data_dir: Path) -> list[Sentence]:
        accepted = "dataset.root must name a CSV, TSV or JSON Lines file with a text and a label in each row."
        if self.root is None or not self.root.exists():
            raise UsageError(f"There is no {self.root}. {accepted}" if self.root else accepted)
        sentences = self.read(self.root)
        if len(labels := {sentence.class_name for sentence in sentences}) < 2:
            raise UsageError(
                f"{self.root} has {f'only the class {labels.pop()!r}' if labels else 'no row'}. {accepted}"
            )
        return sentences

    def load(self, data_dir: Path, cache_dir: Path) -> TextData:
        listed = self.listed(data_dir)
        distinct = {(sentence.class_name, sentence.digest): sentence for sentence in listed}
        if len(distinct) < len(listed):
            log.info("%d rows repeat an earlier one, and count once.", len(listed) - len(distinct))
        counts = Counter(name for name, _ in distinct)
        tell_of_near_labels(counts)
        small = sorted(name for name, count in counts.items() if count < self.min_examples)
        if len(small) == len(counts):
            raise UsageError(f"dataset.min_examples leaves no class: the largest has {max(counts.values())}. Lower it.")

        names = drawn_splits(counts.keys() - small, self.test_classes, self.val_classes, self.split_seed)
        splits: dict[str, Split] = {
            split: TableSplit(split, (each for each in distinct.values() if each.class_name in own), self.max_examples)
            for split, own in zip(names, map(set, names.values()), strict=True)
            if own
        }
        caveats = _notes_on_two_labels(list(distinct.values()))
        if small:
            caveats.append(f"Classes with fewer than {self.min_examples} sentences are left out: {first_few(small)}.")
        if self.max_examples and self.max_examples < max(counts.values()):
            caveats.append(f"A subset: at most {self.max_examples} sentences of each class are used.")
        return TextData(dataset=self, layout=self.layout, splits=splits, caveats=caveats)

    def hint_for_small_classes(self, needed: int) -> str:
        return f" Or leave them out with dataset.min_examples={needed}."

    def hint_for_few_classes(self) -> str:
        return " Or divide the classes in another way, with dataset.test_classes and dataset.val_classes."


@dataclass(kw_only=True)
class Banking77(TextTable):
    """77 intents of a bank's customers (Casanueva et al. 2020). Both of its files hold every class."""

    label_column: str = "category"
    file: Literal["both", "train", "test"] = "both"  # train, test or both; each file holds every class

    layout = "train.csv and test.csv"

    def listed(self, data_dir: Path) -> list[Sentence]:
        root = self.root or data_dir / "banking77"
        paths = [root / f"{name}.csv" for name in ("train", "test") if self.file in (name, "both")]
        if absent := [path for path in paths if not path.is_file()]:
            raise UsageError(
                f"There is no {absent[0]}. Put train.csv and test.csv there, or name their folder by dataset.root. "
                "They are in banking_data/ of github.com/PolyAI-LDN/task-specific-datasets."
            )
        return [sentence for path in paths for sentence in self.read(path)]


def _notes_on_two_labels(distinct: Sequence[Sentence]) -> list[str]:
    copies = defaultdict(list)
    for sentence in distinct:
        copies[sentence.digest].append(sentence)
    twice = sorted(
        f"{own[0].origin[:60]!r} ({', '.join(sorted(each.class_name for each in own))})"
        for own in copies.values()
        if own[1:]
    )
    return [f"The same sentence is in several classes: {first_few(twice, 3, separator='; ')}."] if twice else []
