"""Images with boxes, split by class."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fewshot.config.options import Count, Natural
from fewshot.data.base import Data, Dataset
from fewshot.data.class_split import drawn_splits, tell_of_near_labels
from fewshot.data.download import Download
from fewshot.data.folders import near
from fewshot.data.published import Published, require_zip, unpacked
from fewshot.data.split import Listing, Split
from fewshot.detection.layouts import ACCEPTED, read_scenes
from fewshot.detection.scenes import Box, Scene
from fewshot.errors import UsageError
from fewshot.hashing import fingerprint
from fewshot.tasks import Classification

BACKGROUND = " background"  # it sorts first, as no class's name begins with a space
BACKGROUNDS_OF_A_SCENE = 24
_NOVEL_IN_NWPU = ("airplane", "baseball_diamond", "tennis_court")  # of Li, Deng and Fang 2021 (arXiv 2006.07826)


class Detection(Classification):
    has_background = True


class Example(NamedTuple):
    scene: Scene
    box: Box | None  # None for the background
    place: int = 0  # which of the scene's background regions


class SceneSplit(Split):
    """An example is a box. To train on, there are regions of background too."""

    def __init__(self, name: str, scenes: Sequence[Scene], labels: Sequence[str]) -> None:
        self.scenes, self.objects = scenes, sorted(labels)
        self.examples = [Example(scene, box) for scene in scenes for box in scene.objects(self.objects)]
        if name == "train":
            self.examples += [Example(scene, None, n) for scene in scenes for n in range(BACKGROUNDS_OF_A_SCENE)]
        rows = defaultdict(list)
        for row, example in enumerate(self.examples):
            rows[example.box.label if example.box else BACKGROUND].append(row)
        digest = fingerprint([(scene.digest, scene.boxes) for scene in scenes])
        super().__init__(name, Listing(rows, dict.fromkeys(rows, digest)), list(rows))


@dataclass(frozen=True, kw_only=True)
class SceneData(Data):
    def ids(self, split: Split) -> np.ndarray:
        return np.array([int(scene.digest, 16) for scene in _scenes_of(split)], np.uint64)

    def origins(self, split: Split) -> list[str]:
        return [str(scene.path) for scene in _scenes_of(split)]


def _scenes_of(split: Split) -> list[Scene]:
    assert isinstance(split, SceneSplit)
    return [split.examples[row].scene for row in split.rows]


@dataclass(kw_only=True)
class SceneDataset(Dataset, ABC):
    """Its fields are the `dataset.*` keys."""

    test_classes: Count | None = None  # null: the benchmark's own, or else 20% and at least 5
    val_classes: Natural | None = None
    split_seed: Natural = 0

    modality, task, usual_ways = "boxes", Detection(), ()

    @abstractmethod
    def scenes(self, data_dir: Path, cache_dir: Path) -> tuple[str, list[Scene]]:
        """With the name of their layout."""

    def class_splits(self, labels: set[str]) -> dict[str, list[str]]:
        return drawn_splits(labels, self.test_classes, self.val_classes, self.split_seed)

    def caveats(self, scenes: Sequence[Scene]) -> list[str]:
        return []

    def load(self, data_dir: Path, cache_dir: Path) -> SceneData:
        """An image is in the last split that has one of its classes, so training never sees a novel object."""
        layout, scenes = self.scenes(data_dir, cache_dir)
        tell_of_near_labels(labels := {box.label for scene in scenes for box in scene.objects(scene.labels)})
        names, homes = self.class_splits(labels), defaultdict(list)
        for scene in scenes:
            homes[next((name for name in ("test", "val", "train") if scene.labels & set(names[name])), "test")].append(
                scene
            )
        splits: dict[str, Split] = {}
        for name, own in names.items():
            if present := [label for label in own if any(scene.objects([label]) for scene in homes[name])]:
                splits[name] = SceneSplit(name, homes[name], present)
        return SceneData(dataset=self, layout=layout, splits=splits, caveats=self.caveats(scenes))

    def hint_for_few_classes(self) -> str:
        return " Or divide the classes in another way, with dataset.test_classes and dataset.val_classes."


@dataclass(kw_only=True)
class OwnBoxes(SceneDataset):
    root: Path | None = None

    def scenes(self, data_dir: Path, cache_dir: Path) -> tuple[str, list[Scene]]:
        if not self.root:
            raise UsageError(f"dataset.root must name {ACCEPTED}.")
        return read_scenes(self.root)


@dataclass(kw_only=True)
class NWPU(Published[Path], SceneDataset):
    """NWPU VHR-10 (Cheng et al. 2014): the 650 aerial images with objects, as Su et al. 2019 annotated them."""

    name, accepted = "nwpu", "annotations.json with its folder of images, or a zip file of both"
    downloads = (
        Download(
            "https://github.com/lavish619/DeepLab_NWPU-VHR-10_Dataset_coco/archive", "0c0c89f.zip", read=require_zip
        ),
    )

    def recognise(self, root: Path, download_dir: Path) -> Path | None:
        return next(iter(near(root, "annotations.json", "*/annotations.json") or near(root, "*.zip")), None)

    def scenes(self, data_dir: Path, cache_dir: Path) -> tuple[str, list[Scene]]:
        if (copy := self.located(data_dir, cache_dir)).suffix == ".zip":
            copy = unpacked(
                copy, lambda member: member.suffix == ".jpg" or member.name == "annotations.json", cache_dir
            )
        return read_scenes(copy)

    def class_splits(self, labels: set[str]) -> dict[str, list[str]]:
        if self.test_classes:
            return super().class_splits(labels)
        base = drawn_splits(labels.difference(_NOVEL_IN_NWPU), 0, self.val_classes or 0, self.split_seed)
        return base | {"test": list(_NOVEL_IN_NWPU)}

    def caveats(self, scenes: Sequence[Scene]) -> list[str]:
        return [f"Not the nwpu benchmark: it has {len(scenes)} images, and not 650."] * (len(scenes) != 650)
