"""What a method sees."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor


@dataclass(frozen=True)
class Episode:
    """Tasks of one way, stacked on a leading axis. The query labels are not part of it.

    An example is whatever the backbone reads (an image, a row of tokens), or its features once embedded.
    Neither set is sorted by class, classes may have unequal shots, and either set may be empty: a plain
    labelled batch is one task with no support, whose classes are all the training classes. Where a method trains on
    the labels of two data sets at once, the support is the other one's batch.
    """

    support: Tensor  # [tasks, supports, ...]
    support_labels: Tensor  # [tasks, supports], from 0 to way - 1; or numbers, as [tasks, supports, size]
    query: Tensor  # [tasks, queries, ...]
    way: int
    class_vectors: Tensor | None = None  # [tasks, way, size], where the data describes its classes
    unlabelled: Tensor | None = None  # [tasks, examples, ...], where the data has such examples
    among: range | None = None  # of a plain batch from one of several data sets: the labels that this one has
    classes: Tensor | None = None  # [tasks, way]: each label's class, as its split numbers them
    class_names: Sequence[str] | None = None  # in words, of a single task of all classes

    @property
    def tasks(self) -> int:
        return len(self.query)

    def of_tasks(self, tasks: slice) -> "Episode":
        parts: dict[str, Any] = {name: part[tasks] for name, part in vars(self).items() if isinstance(part, Tensor)}
        return replace(self, **parts)

    def membership(self) -> Tensor:
        """[tasks, supports, way]: true where the support example belongs to the class."""
        return self.support_labels[..., None] == torch.arange(self.way, device=self.support_labels.device)

    def embedded(self, embed: Callable[[Tensor], Tensor]) -> "Episode":
        """The same tasks with features for examples. All examples pass through `embed` as one batch."""
        sets = [self.support, self.query] + ([] if self.unlabelled is None else [self.unlabelled])
        examples = torch.cat(sets, dim=1)
        features = embed(examples.flatten(0, 1)).unflatten(0, examples.shape[:2])
        support, query, *rest = features.split([part.shape[1] for part in sets], dim=1)
        return replace(self, support=support, query=query, unlabelled=rest[0] if rest else None)
