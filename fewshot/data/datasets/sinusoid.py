"""Sine waves (Finn, Abbeel and Levine 2017): a task is to give a * sin(x - b) for x from -5 to 5."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from fewshot.config.options import AtLeastTwo, Count, Natural
from fewshot.data.arrays import ArrayDataset
from fewshot.data.randomness import key_for, spawn, uniform
from fewshot.errors import UsageError

_MOST_POINTS = 10**8


@dataclass(kw_only=True)
class Sinusoid(ArrayDataset):
    """The amplitude a is uniform from 0.1 to 5, and the phase b from 0 to pi."""

    train_waves: Count = 10_000
    test_waves: Count = 2000  # and as many for validation
    points: AtLeastTwo = 100  # of each wave; an episode's shots and queries are drawn from them
    seed: Natural = 0

    def tasks(self, split: str) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        waves = self.train_waves if split == "train" else self.test_waves
        if waves * self.points > _MOST_POINTS:
            raise UsageError(f"A split of sine waves has at most {_MOST_POINTS:,} points. Lower dataset.points.")
        numbers = uniform(spawn(key_for("sinusoid", split, self.seed), waves)[0], 2 + self.points)
        amplitudes, phases, xs = 0.1 + 4.9 * numbers[:, :1], np.pi * numbers[:, 1:2], 10 * numbers[:, 2:] - 5
        return zip(xs, amplitudes * np.sin(xs - phases), strict=True)
