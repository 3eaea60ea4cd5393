"""A row of the results, with a value for each episode, and how the evaluator collects those."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from fewshot import ranks
from fewshot.data.base import Data
from fewshot.data.batching import chunked
from fewshot.data.loader import Loader
from fewshot.data.sampling import Draw, EpisodeSpec
from fewshot.data.split import Split
from fewshot.errors import RunError
from fewshot.metrics import Metric
from fewshot.stats import ci95
from fewshot.tasks import Task


@dataclass(frozen=True, kw_only=True)
class Score:
    split_name: str
    condition: Mapping[str, int | str]  # way, shot and query, and perhaps a task
    metric: Metric
    values: np.ndarray  # one an episode
    episodes_id: str  # equal for two scores exactly when they saw the same examples under the same labels
    more: Mapping[str, float] = field(default_factory=dict)  # for its row

    def __post_init__(self) -> None:
        if not np.isfinite(self.values).all():
            raise not_finite(f"{self.metric} is", self.split_name)

    @property
    def value(self) -> float:
        return float(self.values.mean())

    def row(self) -> dict[str, Any]:
        measured = {"metric": self.metric.name, **self.metric.entries(self.value), "ci95": ci95(self.values)}
        tested = {"split": self.split_name, **self.condition, "episodes": len(self.values)}
        return {**tested, **measured, "episodes_id": self.episodes_id, **self.more}

    def class_rows(self) -> Iterator[dict[str, Any]]:
        return iter(())

    def query_rows(self, data: Data) -> Iterator[tuple[object, ...]]:
        """The episode, the input, its class, the class answered, the confidence, and 1 if that is right."""
        return iter(())


def not_finite(what_is: str, split_name: str) -> RunError:
    hint = "If it adapts to each task, lower its inner learning rate."
    return RunError(f"The method's {what_is} not finite on the {split_name} split, so there is no score. {hint}")


def chunks_of(spec: EpisodeSpec, episodes: int, size: Callable[[], int]) -> list[range]:
    """`size` is asked only where several episodes can be drawn at once."""
    return chunked(range(episodes), size() if spec.has_one_shape and spec.way else 1)


def joined(by_chunk: Mapping[int, Tensor]) -> list[np.ndarray]:
    """The parts that all ranks hold, in the order of their first episodes."""
    own = {start: part.cpu().numpy() for start, part in by_chunk.items()}
    return [part for _, part in sorted(item for each in ranks.gathered(own) for item in each.items())]


class Tally:
    """What the evaluator counts. It stays on the device until the end, so no chunk waits for the host."""

    def __init__(
        self, task: Task, split: Split, spec: EpisodeSpec, episodes: int, loader: Loader, answers_of: int
    ) -> None:
        self.task, self.split, self.spec, self.loader, self.answers_of = task, split, spec, loader, answers_of
        self._measured: dict[Metric, Tensor] = defaultdict(partial(torch.zeros, 2, episodes, device=loader.device))

    def add(self, chunk: range, draw: Draw, outputs: Tensor, targets: Tensor) -> None:
        for metric, values in self.task.measure(outputs, targets).items():
            sums, counts = self._measured[metric][:, chunk.start : chunk.stop]
            sums.copy_((rows := values.reshape(len(chunk), -1)).sum(1))
            counts.fill_(rows.shape[1])

    def over_ranks(self, seed: int, episodes_id: str) -> list[Score]:
        scores = []
        for metric in ranks.on_first(lambda: list(self._measured)):
            sums, counts = ranks.summed(self._measured[metric].cpu()).double().numpy()
            of = {"split_name": self.split.name, "condition": self.spec.condition, "episodes_id": episodes_id}
            scores.append(Score(metric=metric, values=sums / counts, **of))  # type: ignore[arg-type]
        return scores
