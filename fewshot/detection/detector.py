"""A detector of one's own, from a few images with boxes."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import scipy
import torch

from fewshot.config.options import user_path
from fewshot.config.overrides import quoted, value_of
from fewshot.data.decode import require_readable
from fewshot.data.own_files import IMAGES, files_named
from fewshot.detection.average_precision import AP50, Found, average_precisions, hits
from fewshot.detection.head import Head, Shown
from fewshot.detection.layouts import read_scenes
from fewshot.detection.modality import Boxes
from fewshot.detection.protocol import require_a_head
from fewshot.detection.regions import RegionFinder
from fewshot.detection.scenes import Scene
from fewshot.engine.arithmetic import arithmetic
from fewshot.engine.progress import Progress
from fewshot.errors import UsageError, first_few
from fewshot.inference.confidence import fit_sigmoid
from fewshot.inference.loading import load_models
from fewshot.inference.model_file import on_device, reading_model, write_model
from fewshot.inference.request import make_room
from fewshot.library.objects import AnyPath, Objects, catalog_of
from fewshot.model import Model

KIND = "detector"
_FOLDS = 5


class Detected(NamedTuple):
    """In pixels of the upright image."""

    input: str
    label: str
    confidence: float
    left: float
    top: float
    right: float
    bottom: float


@dataclass(frozen=True)
class Calibration:
    """From the boxes that were found in the examples, each image by a head that had not seen it."""

    slope: float
    bias: float
    threshold: float  # the confidence that gave the best F1
    summary: str

    def confidence(self, score: float) -> float:
        return float(scipy.special.expit(self.slope * score + self.bias))


class Detector:
    """`fit` and `predict` on boxes as an object. It takes the commands' overrides."""

    @arithmetic()
    def __init__(self, *overrides: str, config_dir: AnyPath | None = None) -> None:
        self._fitted: tuple[Head, Calibration] | None = None
        if file := value_of("model", overrides):
            with reading_model(user_path(file), KIND, overrides, catalog_of(config_dir), Objects()) as (model, content):
                head = Head(require_a_head(model), **on_device(model.device, content["head"]))
                self._fitted = head, Calibration(**content["calibration"])
        else:
            usual = [] if value_of("run", overrides) else ["backbone=detector", "method=logistic"]
            usual = [word for word in usual if not value_of(word.partition("=")[0], overrides)]
            [model] = load_models([*usual, *overrides], catalog_of(config_dir), Objects())
        if not isinstance(model.modality, Boxes) or not model.method.traits.has_support:
            raise UsageError("Boxes need backbone=detector, and a method that takes examples, such as logistic.")
        self._model: Model = model
        self._method, self._modality = require_a_head(model).eval(), model.modality

    @classmethod
    def load(cls, file: AnyPath, *overrides: str) -> Self:
        return cls(f"model={quoted(str(file))}", *overrides)

    @arithmetic()
    @torch.no_grad()
    def fit(self, support: AnyPath) -> Self:
        """Take images with their boxes, in COCO's, VOC's or YOLO's layout. Every object in them must have a box."""
        scenes, shown = read_scenes(user_path(support))[1], []
        finder = self._modality.finder(self._model.device)
        with Progress("regions", "image", len(scenes)) as progress:
            for scene in scenes:
                shown.append(self._shown(finder, scene))
                progress.reach(len(shown))
        head = self._head(shown)
        head(*shown[0][1:])  # it is solved at its first call
        self._fitted = head, self._calibration(shown, head)
        return self

    def predict(self, images: AnyPath | Iterable[AnyPath], threshold: float | None = None) -> list[Detected]:
        """In the order of `images`, which are paths of files or folders, and the likeliest first within each."""
        answers = [found for _, found in self.answers(image_files(images), threshold)]
        require_readable([each for each in answers if isinstance(each, UsageError)])
        return [box for each in answers if not isinstance(each, UsageError) for box in each]

    def answers(
        self, files: Sequence[Path], threshold: float | None
    ) -> Iterator[tuple[Any, list[Detected] | UsageError]]:
        """Each image's scene with its boxes, or its path with why it cannot be read."""
        (head, calibration), finder = self._require_fitted(), self._modality.finder(self._model.device)
        least = calibration.threshold if threshold is None else threshold
        with Progress("predict", "image", len(files)) as progress:
            for done, path in enumerate(files, start=1):
                try:
                    with arithmetic(self._model.settings), torch.no_grad():
                        found = head(*self._shown(finder, scene := Scene.of_image(path))[1:])
                except UsageError as error:
                    yield path, error
                    continue
                boxes = [
                    Detected(str(path), label, calibration.confidence(score), *edges) for label, score, edges in found
                ]
                yield scene, [box for box in boxes if box.confidence >= least]
                progress.reach(done)

    @property
    def classes_(self) -> list[str]:
        return list(self._require_fitted()[0].labels)

    def summary(self) -> str:
        return self._require_fitted()[1].summary

    def save(self, file: AnyPath, *, overwrite: bool = False) -> None:
        """It holds the features of some regions, and no image."""
        head, calibration = self._require_fitted()
        make_room(path := user_path(file), overwrite, key="file")
        own = {
            "head": {key: value for key, value in vars(head).items() if key != "method"},
            "calibration": vars(calibration),
        }
        write_model(self._model, KIND, own, path, overwrite)

    def _shown(self, finder: RegionFinder, scene: Scene) -> Shown:
        regions = finder(scene)
        return scene, regions, self._method.embed(regions.tokens)

    def _head(self, shown: Sequence[Shown]) -> Head:
        shots = [(each, each[0].objects(sorted(each[0].labels))) for each in shown]
        return Head.of(self._method, sorted({box.label for _, boxes in shots for box in boxes}), shots)

    def _calibration(self, shown: Sequence[Shown], whole: Head) -> Calibration:
        found: dict[Scene, list[Found]] = {}
        for fold in range(folds := min(_FOLDS, len(shown))):
            others = [each for place, each in enumerate(shown) if place % folds != fold]
            if any(scene.objects(scene.labels) for scene, *_ in others):
                head = self._head(others)
                for scene, regions, features in shown[fold::folds]:
                    known = tuple(box for box in scene.boxes if box.label in head.labels)
                    found[replace(scene, boxes=known)] = head(regions, features)
        if not (is_held_out := any(is_right for _, is_right in hits(found, whole.labels))):
            found = {scene: whole(regions, features) for scene, regions, features in shown}
        scores, are_right = np.array(sorted(hits(found, whole.labels), reverse=True)).T
        objects = sum(len(scene.objects(whole.labels)) for scene in found)
        last = int((are_right.cumsum() / (objects + np.arange(1, len(scores) + 1))).argmax())
        [slope], bias = fit_sigmoid(scores[:, None], are_right > 0)
        threshold = float(scipy.special.expit(slope * scores[last : last + 2].mean() + bias))
        boxes, right = int((whole.support_labels > 0).sum()), int(are_right[: last + 1].sum())
        summary = f"Support: {boxes} boxes of {first_few(whole.labels)}, in {len(shown)} images. "
        if is_held_out:
            summary += (
                f"On images that were held out, AP50 is {AP50.shown(average_precisions(found, whole.labels)[AP50])}%. "
                f"From a confidence of {threshold:.2f} on, {right} of {objects} objects are found, with "
                f"{last + 1 - right} false boxes."
            )
        else:
            summary += f"No object was found in a held-out image, so the threshold of {threshold:.2f} is a rough one."
        return Calibration(slope, bias, threshold, summary)

    def _require_fitted(self) -> tuple[Head, Calibration]:
        if not self._fitted:
            raise UsageError("There are no boxes yet. Call fit(support) first.")
        return self._fitted


def image_files(given: AnyPath | Iterable[AnyPath]) -> list[Path]:
    """A folder stands for every image below it."""
    return files_named(given, IMAGES, "A detector takes the paths of images, and not a {}.")
