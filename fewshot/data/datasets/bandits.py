"""Bernoulli bandits. A task draws its arms as an episode draws classes."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from fewshot.data.arrays import SPLITS, ArrayData, ArrayDataset
from fewshot.data.split import Listing, Split
from fewshot.tasks import Rewards

_ARMS = 1000  # of evenly spaced chances


@dataclass(kw_only=True)
class Bandits(ArrayDataset):
    pulls: Annotated[int, Field(ge=1, le=1000)] = 10

    task = Rewards()

    def tasks(self, split: str) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Each arm's chance of a reward, at each pull."""
        return ((np.full((1, self.pulls), (arm + 0.5) / _ARMS, np.float32), np.zeros(1)) for arm in range(_ARMS))

    def load(self) -> ArrayData:
        """All splits have the same arms."""
        names = [f"arm{number:03}" for number in range(_ARMS)]
        listing = Listing({name: [row] for row, name in enumerate(names)}, dict.fromkeys(names, f"{self.pulls} pulls"))
        splits = {name: Split(name, listing, names) for name in SPLITS}
        chances = np.concatenate([inputs for inputs, _ in self.tasks("test")])
        return _Arms(dataset=self, layout="generated", splits=splits, caveats=[], inputs=chances)


class _Arms(ArrayData):
    def ids(self, split: Split) -> np.ndarray:
        return split.rows.astype(np.uint64)
