"""Bernoulli bandits. An arm is a class whose one example is its chance of a reward, at each pull."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
import torch
from torch import Tensor

from fewshot.config.options import Bound
from fewshot.data.base import Data, Dataset
from fewshot.data.batching import FixedShape
from fewshot.data.loader import Loader
from fewshot.data.randomness import Indices
from fewshot.data.split import Listing, Split

_ARMS = 1000  # of evenly spaced chances, from which a task draws its own


@dataclass(kw_only=True)
class Bandits(Dataset):
    pulls: Annotated[int, Bound(lambda pulls: 1 <= pulls <= 1000, "from 1 to 1000")] = 10
    max_images: int | None = None

    modality = "bandits"
    gives_rewards = True

    def idle_options(self) -> dict[str, str]:
        return {"max_images": "it is for images"}

    def load(self) -> "BanditData":
        names = [f"arm{number:03}" for number in range(_ARMS)]
        listing = Listing({name: [row] for row, name in enumerate(names)}, dict.fromkeys(names, f"{self.pulls} pulls"))
        splits = {name: Split(name, listing, names) for name in ("train", "val", "test")}
        return BanditData(dataset=self, layout="generated", splits=splits, caveats=[])


@dataclass(frozen=True, kw_only=True)
class BanditData(Data):
    def ids(self, split: Split) -> np.ndarray:
        return split.rows.astype(np.uint64)

    def origins(self, split: Split) -> list[str]:
        return split.classes


class ArmLoader(Loader):
    def __init__(self, pulls: int, device: torch.device) -> None:
        self.device, self.batching, self._pulls = device, FixedShape((pulls,), device), pulls

    def inputs(self, split: Split, examples: Indices) -> Tensor:
        return ((self.tensor(split.rows[examples]) + 0.5) / _ARMS)[:, None].repeat(1, self._pulls)
