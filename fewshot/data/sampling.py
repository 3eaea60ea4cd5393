"""Which examples make up episode i, or training batch i: a pure function of split, setting, seed and i."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from fewshot.data.randomness import Indices, Keys, choose, key_for, permutation, spawn, subkeys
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

    def __str__(self) -> str:
        return f"{self.way}-way {self.shot}-shot"


@dataclass(frozen=True)
class Draw:
    """Tasks as example numbers within a split. In each row the support comes first, then the queries."""

    examples: Indices  # [tasks, examples]
    labels: Indices  # [tasks, examples]
    keys: Keys  # [tasks, examples], for each example's augmentation
    supports: int
    way: int


def draw_episodes(split: Split, shape: Shape, seed: int, indices: range, purpose: str = "evaluation") -> Draw:
    """Training names its own `purpose`, so that it never replays the episodes of `eval.split=train`."""
    stream = key_for(purpose, split.name, shape.way, shape.shot, shape.query, seed)
    for_classes, for_members, for_order, for_augmentation = spawn(subkeys(stream, indices), 4).T

    # The classes come in random order, so a label says nothing about its class.
    classes = choose(for_classes, len(split.classes), shape.way)
    members = choose(spawn(for_members, shape.way), split.sizes[classes], shape.shot + shape.query)
    members += split.starts[classes][..., None]

    # Both sets are shuffled, so a position says nothing about its label.
    examples, labels = [], []
    for part, per_class in enumerate(np.split(members, [shape.shot], axis=-1)):
        order = permutation(subkeys(for_order, part), per_class[0].size)
        examples.append(np.take_along_axis(per_class.reshape(order.shape), order, axis=1))
        labels.append(order // max(per_class.shape[-1], 1))
    keys = spawn(for_augmentation, shape.examples)
    return Draw(np.hstack(examples), np.hstack(labels), keys, shape.way * shape.shot, shape.way)


def draw_batch(split: Split, size: int, seed: int, index: int, places: range | None = None) -> Draw:
    """A plain labelled batch, or some `places` of it. Batches go through the split in epochs, each in a new order."""
    positions = index * size + np.array(places or range(size))
    epochs, within = np.divmod(positions, len(split))
    examples = np.concatenate(
        [_epoch_order(len(split), seed, int(epoch))[within[epochs == epoch]] for epoch in np.unique(epochs)]
    )
    keys = subkeys(key_for("batch augmentation", seed), positions)
    return Draw(examples[None], split.labels[examples][None], keys[None], 0, len(split.classes))


@lru_cache(maxsize=2)
def _epoch_order(size: int, seed: int, epoch: int) -> Indices:
    return permutation(key_for("epoch", seed, epoch), size)[0]
