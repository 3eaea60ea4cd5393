"""Speaker adaptation: train on all classes as some speakers say them, and adapt to a few examples of a new speaker."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import torch

from fewshot.config.schema import Settings
from fewshot.data.base import Data, Dataset
from fewshot.data.batching import chunked
from fewshot.data.sampling import draw_episodes
from fewshot.engine.scores import Score
from fewshot.methods.base import Method
from fewshot.metrics import ACCURACY
from fewshot.modalities.base import Modality
from fewshot.protocols.episodic import Episodic
from fewshot.sound.data import SoundDataset

_ADAPTED, _AS_TRAINED = "adapted", "no adaptation"


class SpeakerAdaptation(Episodic):
    name, is_default, selects_on = "speaker_adaptation", False, _ADAPTED

    @classmethod
    def load_data(
        cls, settings: Settings, method: type[Method], modality: Modality, dataset: Dataset, source: Dataset | None
    ) -> Data:
        assert isinstance(dataset, SoundDataset)
        dataset.is_split_by_speaker = True
        return super().load_data(settings, method, modality, dataset, source)

    def scores(self, split: str, count: int) -> Iterator[Score]:
        for each in super().scores(split, count):
            yield replace(each, condition={"task": _ADAPTED, **each.condition})
        if self._has_learned_the_classes:
            yield from self._without_adaptation(split, count)

    @property
    def _has_learned_the_classes(self) -> bool:
        model, splits = self.model, self.data.splits
        is_this_data = (
            not model.checkpoint or not model.earlier or model.earlier.data_fingerprint == self.data.fingerprint
        )
        is_trained = model.settings.train.steps and model.method.traits.trains_on == "examples"
        has_all = splits.get("target", splits["train"]).classes == self.split(self.settings.eval.split).classes
        return bool(is_this_data and is_trained and has_all)

    def _without_adaptation(self, name: str, count: int) -> Iterator[Score]:
        """The classifier of training, on the queries of each way's first row."""
        split, parts = self.split(name), []
        for batch in chunked(range(len(split)), self.inputs.batching.examples_to_embed()):
            if (part := self.method.unadapted_logits(self.inputs.inputs(split, np.array(batch)))) is None:
                return
            parts.append(part)
        table = torch.cat(parts).cpu().numpy()
        for way, spec in sorted({spec.way: spec for spec in reversed(self.tested_specs)}.items()):
            draw = draw_episodes(split, spec, self.settings.eval.seed, range(count))
            right = table[draw.query[..., None], draw.classes[:, None]].argmax(-1) == draw.labels[:, draw.supports :]
            row = self.score(_AS_TRAINED, name, right.mean(1), ACCURACY)
            yield replace(row, condition={**row.condition, "way": way, "shot": 0})
