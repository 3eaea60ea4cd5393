"""An accuracy with what stands behind it: a value for each episode, a count for each class, each query's answer."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from fewshot import ranks
from fewshot.data.base import Data
from fewshot.data.batching import chunked
from fewshot.data.loader import Loader
from fewshot.data.sampling import Draw, EpisodeSpec, draw_episodes
from fewshot.data.split import Split
from fewshot.engine.calibration import calibration_sums, nll_and_ece, no_sums
from fewshot.errors import RunError
from fewshot.stats import ci95

_EPISODES_AT_ONCE = 256


@dataclass(frozen=True, kw_only=True)
class Score:
    """One row of the results. This plain form suits a score that is derived from others."""

    split_name: str
    condition: Mapping[str, int | str]  # way, shot and query, and perhaps a task
    accuracies: np.ndarray  # one an episode
    episodes_id: str  # equal for two scores exactly when they saw the same examples under the same labels

    @property
    def accuracy(self) -> float:
        return float(self.accuracies.mean())

    def row(self) -> dict[str, Any]:
        measured = {"episodes": len(self.accuracies), "accuracy": self.accuracy, "ci95": ci95(self.accuracies)}
        return {"split": self.split_name, **self.condition, **measured, "episodes_id": self.episodes_id}

    def class_rows(self) -> Iterator[dict[str, Any]]:
        return iter(())

    def query_rows(self, data: Data) -> Iterator[tuple[object, ...]]:
        """The episode, the input, its class, the class answered, the confidence, and 1 if that is right."""
        return iter(())


@dataclass(frozen=True, kw_only=True)
class SplitScore(Score):
    split: Split
    by_class: np.ndarray  # [classes, 2]: how many of its queries were answered wrongly, and rightly
    answers: Sequence[np.ndarray]  # for each of the first episodes: the label that the method chose for each query
    confidences: Sequence[np.ndarray]  # likewise: the softmax of that label
    calibration: Mapping[str, float]

    def row(self) -> dict[str, Any]:
        return super().row() | dict(self.calibration)

    def class_rows(self) -> Iterator[dict[str, Any]]:
        for name, (wrong, right) in zip(self.split.classes, self.by_class.tolist(), strict=True):
            if wrong + right:
                yield {"class": name, "queries": wrong + right, "accuracy": right / (wrong + right)}


@dataclass(frozen=True, kw_only=True)
class EpisodeScore(SplitScore):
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


def chunks_of(spec: EpisodeSpec, episodes: int, size: Callable[[], int]) -> list[range]:
    """`size` is asked only where several episodes can be drawn at once."""
    return chunked(range(episodes), size() if spec.has_one_shape and spec.way else 1)


def is_undefined(logits: Tensor) -> Tensor:
    """Whether some query has no probabilities: a logit is NaN or infinite. Minus infinity may rule a class out."""
    return ~logits.amax(-1).isfinite().all()


class Tally:
    """What the evaluator counts. It stays on the device until the end, so no chunk waits for the host."""

    def __init__(self, split: Split, spec: EpisodeSpec, episodes: int, answers_of: int, loader: Loader) -> None:
        self._split, self._spec, self._loader, self._answers_of = split, spec, loader, answers_of
        self._queries = torch.zeros(episodes, dtype=torch.int64)
        self._kept: dict[int, tuple[Tensor, Tensor]] = {}  # answers and confidences, by their chunk's first episode
        counts = partial(torch.zeros, dtype=torch.int64, device=loader.device)
        self._correct, self._by_class = counts(episodes), counts(2 * len(split.classes))
        self._undefined, self._calibration = counts(()), no_sums(loader.device)

    def add(self, chunk: range, draw: Draw, logits: Tensor, labels: Tensor) -> None:
        answers, here = logits.argmax(-1), slice(chunk.start, chunk.stop)
        right = answers == labels
        self._correct[here], self._queries[here] = right.sum(-1), labels.shape[1]
        self._undefined += is_undefined(logits)
        self._calibration += calibration_sums(logits, labels)
        cells = (2 * self._loader.tensor(self._split.labels[draw.query]) + right).flatten()
        self._by_class.scatter_add_(0, cells, torch.ones_like(cells))
        if (kept := self._answers_of - chunk.start) > 0:
            self._kept[chunk.start] = answers[:kept].int(), logits[:kept].softmax(-1).amax(-1).float()

    def over_ranks(self, seed: int, episodes_id: str) -> EpisodeScore:
        parts = (self._undefined, self._correct, self._queries, self._by_class, self._calibration)
        undefined, correct, queries, by_class, calibration = (ranks.summed(part.cpu()) for part in parts)
        own = {start: [part.cpu().numpy() for part in pair] for start, pair in self._kept.items()}
        kept = [pair for _, pair in sorted(item for each in ranks.gathered(own) for item in each.items())]
        name, spec = self._split.name, self._spec
        if undefined:
            raise RunError(
                f"The method's logits are not finite on {name} episodes at {spec}, so there is no accuracy. "
                "If it adapts to each task, lower its inner learning rate."
            )
        return EpisodeScore(
            split_name=name,
            condition=spec.condition,
            accuracies=correct.numpy() / queries.numpy(),
            episodes_id=episodes_id,
            split=self._split,
            by_class=by_class.numpy().reshape(-1, 2),
            answers=[row for answers, _ in kept for row in answers],
            confidences=[row for _, confidences in kept for row in confidences],
            calibration=nll_and_ece(calibration),
            spec=spec,
            seed=seed,
        )
