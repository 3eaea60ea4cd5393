"""Base and novel classes together (Gidaris and Komodakis 2018): does learning new classes cost the old ones?

An episode gains as many queries of the base classes as it has of its own. They are images that training never saw.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor

from fewshot.data.episode import Episode
from fewshot.data.randomness import key_for, subkeys, uniform
from fewshot.data.sampling import EpisodeSpec
from fewshot.data.split import Split
from fewshot.engine.scores import Score
from fewshot.engine.whole_set import embed_examples
from fewshot.errors import UsageError
from fewshot.metrics import ACCURACY
from fewshot.protocols.on_features import OnFeatures

_FOR_MEANS = 100


class Joint(OnFeatures):
    name = "joint"
    measures: ClassVar = {"base": ACCURACY, "base and novel": ACCURACY}
    selects_on = "base and novel"

    def check(self, split: str) -> None:
        if self.leakage.held_out < 3 or self.method.traits.fixed_way or split == "train":
            raise UsageError(
                "eval.protocol=joint needs a method of any way, novel classes to test on, and examples of the "
                "base classes that no stage of training has seen. Train each stage with train.held_out=30."
            )
        super().check(split)

    def measured(self, split: Split, specs: Sequence[EpisodeSpec], count: int, *also: object) -> Iterator[Score]:
        """A third of the held-out examples serves validation, and the rest the test."""
        train, held_out = self.split("train"), self.leakage.held_out
        place, third = np.arange(len(train)) - train.starts[train.labels], held_out // 3
        asked = np.flatnonzero(place < third if split.name == "val" else (place >= third) & (place < held_out))
        for_means = np.flatnonzero((place >= held_out) & (place < held_out + _FOR_MEANS))
        queries, others = (
            embed_examples(self.embedding_method, self.loader, train, each) for each in (asked, for_means)
        )
        means = torch.stack([own.mean(0) for own in others.split(np.bincount(train.labels[for_means]).tolist())])
        self._base.update(queries=queries, labels=self.loader.tensor(train.labels[asked]), means=means)
        return super().measured(split, specs, count, train.content_fingerprint, held_out)

    def measure(self, episode: Episode, labels: Tensor, numbers: range, split: Split) -> Tensor:
        keys, count = subkeys(key_for("base queries", self.settings.eval.seed), numbers), len(self._base["labels"])
        places = self.loader.tensor((uniform(keys, labels.shape[1]) * count).astype(np.int64))
        both = replace(episode, query=torch.cat([episode.query, self._base["queries"][places]], 1))
        logits = self.embedding_method.classify_with_base_classes(both, self._base["means"])
        of_base = self._base["labels"][places]
        among_base = logits[:, labels.shape[1] :, episode.way :].argmax(-1) == of_base
        among_all = logits.argmax(-1) == torch.cat([labels, episode.way + of_base], 1)
        return torch.stack([right.cpu().double().mean(1) for right in (among_base, among_all)], 1)

    @cached_property
    def _base(self) -> dict[str, Tensor]:
        """The base classes' features, under the weights that are being scored."""
        return {}
