"""Bandits: there are no inputs, only arms."""

from typing import Any

import torch
from torch import Tensor

from fewshot.backbones.base import Backbone
from fewshot.config.schema import Settings
from fewshot.data.base import Data, Dataset
from fewshot.data.batching import Batching
from fewshot.data.datasets.bandits import ArmLoader, Bandits
from fewshot.data.loader import Loader
from fewshot.errors import UsageError
from fewshot.modalities.base import Modality
from fewshot.modalities.reader import Reader
from fewshot.runs.data_record import DataRecord


class Arms(Modality):
    name, noun, an_example = "bandits", "arm", "an arm"
    cure_for_other_data = "Name dataset=bandits."
    own_dataset = "bandits"

    def __init__(self, backbone: Backbone, dataset: Dataset, earlier: DataRecord | None) -> None:
        assert isinstance(dataset, Bandits)
        self._dataset = dataset

    @staticmethod
    def is_described_in(record: DataRecord) -> bool:
        return True

    @staticmethod
    def backbone_argument(dataset: Dataset, earlier: DataRecord | None) -> tuple[()]:
        return ()

    @staticmethod
    def require_transfer(what: str) -> None:
        raise UsageError(f"{what} is for images.")

    @property
    def record_fields(self) -> dict[str, Any]:
        return {}

    @property
    def input_shape(self) -> tuple[int, ...]:
        return (self._dataset.pulls,)

    def trial_inputs(self) -> Tensor:
        return torch.zeros(2, self._dataset.pulls)

    def trial_failure(self, backbone_name: str, error: Exception) -> str:
        return f"backbone={backbone_name} cannot take arms: {error}"

    def load(self, dataset: Dataset, settings: Settings) -> Data:
        return self._dataset.load()

    def loader(self, data: Data, device: torch.device) -> Loader:
        return ArmLoader(self._dataset.pulls, device)

    def batching(self, device: torch.device) -> Batching:
        return ArmLoader(self._dataset.pulls, device).batching

    def reader(self, device: torch.device) -> Reader:
        raise UsageError("A policy for bandits classifies nothing. `fewshot eval` plays it.")

    def unused_keys(self) -> dict[str, str]:
        keys = ("augment.*", "preprocessing.*", "train.held_out", "backbone.*", "pretrain")
        return dict.fromkeys(keys, "bandits have no inputs")
