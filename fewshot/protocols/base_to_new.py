"""Base to new (Zhou et al. 2022, arXiv 2203.05557): does adapting to some classes cost the model the others?

The first half of the classes have examples, and the rest only names. Each half is tested among its own classes.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from fewshot.data.base import Dataset
from fewshot.engine.scores import Score
from fewshot.errors import UsageError
from fewshot.methods.base import Method
from fewshot.protocols.all_classes import AllClasses
from fewshot.stats import harmonic_mean_by_draw


class BaseToNew(AllClasses):
    name, usual_shots = "base_to_new", (16,)

    @classmethod
    def suits(cls, method: type[Method], dataset: Dataset) -> bool:
        return super().suits(method, dataset) and method.traits.classes_from != "support"

    @cached_property
    def learned(self) -> np.ndarray:
        places = {name: place for place, name in enumerate(self.classes)}
        ordered = [places[name] for name in self.data.class_order or self.classes if name in places]
        return np.sort(ordered[: (len(ordered) + 1) // 2])

    def check(self, split: str) -> None:
        if len(self.classes) < 4:
            raise UsageError(
                f"eval.protocol={self.name} needs four or more classes, and there are {len(self.classes)}."
            )
        super().check(split)

    def scores(self, split: str, count: int) -> Iterator[Score]:
        """The names alone stand in the column of each shot, as its control. Validation has only base classes."""
        halves = {"base": self.learned, "new": np.setdiff1d(np.arange(len(self.classes)), self.learned)}
        halves = halves if split == "test" else {"base": self.learned}
        for shot in self.shots:
            values = np.array(
                [[_among(own, *answer) for own in halves.values()] for answer in self.answers(split, shot)]
            )
            for (name, own), of_half in zip(halves.items(), values.T, strict=True):
                yield self.row(name, split, shot, of_half.tolist(), len(own))
            if split == "test":
                yield self.row(
                    "their harmonic mean", split, shot, harmonic_mean_by_draw(*values.T).tolist(), len(self.classes)
                )


def _among(classes: np.ndarray, logits: np.ndarray, labels: np.ndarray) -> float:
    is_own = np.isin(labels, classes)
    return float((classes[logits[is_own][:, classes].argmax(1)] == labels[is_own]).mean())
