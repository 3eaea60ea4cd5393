"""The few-shot tasks of Bansal, Jha and McCallum 2020 (arXiv 1911.03863), with their fixed training draws."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from fewshot.config.options import Count
from fewshot.data.own_files import entries
from fewshot.data.sampling import FixedTask
from fewshot.data.split import Split
from fewshot.data.text.base import TableSplit, TextData, TextDataset
from fewshot.data.text.sentences import Columns, Sentence
from fewshot.errors import UsageError, did_you_mean, first_few
from fewshot.hashing import fingerprint

_COLUMNS = Columns(text_column="sentence1", second_column="sentence2")
_DRAW = re.compile(r".*_train_(\d+)_(\d+)\.json")
_DRAWS = 10
_FEW_TEST_SENTENCES = 30


@dataclass(frozen=True)
class TaskFiles:
    """A class is named task/label."""

    name: str
    test: list[Sentence]
    draws: dict[int, list[list[Sentence]]]  # by shots
    empty: list[str]  # the names of files that hold no sentence

    def sentences(self) -> list[Sentence]:
        return [*self.test, *(each for draws in self.draws.values() for draw in draws for each in draw)]


def named_after(name: str, sentences: Sequence[Sentence]) -> list[Sentence]:
    return [replace(sentence, class_name=f"{name}/{sentence.class_name}") for sentence in sentences]


def read_task(folder: Path) -> TaskFiles:
    def read(path: Path) -> list[Sentence]:
        return named_after(folder.name, _COLUMNS.read(path, optional_second=_COLUMNS.second_column, hint=""))

    paths, draws, empty = entries(folder), defaultdict(list), []
    test = read(next(path for path in paths if path.name.endswith("_eval.json")))
    classes = {sentence.class_name for sentence in test}
    if len(classes) < 2:
        raise UsageError(f"The test file in {folder} needs two or more labels.")
    found = [(int(match[2]), int(match[1]), path) for path in paths if (match := _DRAW.fullmatch(path.name))]
    for shots, _, path in sorted(found):
        if not (draw := read(path)):  # as one of the published files is
            empty.append(path.name)
        elif odd := sorted(classes ^ {sentence.class_name for sentence in draw}):
            raise UsageError(f"{path} and its task's test file differ in the classes {first_few(odd)}.")
        else:
            draws[shots].append(draw)
    return TaskFiles(folder.name, test, dict(draws), empty)


@dataclass(kw_only=True)
class Leopard(TextDataset):
    tasks: list[str] | None = None  # to test on; null: all that are there and have no other use
    val_tasks: list[str] | None = None  # to choose settings and checkpoints on
    max_examples: Count | None = None  # test on a fixed sample of this many sentences of each class
    val_examples: Count | None = 200  # likewise, in the validation tasks

    usual_shots = (4, 8, 16)
    is_benchmark = True
    only_tests = True
    task_benchmark = "leopard"

    def load(self, data_dir: Path, cache_dir: Path) -> TextData:
        return self.tested(data_dir)[0]

    def idle_options(self) -> dict[str, str]:
        return {} if self.val_tasks else {"val_examples": "there are no dataset.val_tasks"}

    def tested(self, data_dir: Path, trained_on: Sequence[str] = ()) -> tuple[TextData, set[str]]:
        """With the digests of all their sentences."""
        folders, val = self.task_folders(data_dir), self.val_tasks or []
        test = self.tasks or [name for name in folders if name not in (*val, *trained_on)]
        named = [*test, *val, *trained_on]
        if twice := [name for name in named if named.count(name) > 1]:
            raise UsageError(
                f"The task {twice[0]} is named twice. A task is tested on, validated on or trained on, and only one "
                "of these: see dataset.tasks, dataset.val_tasks and, for dataset=hybrid, dataset.train_tasks."
            )
        if not test:
            raise UsageError("No task is left to test on. Name fewer to train or validate on.")
        splits: dict[str, Split] = {}
        fixed, caveats, digests = {}, [], set[str]()
        for split, names, most in (("val", val, self.val_examples), ("test", test, self.max_examples)):
            if files := [read_task(self.folder_of(name, folders)) for name in sorted(names)]:
                splits[split] = table = TableSplit(split, (each for task in files for each in task.sentences()))
                fixed[split] = [shape for task in files for shape in _fixed_tasks(task, table, most)]
                caveats += [note for task in files if split == "test" for note in _notes(task, validated_on=digests)]
                digests |= {sentence.digest for task in files for sentence in task.sentences()}
        if self.max_examples:
            caveats.append(f"A subset: at most {self.max_examples} test sentences of each class are used.")
        return TextData(dataset=self, layout="task folders", splits=splits, caveats=caveats, fixed_tasks=fixed), digests

    def task_folders(self, data_dir: Path) -> dict[str, Path]:
        root = self.root or data_dir / "leopard"
        for place in filter(Path.is_dir, (root, root / "json", root / "data" / "json")):
            if folders := {path.name: path for path in entries(place) if any(path.glob("[!.]*_eval.json"))}:
                return folders
        raise UsageError(
            f"{root} holds no task: a folder with <task>_eval.json and <task>_train_<draw>_<shots>.json. Put those of "
            "data/json in github.com/iesl/leopard there, or set dataset.root to a copy."
        )

    @staticmethod
    def folder_of(name: str, folders: dict[str, Path]) -> Path:
        if name not in folders:
            raise UsageError(f"There is no task '{name}'.{did_you_mean(name, folders)} Found: {', '.join(folders)}.")
        return folders[name]


def _fixed_tasks(task: TaskFiles, split: TableSplit, most: int | None) -> Iterator[FixedTask]:
    test = split.numbers_of(task.test)
    labels = split.labels[test]
    if most:  # they are sorted by class, then by a hash
        test = test[np.arange(len(test)) - np.searchsorted(labels, labels) < most]
    first, way, ids = int(labels[0]), len(set(labels.tolist())), split.ids()
    for shots, draws in task.draws.items():
        if len(draws) < 2:
            raise UsageError(f"The task {task.name} has one training draw of {shots} shots. An interval needs two.")
        sets = [split.numbers_of(draw) for draw in draws]
        content = [[ids[numbers].tolist(), (split.labels[numbers] - first).tolist()] for numbers in (test, *sets)]
        yield FixedTask(way, shots, len(test), task.name, fingerprint(content), first, sets, test)


def _notes(task: TaskFiles, validated_on: set[str]) -> Iterator[str]:
    if len(task.test) < _FEW_TEST_SENTENCES:  # as in the published sentiment_electronics
        yield f"Warning: {task.name} has only {len(task.test)} test sentences, so its accuracy says little."
    for shots, draws in task.draws.items():
        if len(draws) < _DRAWS:
            empty = [name for name in task.empty if name.endswith(f"_{shots}.json")]
            why = f" ({first_few(empty)} holds no sentence)" if empty else ""
            yield f"{task.name} has {len(draws)} draws of {shots} shots, not {_DRAWS}{why}."
    trained = {sentence.digest for sentence in task.sentences()[len(task.test) :]}
    if shared := sum(sentence.digest in trained for sentence in task.test):
        yield f"{shared} of {task.name}'s {len(task.test)} test sentences are in one of its training draws too."
    if shared := sum(sentence.digest in validated_on for sentence in task.test):
        yield f"{shared} of {task.name}'s {len(task.test)} test sentences are in a validation task too."
