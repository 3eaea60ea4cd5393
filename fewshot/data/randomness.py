"""Random numbers as a pure function of a key and a position.

There is no generator state to save or to share, and no library stream that an upgrade could change.
Keys are uint64 arrays, so a whole batch of episodes is drawn at once.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fewshot.hashing import fingerprint

Keys = NDArray[np.uint64]
Indices = NDArray[np.int64]


def key_for(*purpose: object) -> Keys:
    return np.array([int(fingerprint(purpose), 16)], dtype=np.uint64)


def subkeys(keys: Keys, positions: ArrayLike) -> Keys:
    """Output number `position` of the SplitMix64 generator seeded with `key`. The two broadcast."""
    steps = np.atleast_1d(positions).astype(np.uint64) + np.uint64(1)
    mixed = keys + steps * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return mixed ^ (mixed >> np.uint64(31))


def spawn(keys: Keys, count: int) -> Keys:
    """[..., count] new keys."""
    return subkeys(keys[..., None], np.arange(count))


def uniform(keys: Keys, count: int) -> NDArray[np.float64]:
    """[..., count] numbers in [0, 1)."""
    return (spawn(keys, count) >> np.uint64(11)) * 2.0**-53


def permutation(keys: Keys, size: int) -> Indices:
    """[..., size]: 0 to size - 1 in random order."""
    return np.argsort(spawn(keys, size), axis=-1, kind="stable")


def choose(keys: Keys, population: ArrayLike, count: int) -> Indices:
    """[..., count] distinct numbers below `population` (one for all keys, or one for each), in random order.

    Floyd's algorithm: the cost does not grow with the population.
    """
    limits = np.broadcast_to(population, keys.shape)[..., None] - count + np.arange(count)
    chosen = (uniform(subkeys(keys, 0), count) * (limits + 1)).astype(np.int64)
    for slot in range(1, count):
        taken = (chosen[..., :slot] == chosen[..., slot, None]).any(axis=-1)
        chosen[..., slot] = np.where(taken, limits[..., slot], chosen[..., slot])
    return np.take_along_axis(chosen, permutation(subkeys(keys, 1), count), axis=-1)
