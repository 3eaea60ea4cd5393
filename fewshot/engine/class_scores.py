"""What stands behind an accuracy: a count for each class, each query's answer, and the calibration."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from fewshot import ranks
from fewshot.data.base import Data
from fewshot.data.sampling import Draw, EpisodeSpec, draw_episodes
from fewshot.data.split import Split
from fewshot.engine.calibration import calibration_sums, nll_and_ece, no_sums
from fewshot.engine.scores import Score, Tally, chunks_of, joined, not_finite

_EPISODES_AT_ONCE = 256


@dataclass(frozen=True, kw_only=True)
class ClassScore(Score):
    split: Split
    by_class: np.ndarray  # [classes, 2]: how many of its queries were answered wrongly, and rightly
    answers: Sequence[np.ndarray]  # for each of the first episodes: the label that the method chose for each query
    confidences: Sequence[np.ndarray]  # likewise: the softmax of that label

    def class_rows(self) -> Iterator[dict[str, Any]]:
        for name, (wrong, right) in zip(self.split.classes, self.by_class.tolist(), strict=True):
            if wrong + right:
                yield {"class": name, "queries": wrong + right, self.metric.key: right / (wrong + right)}


@dataclass(frozen=True, kw_only=True)
class EpisodeScore(ClassScore):
    spec: EpisodeSpec
    seed: int

    def answered(self, episodes: int) -> Iterator[np.ndarray]:
        """For each of the first episodes, [3, queries]: a query, an example of its class, and one of the answer."""
        for chunk in chunks_of(self.spec, min(episodes, len(self.answers)), lambda: _EPISODES_AT_ONCE):
            draw = draw_episodes(self.split, self.spec, self.seed, chunk)
            for episode, examples, labels in zip(chunk, draw.labelled, draw.labels, strict=True):
                # Each label's first example, which is of the support where there is one.
                first, query = examples[(labels[:, None] == np.arange(draw.way)).argmax(0)], slice(draw.supports, None)
                yield np.stack([examples[query], first[labels[query]], first[self.answers[episode]]])

    def query_rows(self, data: Data) -> Iterator[tuple[object, ...]]:
        origins, names = data.origins(self.split), [self.split.classes[label] for label in self.split.labels]
        for episode, answered in enumerate(self.answered(len(self.answers))):
            confidences = self.confidences[episode].tolist()
            for (query, own, chosen), confidence in zip(answered.T.tolist(), confidences, strict=True):
                yield episode, origins[query], names[query], names[chosen], round(confidence, 4), int(own == chosen)


def is_undefined(logits: Tensor) -> Tensor:
    """Whether some query has no probabilities: a logit is NaN or infinite. Minus infinity may rule a class out."""
    return ~logits.amax(-1).isfinite().all()


class ClassTally(Tally):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._answers: dict[int, Tensor] = {}
        self._confidences: dict[int, Tensor] = {}
        self._by_class = torch.zeros(2 * len(self.split.classes), dtype=torch.int64, device=self.loader.device)
        self._undefined, self._calibration = self._by_class.new_zeros(()), no_sums(self.loader.device)

    def add(self, chunk: range, draw: Draw, outputs: Tensor, targets: Tensor) -> None:
        super().add(chunk, draw, outputs, targets)
        answers = outputs.argmax(-1)
        self._undefined += is_undefined(outputs)
        self._calibration += calibration_sums(outputs, targets)
        cells = (2 * self.loader.tensor(self.split.labels[draw.query]) + (answers == targets)).flatten()
        self._by_class.scatter_add_(0, cells, torch.ones_like(cells))
        if (kept := self.answers_of - chunk.start) > 0:
            self._answers[chunk.start] = answers[:kept].int()
            self._confidences[chunk.start] = outputs[:kept].softmax(-1).amax(-1).float()

    def over_ranks(self, seed: int, episodes_id: str) -> list[Score]:
        parts = self._undefined, self._by_class, self._calibration
        undefined, by_class, calibration = (ranks.summed(part.cpu()) for part in parts)
        if undefined:
            raise not_finite(f"logits at {self.spec} are", self.split.name)
        first, *others = super().over_ranks(seed, episodes_id)
        detailed = EpisodeScore(
            **vars(replace(first, more=nll_and_ece(calibration))),
            split=self.split,
            by_class=by_class.numpy().reshape(-1, 2),
            answers=[row for part in joined(self._answers) for row in part],
            confidences=[row for part in joined(self._confidences) for row in part],
            spec=self.spec,
            seed=seed,
        )
        return [detailed, *others]
