"""Cross-validation on the support set: which examples are held out together, and how they were then scored."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from fewshot.inference.support import SupportSet

MOST_FITS = 200
FOLDS = 20  # of a support set that is too large to leave out one example at a time
Folds = list[list[int]]


@dataclass(frozen=True)
class HeldOut:
    places: Sequence[int]  # in the support set
    logits: Tensor  # [places, classes], from a fit without them
    truth: Tensor  # [places, classes]: whether the example has that label

    def __len__(self) -> int:
        return len(self.places)

    @property
    def right(self) -> Tensor:
        """Whether the best class is one of the example's labels."""
        return self.truth.gather(1, self.logits.argmax(-1, keepdim=True))[:, 0]


def truth_of(support: SupportSet, places: Sequence[int], several_labels: bool) -> Tensor:
    examples = [support.examples[place] for place in places]
    names = [support.names_by_digest[each.digest] if several_labels else [each.class_name] for each in examples]
    rows = [[name in own for name in support.classes] for own in names]
    return torch.tensor(rows, dtype=torch.bool).view(len(places), len(support.classes))


def spare_examples(support: SupportSet, several_labels: bool) -> Folds:
    """For each class, those that it can do without. Of an input's copies, one stands for all."""
    members: dict[int, dict[str, int]] = {}
    for place, (label, example) in enumerate(zip(support.labels, support.examples, strict=True)):
        members.setdefault(label, {}).setdefault(example.digest, place)
    taken = {digest for own in members.values() if len(own) == 1 for digest in own}
    spare = []
    for own in members.values():
        spare.append([place for digest, place in own.items() if digest not in taken])
        taken |= own.keys() if several_labels else set()
    return [places for places in spare if places]


def small_folds(spare: Folds) -> Folds:
    """Each example alone or, if that takes too many fits, with others of other classes."""
    places = [place for own in spare for place in own]
    return [[place] for place in places] if len(places) <= MOST_FITS else [places[n::FOLDS] for n in range(FOLDS)]


def one_of_each_class(spare: Folds, rounds: int) -> Folds:
    return [fold for turn in range(rounds) if (fold := [own[turn] for own in spare if turn < len(own)])]
