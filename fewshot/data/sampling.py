"""Which examples make up episode i, or training batch i: a pure function of split, setting, seed and i."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

import numpy as np

from fewshot.config.schema import BALANCED
from fewshot.data.randomness import Indices, Keys, key_for, permutation, spawn, subkeys
from fewshot.data.split import Split
from fewshot.hashing import fingerprint

_BY_TASK = ("examples", "labels", "keys", "classes")


@dataclass(frozen=True)
class Draw:
    """Tasks as example numbers within a split. A row has the support, then the queries, then any unlabelled ones."""

    examples: Indices  # [tasks, examples]
    labels: Indices  # [tasks, supports + queries]
    keys: Keys  # [tasks, examples], for each example's augmentation
    supports: int
    way: int
    classes: Indices  # [tasks, way]: each label's class in the split
    among: range | None = None  # see `Episode`

    @property
    def labelled(self) -> Indices:
        return self.examples[:, : self.labels.shape[1]]

    @property
    def query(self) -> Indices:
        return self.labelled[:, self.supports :]

    def of_tasks(self, tasks: slice) -> "Draw":
        return replace(self, **{name: getattr(self, name)[tasks] for name in _BY_TASK})

    def with_first_queries(self, count: int) -> "Draw":
        labelled = min(self.supports + count, self.labels.shape[1])
        kept = np.r_[:labelled, self.labels.shape[1] : self.examples.shape[1]]
        return replace(self, examples=self.examples[:, kept], labels=self.labels[:, :labelled], keys=self.keys[:, kept])

    @staticmethod
    def stacked(draws: Sequence["Draw"]) -> "Draw":
        arrays: dict[str, Any] = {name: np.vstack([getattr(draw, name) for draw in draws]) for name in _BY_TASK}
        return replace(draws[0], **arrays)


@dataclass(frozen=True)
class EpisodeSpec:
    """N-way K-shot episodes, drawn at random: the classes in one, and the support and query examples of each class."""

    way: int
    shot: int
    query: int
    unlabelled: int = field(default=0, kw_only=True)  # of each class, and of each distractor
    distractors: int = field(default=0, kw_only=True)

    @property
    def has_one_shape(self) -> bool:
        """Whether a `Draw` can hold several of its episodes."""
        return True

    @property
    def sampler_name(self) -> str:
        return BALANCED

    @property
    def examples(self) -> int:
        return self.way * (self.shot + self.query) + (self.way + self.distractors) * self.unlabelled

    @property
    def least_of_a_class(self) -> int:
        return (self.shot + self.query or 2) + self.unlabelled

    @property
    def condition(self) -> dict[str, int | str]:
        """What tells its row of the results from the others."""
        unlabelled = {"unlabelled": self.unlabelled, "distractors": self.distractors} if self.unlabelled else {}
        return {"way": self.way, "shot": self.shot, "query": self.query, "sampler": self.sampler_name, **unlabelled}

    def __str__(self) -> str:
        return f"{self.way}-way {self.shot}-shot"

    def available(self, episodes: int) -> int:
        return episodes

    def draw(self, split: Split, seed: int, indices: range, purpose: str) -> Draw:
        stream = key_for(purpose, split.name, self.way, self.shot, self.query, seed)
        for_classes, for_members, for_order, for_augmentation = spawn(subkeys(stream, indices), 4).T
        members = split.members(for_classes, for_members, self.way, self.shot, self.query)

        # Both sets are shuffled, so a position says nothing about its label.
        examples, labels = [], []
        for part, per_class in enumerate(np.split(members, [self.shot], axis=-1)):
            order = permutation(subkeys(for_order, part), per_class[0].size)
            examples.append(np.take_along_axis(per_class.reshape(order.shape), order, axis=1))
            labels.append(order // max(per_class.shape[-1], 1))
        keys, classes = spawn(for_augmentation, members[0].size), split.labels[members[..., 0]]
        return Draw(np.hstack(examples), np.hstack(labels), keys, self.way * self.shot, self.way, classes)

    def hash_prefix(self, split: Split) -> bytes:
        """Hashed before the drawn examples. Stored results are paired by that hash, so this text must never change."""
        return f"{split.content_fingerprint} Shape(way={self.way}, shot={self.shot}, query={self.query})".encode()

    def episodes_id(self, hash_of_draws: str, episodes: int) -> str:
        return hash_of_draws


@dataclass(frozen=True)
class FixedTask(EpisodeSpec):
    """Episodes that a benchmark prescribes: a few support sets, each tested on the same `query` examples in all."""

    task: str
    fingerprint: str
    first_class: int  # its classes follow one another in the split
    support_sets: Sequence[Indices] = field(compare=False)
    test_set: Indices = field(compare=False)

    @property
    def has_one_shape(self) -> bool:
        return False  # its support sets may differ in size

    @property
    def sampler_name(self) -> str:
        return "fixed"

    @property
    def condition(self) -> dict[str, int | str]:
        return {"task": self.task, **super().condition}

    def __str__(self) -> str:
        return f"{self.task} {self.shot}-shot"

    def available(self, episodes: int) -> int:
        return min(episodes, len(self.support_sets))

    def draw(self, split: Split, seed: int, indices: range, purpose: str) -> Draw:
        [index] = indices
        support = self.support_sets[index]
        shuffled = support[permutation(key_for("fixed support", index), len(support))[0]]
        examples = np.concatenate([shuffled, self.test_set])[None]
        labels = split.labels[examples] - self.first_class
        classes = self.first_class + np.arange(self.way)[None]
        return Draw(examples, labels, np.zeros(examples.shape, np.uint64), len(support), self.way, classes)

    def episodes_id(self, hash_of_draws: str, episodes: int) -> str:
        """The same, whichever other tasks the split holds."""
        return fingerprint([self.fingerprint, episodes])


def draw_episodes(split: Split, spec: EpisodeSpec, seed: int, indices: range, purpose: str = "evaluation") -> Draw:
    """Training names its own `purpose`, so that it never replays the episodes of `eval.split=train`."""
    draw = spec.draw(split, seed, indices, purpose)
    if not spec.unlabelled:
        return draw
    keys = subkeys(key_for("unlabelled", purpose, split.name, spec.way, spec.shot, spec.query, seed), indices)
    more = np.stack(
        [_unlabelled(split, spec, *own) for own in zip(draw.classes, draw.examples, keys[:, None], strict=True)]
    )
    return replace(
        draw, examples=np.hstack([draw.examples, more]), keys=np.hstack([draw.keys, spawn(keys, more.shape[1])])
    )


def _unlabelled(split: Split, spec: EpisodeSpec, classes: Indices, taken: Indices, key: Keys) -> Indices:
    """Of the task's classes and of distractors (Ren et al. 2018, arXiv 1803.00676). The task itself stays as it is."""
    for_distractors, for_members, for_order = spawn(subkeys(key, 2**32), 3).T
    others = permutation(for_distractors, len(split.classes))[0]
    givers = np.concatenate([classes, others[~np.isin(others, classes)][: spec.distractors]])
    members = []
    for place, own in zip(givers, spawn(for_members, len(givers)).T, strict=True):
        shuffled = split.starts[place] + permutation(own, split.sizes[place])[0]
        members.append(shuffled[~np.isin(shuffled, taken)][: spec.unlabelled])
    return np.concatenate(members)[permutation(for_order, len(givers) * spec.unlabelled)[0]]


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


@lru_cache(maxsize=16)
def _epoch_order(size: int, seed: int, epoch: int) -> Indices:
    return permutation(key_for("epoch", seed, epoch), size)[0]
