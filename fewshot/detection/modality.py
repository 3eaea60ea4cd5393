"""How a method is fed regions."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from fewshot.backbones.base import Backbone
from fewshot.config.schema import Settings
from fewshot.data.base import Data, Dataset
from fewshot.data.batching import FixedShape
from fewshot.data.loader import Loader
from fewshot.data.randomness import Indices
from fewshot.data.split import Split
from fewshot.detection.backbone import OwlViT
from fewshot.detection.datasets import BACKGROUNDS_OF_A_SCENE, SceneDataset, SceneSplit
from fewshot.detection.regions import RegionFinder
from fewshot.errors import UsageError
from fewshot.hashing import fingerprint
from fewshot.modalities.base import Modality
from fewshot.modalities.reader import Reader
from fewshot.model import weights_id
from fewshot.runs.code_identity import built_in_fingerprint
from fewshot.runs.data_record import DataRecord, Reading


class Boxes(Modality):
    name, noun, an_example = "boxes", "image", "an image"
    hint_for_backbone = "For boxes, use backbone=detector."
    own_dataset = "boxes"
    stores_features = False  # `RegionFinder` does

    def __init__(self, backbone: Backbone, dataset: Dataset, earlier: DataRecord | None) -> None:
        assert isinstance(backbone, OwlViT)
        if not backbone.is_frozen:
            raise UsageError("The detector stays frozen, as its regions are found once. Leave backbone.frozen true.")
        self._detector = backbone
        self._settings: Settings

    @staticmethod
    def protocols(general: list[Any]) -> list[Any]:
        from fewshot.detection.protocol import DetectionEpisodes

        return [DetectionEpisodes]

    @staticmethod
    def backbone_argument(dataset: Dataset, earlier: DataRecord | None) -> tuple[int, ...]:
        return ()

    @property
    def record_fields(self) -> dict[str, Any]:
        return {"reading": Reading(modality=self.name)}

    @property
    def input_shape(self) -> tuple[int, ...]:
        return (self._detector.width,)

    def trial_inputs(self) -> Tensor:
        return torch.randn(2, *self.input_shape, generator=torch.Generator().manual_seed(0))

    def load(self, dataset: Dataset, settings: Settings) -> Data:
        assert isinstance(dataset, SceneDataset)
        self._settings = settings
        return dataset.load(settings.data_dir, settings.cache_dir)

    def loader(self, data: Data, device: torch.device) -> Loader:
        return RegionLoader(RegionFinder(self._detector, device, self.cache_folder(self._settings, device)))

    def finder(self, device: torch.device) -> RegionFinder:
        """For a user's images, which leave nothing in the cache."""
        return RegionFinder(self._detector, device, None)

    def cache_folder(self, settings: Settings, device: torch.device) -> Path:
        network = weights_id(self._detector), dict(self._detector.built_from), built_in_fingerprint(OwlViT)
        return settings.cache_dir / "regions" / fingerprint([network, device.type, settings.precision])

    def reader(self, device: torch.device) -> Reader:
        raise UsageError(
            "This backbone finds boxes. It serves `fit` and `predict` on boxed images, and fewshot.Detector."
        )

    def unused_keys(self) -> dict[str, str]:
        keys = ("augment.*", "preprocessing.*", "train.held_out", "backbone.trained_blocks")
        return dict.fromkeys(keys, "the detector's regions are found once")


class RegionLoader(Loader):
    def __init__(self, finder: RegionFinder) -> None:
        self.finder, self.device = finder, finder.device
        self.batching = FixedShape((finder.detector.width,), finder.device)
        self._tokens: dict[Split, Tensor] = {}

    def inputs(self, split: Split, examples: Indices) -> Tensor:
        assert isinstance(split, SceneSplit)
        if split not in self._tokens:
            self._tokens[split] = self._of_all_examples(split)
        return self._tokens[split][self.tensor(split.rows[examples])]

    def _of_all_examples(self, split: SceneSplit) -> Tensor:
        self.finder.prepare(split.scenes)
        tokens, scene = torch.empty(len(split.examples), self.finder.detector.width, device=self.device), None
        for row, example in sorted(enumerate(split.examples), key=lambda pair: pair[1].scene.digest):
            if example.scene is not scene:
                regions = self.finder(scene := example.scene)
                background = regions.background(scene).tolist() or [0]
            spread = background[example.place * len(background) // BACKGROUNDS_OF_A_SCENE]
            tokens[row] = regions.tokens[regions.showing(example.box) if example.box else spread]
        return tokens
