"""Which examples make up episode i, or training batch i: a pure function of split, setting, seed and i."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from fewshot.data.randomness import Indices, Keys, key_for, permutation, spawn, subkeys
from fewshot.data.split import Split


@dataclass(frozen=True)
class Shape:
    """Classes in an episode, and support and query examples of each class."""

    way: int
    shot: int
    query: int

    @property
    def examples(self) -> int:
        return self.way * (self.shot + self.query)

    @property
    def queries(self) -> int:
        return self.way * self.query

    def described(self) -> dict[str, int | str]:
        return {"way": self.way, "shot": self.shot, "query": self.query}

    def __str__(self) -> str:
        return f"{self.way}-way {self.shot}-shot"


@dataclass(frozen=True)
class FixedTask(Shape):
    """Episodes that a benchmark prescribes: a few support sets, each tested on the same `query` examples in all."""

    task: str
    fingerprint: str
    first_class: int  # its classes follow one another in the split
    support_sets: Sequence[Indices] = field(compare=False)
    test_set: Indices = field(compare=False)

    @property
    def queries(self) -> int:
        return self.query

    def described(self) -> dict[str, int | str]:
        return {"task": self.task, **super().described()}

    def __str__(self) -> str:
        return f"{self.task} {self.shot}-shot"


@dataclass(frozen=True)
class WholeSet(Shape):
    """No episodes: each of `query` examples is given one of `way` classes, with no support."""

    task: str
    split: Split | None = field(compare=False)  # None for a figure that is derived from others
    candidates: Sequence[str] = field(compare=False)

    def described(self) -> dict[str, int | str]:
        return {"task": self.task, **super().described()}


@dataclass(frozen=True)
class Draw:
    """Tasks as example numbers within a split. In each row the support comes first, then the queries."""

    examples: Indices  # [tasks, examples]
    labels: Indices  # [tasks, examples]
    keys: Keys  # [tasks, examples], for each example's augmentation
    supports: int
    way: int
    classes: Indices  # [tasks, way]: each label's class in the split
    among: range | None = None  # see `Episode`


def draw_episodes(split: Split, shape: Shape, seed: int, indices: range, purpose: str = "evaluation") -> Draw:
    """Training names its own `purpose`, so that it never replays the episodes of `eval.split=train`."""
    if isinstance(shape, FixedTask):
        return _fixed_episode(split, shape, *indices)
    stream = key_for(purpose, split.name, shape.way, shape.shot, shape.query, seed)
    for_classes, for_members, for_order, for_augmentation = spawn(subkeys(stream, indices), 4).T
    members = split.members(for_classes, for_members, shape.way, shape.shot + shape.query)

    # Both sets are shuffled, so a position says nothing about its label.
    examples, labels = [], []
    for part, per_class in enumerate(np.split(members, [shape.shot], axis=-1)):
        order = permutation(subkeys(for_order, part), per_class[0].size)
        examples.append(np.take_along_axis(per_class.reshape(order.shape), order, axis=1))
        labels.append(order // max(per_class.shape[-1], 1))
    keys, classes = spawn(for_augmentation, shape.examples), split.labels[members[..., 0]]
    return Draw(np.hstack(examples), np.hstack(labels), keys, shape.way * shape.shot, shape.way, classes)


def draw_batch(split: Split, size: int, seed: int, index: int, places: range | None = None) -> Draw:
    """A plain labelled batch, or some `places` of it. Batches go through the split in epochs, each in a new order."""
    positions = index * size + np.array(places or range(size))
    epochs, within = np.divmod(positions, len(split))
    examples = np.concatenate(
        [_epoch_order(len(split), seed, int(epoch))[within[epochs == epoch]] for epoch in np.unique(epochs)]
    )
    keys = subkeys(key_for("batch augmentation", seed), positions)
    way = len(split.classes)
    return Draw(examples[None], split.labels[examples][None], keys[None], 0, way, np.arange(way)[None])


def _fixed_episode(split: Split, task: FixedTask, index: int) -> Draw:
    """One at a time, as their support sets may differ in size."""
    support = task.support_sets[index]
    shuffled = support[permutation(key_for("fixed support", index), len(support))[0]]
    examples = np.concatenate([shuffled, task.test_set])[None]
    labels = split.labels[examples] - task.first_class
    classes = task.first_class + np.arange(task.way)[None]
    return Draw(examples, labels, np.zeros(examples.shape, np.uint64), len(support), task.way, classes)


@lru_cache(maxsize=16)
def _epoch_order(size: int, seed: int, epoch: int) -> Indices:
    return permutation(key_for("epoch", seed, epoch), size)[0]
