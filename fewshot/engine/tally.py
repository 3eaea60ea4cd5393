"""What the evaluator counts. It stays on the device until the end, so no chunk waits for the host."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from fewshot import ranks
from fewshot.data.loader import Loader
from fewshot.data.sampling import Draw, Shape
from fewshot.data.split import Split
from fewshot.errors import RunError


@dataclass(frozen=True)
class Score:
    split: str
    shape: Shape
    accuracies: np.ndarray  # one an episode
    episodes_id: str  # equal for two scores exactly when they saw the same examples under the same labels
    by_class: np.ndarray  # [classes, 2]: how many of its queries were answered wrongly, and rightly
    answers: np.ndarray  # [first episodes, queries]: the label that the method chose
    confidences: np.ndarray  # likewise: the softmax of that label

    @property
    def accuracy(self) -> float:
        return float(self.accuracies.mean())


class Tally:
    def __init__(self, split: Split, shape: Shape, episodes: int, answers_of: int, loader: Loader) -> None:
        self._split, self._shape, self._loader = split, shape, loader
        kept = (min(answers_of, episodes), shape.queries)
        with loader.device:
            self._correct = torch.zeros(episodes, dtype=torch.int64)
            self._by_class = torch.zeros(2 * len(split.classes), dtype=torch.int64)
            self._undefined = torch.zeros((), dtype=torch.int64)
            self._answers, self._confidences = torch.zeros(kept, dtype=torch.int32), torch.zeros(kept)

    def add(self, chunk: range, draw: Draw, logits: Tensor, labels: Tensor) -> None:
        answers, here = logits.argmax(-1), slice(chunk.start, chunk.stop)
        right = answers == labels
        self._correct[here] = right.sum(-1)
        self._undefined += logits.isnan().any()
        cells = (2 * self._loader.tensor(self._split.labels[draw.examples[:, draw.supports :]]) + right).flatten()
        self._by_class.scatter_add_(0, cells, torch.ones_like(cells))
        if kept := len(self._answers[here]):
            self._answers[here] = answers[:kept]
            self._confidences[here] = logits[:kept].softmax(-1).amax(-1)

    def over_ranks(self, episodes_id: str) -> Score:
        parts = (self._undefined, self._correct, self._by_class, self._answers, self._confidences)
        undefined, correct, by_class, *of_queries = (ranks.summed(part.cpu()).numpy() for part in parts)
        name, shape = self._split.name, self._shape
        if undefined:
            raise RunError(
                f"The method's logits are not finite on {name} episodes at {shape}, so there is no accuracy. "
                "If it adapts to each task, lower its inner learning rate."
            )
        accuracies = correct / shape.queries
        return Score(name, shape, accuracies, episodes_id, by_class.reshape(-1, 2), *of_queries)
