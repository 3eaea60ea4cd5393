"""Arrays of numbers, which a backbone reads as they are."""

import torch
from torch import Tensor

from fewshot.backbones.base import Backbone
from fewshot.config.schema import Settings
from fewshot.data.arrays import ArrayData, ArrayDataset, ArrayLoader
from fewshot.data.base import Data, Dataset
from fewshot.data.loader import Loader
from fewshot.errors import UsageError
from fewshot.modalities.base import Modality
from fewshot.modalities.reader import Reader
from fewshot.runs.data_record import DataRecord


class Arrays(Modality):
    name, noun, an_example = "arrays", "example", "an example"
    hint_for_backbone = "For arrays, use backbone=mlp."
    own_dataset = "sinusoid"
    stores_features = False

    def __init__(self, backbone: Backbone, dataset: Dataset, earlier: DataRecord | None) -> None:
        self._shape = self.backbone_argument(dataset, earlier)

    @staticmethod
    def backbone_argument(dataset: Dataset, earlier: DataRecord | None) -> tuple[int, ...]:
        assert isinstance(dataset, ArrayDataset)
        return dataset.example_shape

    @property
    def input_shape(self) -> tuple[int, ...]:
        return self._shape

    def trial_inputs(self) -> Tensor:
        return torch.randn(2, *self._shape, generator=torch.Generator().manual_seed(0))

    def load(self, dataset: Dataset, settings: Settings) -> Data:
        assert isinstance(dataset, ArrayDataset)
        return dataset.load()

    def loader(self, data: Data, device: torch.device) -> Loader:
        assert isinstance(data, ArrayData)
        return ArrayLoader(data, device)

    def reader(self, device: torch.device) -> Reader:
        raise UsageError("This run classifies nothing. `fewshot eval` tests it, and fewshot.load gives its network.")

    def unused_keys(self) -> dict[str, str]:
        return dict.fromkeys(("augment.*", "preprocessing.*"), "the inputs are no images")
