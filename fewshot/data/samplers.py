"""Episodes that are not balanced. A sampler says how many examples of which classes, and the rest is drawn for it."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

import numpy as np
import scipy
from numpy.typing import ArrayLike

from fewshot.data.randomness import Indices, key_for, permutation, spawn, subkeys
from fewshot.data.sampling import Draw, EpisodeSpec
from fewshot.data.split import Split
from fewshot.errors import UsageError


class Pool(NamedTuple):
    """The classes to draw from, and the way, shot and query that were asked for."""

    classes: Sequence[str]
    sizes: Indices  # how many examples each class can give
    groups: Sequence[str]  # each class's alphabet or parent folder; all alike where there is none
    way: int
    shot: int
    query: int


class Sampler(ABC):
    # Whether every episode has the asked way, and equally many support examples and queries in all.
    has_one_shape: ClassVar[bool] = False
    # Whether it ignores the asked way, shot and query, so that a test has one row.
    sets_own_shape: ClassVar[bool] = False

    @abstractmethod
    def sample(self, pool: Pool, random: np.random.Generator) -> tuple[ArrayLike, ArrayLike, ArrayLike]:
        """One episode: its classes, as places in the pool; the support examples of each; and its queries.

        Either count may be one number for all classes. All randomness must come from `random`.
        """


@dataclass(frozen=True)
class Dirichlet(Sampler):
    """Veilleux et al. 2021 (arXiv 2204.11181): the support is balanced, and the classes' shares of the queries random.

    Where a class has too few examples for its share, the others take the rest.
    """

    concentration: float = 2.0

    has_one_shape = True

    def sample(self, pool: Pool, random: np.random.Generator) -> tuple[ArrayLike, ArrayLike, ArrayLike]:
        classes = _some(np.arange(len(pool.classes)), pool.way, random)
        gammas = scipy.special.gammaincinv(self.concentration, random.random(pool.way)).clip(np.finfo(float).tiny)
        wanted, room = pool.way * pool.query * gammas / gammas.sum(), pool.sizes[classes] - pool.shot
        queries = np.minimum(wanted.astype(np.int64), room)
        for _ in range(pool.way * pool.query - queries.sum()):
            queries[np.where(queries < room, wanted - queries, -np.inf).argmax()] += 1
        return classes, pool.shot, queries


class MetaDataset(Sampler):
    """Triantafillou et al. 2020 (arXiv 1903.03096): 5 to 50 ways of one group, and up to 500 support examples."""

    sets_own_shape = True

    def sample(self, pool: Pool, random: np.random.Generator) -> tuple[ArrayLike, ArrayLike, ArrayLike]:
        _, group_of, counts = np.unique(pool.groups, return_inverse=True, return_counts=True)
        if counts.max() < 5:
            raise UsageError("Meta-Dataset's episodes need 5 classes or more, within one alphabet or parent folder.")
        group = np.flatnonzero(group_of == _some(np.flatnonzero(counts >= 5), 1, random)[0])
        way = _some(np.arange(5, min(50, len(group)) + 1), 1, random)[0]
        sizes = pool.sizes[classes := _some(group, way, random)]
        query = min(10, sizes.min() // 2)
        support = min(500, (random.random() * np.minimum(100, sizes - query) + 1).astype(np.int64).sum())
        shares = sizes * np.exp(math.log(2) * (2 * random.random(way) - 1))
        return classes, np.minimum((shares / shares.sum() * (support - way)).astype(np.int64) + 1, sizes - query), query


def _some(values: Indices, count: int, random: np.random.Generator) -> Indices:
    """By `random.random` alone: NumPy may change the streams of its other functions, and with them the episodes."""
    return values[random.random(len(values)).argsort()[:count]]


@dataclass(frozen=True)
class SampledSpec(EpisodeSpec):
    """Where the sampler sets its own shape, `way`, `shot` and `query` are 0."""

    name: str
    sampler: Sampler = field(compare=False)

    @property
    def has_one_shape(self) -> bool:
        return self.sampler.has_one_shape

    @property
    def sampler_name(self) -> str:
        return self.name

    def __str__(self) -> str:
        return f"{super().__str__()} {self.name}" if self.way else self.name

    def draw(self, split: Split, seed: int, indices: range, purpose: str) -> Draw:
        stream = key_for(purpose, split.name, self.way, self.shot, self.query, seed, "sampled")
        pool = Pool(split.classes, split.sizes - self.unlabelled, split.groups, self.way, self.shot, self.query)
        return Draw.stacked([self._task(split, pool, key) for key in subkeys(stream, indices)[:, None]])

    def _task(self, split: Split, pool: Pool, key: np.ndarray) -> Draw:
        for_counts, for_labels, for_members, for_order, for_augmentation = spawn(key, 5).T
        counts = self._checked(self.sampler.sample(pool, np.random.default_rng(int(for_counts[0]))), pool)
        # A label says nothing about its class, nor a position about its label.
        classes, shots, queries = counts[:, permutation(for_labels, counts.shape[1])[0]]
        keys = zip(classes, spawn(for_members, len(classes)).T, strict=True)
        members = [split.starts[place] + permutation(own, split.sizes[place])[0] for place, own in keys]
        examples, labels = [], []
        for part, (first, last) in enumerate([(0 * shots, shots), (shots, shots + queries)]):
            order = permutation(subkeys(for_order, part), (last - first).sum())[0]
            examples.append(np.concatenate([own[a:b] for own, a, b in zip(members, first, last, strict=True)])[order])
            labels.append(np.repeat(np.arange(len(classes)), last - first)[order])
        both = np.concatenate(examples)[None]
        augmentation = spawn(for_augmentation, both.size)
        return Draw(both, np.concatenate(labels)[None], augmentation, int(shots.sum()), len(classes), classes[None])

    def _checked(self, sampled: tuple[ArrayLike, ArrayLike, ArrayLike], pool: Pool) -> Indices:
        def require(holds: object, what: str) -> None:
            if not holds:
                raise UsageError(f"The sampler {self.name} must return {what}.")

        form = "the classes, their shots and their queries, as whole numbers"
        try:
            classes, shots, queries = counts = np.stack(np.broadcast_arrays(*sampled))
        except (TypeError, ValueError):
            require(False, form)
        require(counts.ndim == 2 and counts.dtype.kind in "iu" and counts.min(initial=0) >= 0, form)
        is_in_pool = classes.max(initial=0) < len(pool.classes)
        require(len(set(classes)) == len(classes) > 1 and is_in_pool, "two or more different classes of the pool")
        require(shots.min() > 0 and queries.sum() > 0, "a support example of each class, and a query")
        require((shots + queries <= pool.sizes[classes]).all(), "no more examples of a class than pool.sizes has")
        shape = len(classes), shots.sum(), queries.sum()
        is_as_asked = shape == (self.way, self.way * self.shot, self.way * self.query)
        require(is_as_asked or not self.has_one_shape, "the asked way, and the asked totals, as it has_one_shape")
        return counts.astype(np.int64)
