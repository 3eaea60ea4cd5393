"""Unsupervised domain adaptation: train on the labelled source, select on its held-out images, test on the target's.

Both domains have the same classes, and there are no episodes. An interval or a paired gap counts each image.
"""

from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np

from fewshot import ranks
from fewshot.config.schema import Settings
from fewshot.data import transfer
from fewshot.data.base import Data, Dataset
from fewshot.data.split import Split
from fewshot.engine.scores import Score
from fewshot.engine.whole_set import embed_split
from fewshot.errors import UsageError, first_few
from fewshot.methods.base import Method
from fewshot.modalities.base import Modality
from fewshot.model import Model
from fewshot.protocols.base import Protocol, without_class_vectors, without_support
from fewshot.runs.csv_files import Point, write_csv
from fewshot.runs.layout import FEATURES
from fewshot.runs.run import Run

_MOST_POINTS_OF_EACH = 500
_OF_EPISODES = (
    "episode*",
    "eval.ways",
    "eval.query",
    "eval.episodes",
    "eval.seed",
    "eval.tasks_*",
    "train.val_episodes",
)


class DomainAdaptation(Protocol):
    name, selects_on = "domain_adaptation", "source"  # the target's labels choose nothing
    is_default = knows_its_classes = is_transfer = True
    has_support = False

    @classmethod
    def suits(cls, method: type[Method], dataset: Dataset) -> bool:
        return method.traits.classes_from == "training"

    @classmethod
    def load_data(
        cls, settings: Settings, method: type[Method], modality: Modality, dataset: Dataset, source: Dataset | None
    ) -> Data:
        target, of_source = modality.load_domains(dataset, source, settings, method.traits, pooled=True)
        return transfer.by_image(of_source, target, with_unlabelled=method.traits.from_target == "unlabelled")

    @classmethod
    def unused_keys(cls, settings: Settings) -> dict[str, str]:
        of_episodes = dict.fromkeys(_OF_EPISODES, "the method is tested on all test images, and not on episodes")
        return of_episodes | without_class_vectors(settings) | without_support(settings)

    @classmethod
    def classes_without_support(cls, model: Model, dataset: Dataset, given: object) -> tuple[list[str], None]:
        if given is not None:
            name = model.settings.choices.method
            raise UsageError(f"method={name} names the classes that it was trained on. Give it no others.")
        assert model.earlier
        return model.earlier.record.labelled_classes, None

    def check(self, split: str) -> None:
        tested = self.split(split)
        if self.model.checkpoint and (others := sorted(set(tested.classes) - set(self._known_classes))):
            raise UsageError(f"The run names only the classes that it was trained on, and not {first_few(others)}.")

    def scores(self, split: str, count: int) -> list[Score]:
        return [self._score(self.data.splits[name]) for name in (split, f"source_{split}") if name in self.data.splits]

    def validation_scores(self) -> list[Score]:
        return [self._score(self.data.splits.get("source_val", self.split("val")))]

    def test_episodes(self) -> NoReturn:
        raise UsageError(f"method={self.settings.choices.method} is not tested on episodes.")

    def details(self, scores: Sequence[Score], run: Run, is_training: bool) -> dict[str, Any]:
        if points := self._points():
            ranks.on_first(lambda: write_csv(run.folder / FEATURES, Point._fields, points, self.settings.overwrite))
        return {}

    def _score(self, split: Split) -> Score:
        domain = "source" if self.data.is_of_source(split) else "target"
        return embed_split(self.method, self.loader, split).score(self.settings.eval.split, domain, self._known_classes)

    @property
    def _known_classes(self) -> Sequence[str]:
        earlier = self.model.earlier if self.model.checkpoint else None
        return earlier.record.labelled_classes if earlier else self.split("train").classes

    def _points(self) -> list[Point]:
        """For the report to plot: some examples of each domain, on the first two principal components of all."""
        splits, tested = self.data.splits, self.settings.eval.split
        source = splits.get(f"source_{tested}", splits[tested])
        target = splits[tested] if f"source_{tested}" in splits else splits.get("target")
        if not self.settings.source or target is None:
            return []
        labels, features = [], []
        for domain, whole in (("source", source), ("target", target)):
            chosen = np.arange(len(whole)) % -(-len(whole) // _MOST_POINTS_OF_EACH) == 0
            labels += [(domain, whole.classes[label]) for label in whole.labels[chosen]]
            features.append(embed_split(self.method, self.loader, whole).features.cpu().numpy()[chosen])
        centred = np.vstack(features) - np.vstack(features).mean(0)
        left, lengths, _ = np.linalg.svd(centred, full_matrices=False)
        places = np.pad(left * lengths, ((0, 0), (0, 1)))[:, :2].tolist()
        return [Point(*label, round(x, 4), round(y, 4)) for label, (x, y) in zip(labels, places, strict=True)]
