"""The classes and examples of one split, as row numbers into what holds them."""

from collections.abc import Mapping, Sequence
from copy import copy
from typing import NamedTuple, Self

import numpy as np

from fewshot.data.cache import Decoded
from fewshot.data.randomness import Indices, Keys, choose, spawn
from fewshot.hashing import fingerprint


class Listing(NamedTuple):
    """By class. Its rows are in the order of a hash, so its first ones are a random sample."""

    rows: Mapping[str, Sequence[int] | Indices]
    digests: Mapping[str, str]


class Split:
    """Examples are numbered class by class. A rotated class shares its pixels with the upright one."""

    # Whether jobs meet most of its examples, so that a frozen backbone's features of all are worth storing.
    is_worth_storing = True
    # Where not any of its examples may be in one task, so that only `members` can draw them: why.
    own_episodes: str | None = None
    # Whether a class's name begins with that of its group, as in Greek/character01.
    has_groups = False
    class_vectors: np.ndarray | None = None  # [classes, size]

    def __init__(
        self,
        name: str,
        listing: Decoded | Listing,
        class_names: Sequence[str],
        rotations: bool = False,
        most: int | None = None,
        targets: np.ndarray | None = None,
    ) -> None:
        present = sorted(set(class_names) & listing.rows.keys())
        rows = {base: np.array(listing.rows[base][:most], np.int64) for base in present}
        variants = [(base, turns) for base in present for turns in range(4 if rotations else 1)]
        self.name, self.targets = name, targets  # by row, where those are not the classes
        self.upright_classes = present
        self.classes = [f"{base}/rot{90 * turns:03}" if rotations else base for base, turns in variants]
        self.sizes = np.array([len(rows[base]) for base, _ in variants], dtype=np.int64)
        self.starts = np.cumsum(self.sizes) - self.sizes
        self.labels = np.repeat(np.arange(len(variants)), self.sizes)
        self.rows = np.concatenate([np.empty(0, np.int64), *(rows[base] for base, _ in variants)])
        self.quarter_turns = np.repeat([turns for _, turns in variants], self.sizes) if rotations else None
        self.class_fingerprint = fingerprint(self.classes)
        self.digests = [listing.digests[base] for base in present]
        self.content_fingerprint = fingerprint([self.classes, self.digests, *([most] if most else [])])

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def groups(self) -> list[str]:
        """Of each class. A turned alphabet is one of its own."""
        if not self.has_groups:
            return [""] * len(self.classes)
        turns = len(self.classes) // len(self.upright_classes)
        return [f"{name.rpartition('/')[0]} {turn}" for name in self.upright_classes for turn in range(turns)]

    def part(self, name: str, kept: np.ndarray) -> Self:
        """The examples for which `kept` is true, and the classes that are left with any."""
        assert self.quarter_turns is None
        part, (present, labels, sizes) = (
            copy(self),
            np.unique(self.labels[kept], return_inverse=True, return_counts=True),
        )
        part.name, part.rows, part.labels, part.sizes = name, self.rows[kept], labels, sizes
        part.starts = np.cumsum(sizes) - sizes
        part.classes = part.upright_classes = [self.classes[label] for label in present]
        part.digests = [self.digests[label] for label in present]
        part.class_vectors = None if self.class_vectors is None else self.class_vectors[present]
        part.class_fingerprint = fingerprint(part.classes)
        if not kept.all():
            part.content_fingerprint = fingerprint([self.content_fingerprint, np.packbits(kept).tobytes().hex()])
        return part

    def without_first(self, count: int) -> tuple[Self, Indices]:
        """To draw from: all but the first `count` examples of each class, and the numbers that they have here."""
        numbers, rest = np.flatnonzero(np.arange(len(self)) - self.starts[self.labels] >= count), copy(self)
        rest.rows, rest.labels, rest.sizes = self.rows[numbers], self.labels[numbers], self.sizes - count
        rest.starts = np.cumsum(rest.sizes) - rest.sizes
        return rest, numbers

    def members(self, for_classes: Keys, for_members: Keys, way: int, shot: int, query: int) -> Indices:
        """[tasks, way, shot + query] distinct examples, given two keys for each task."""
        # The classes come in random order, so a label says nothing about its class.
        classes = choose(for_classes, len(self.classes), way)
        return self.starts[classes][..., None] + choose(spawn(for_members, way), self.sizes[classes], shot + query)
