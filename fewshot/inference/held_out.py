"""Cross-validation on the support set: which examples are held out together, and how they were then scored."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import geometric_mean

import torch
from torch import Tensor

from fewshot.inference.support import SupportSet
from fewshot.stats import wilson_interval

MOST_FITS = 200
FOLDS = 20  # of a support set that is too large to leave out one example at a time
_POWERS = 1.25, 1.0, 1.5  # of the estimate and the two ends. Chosen on training sentences and validation images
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
    truth = torch.zeros(len(places), len(support.classes), dtype=torch.bool)
    label_of = {name: label for label, name in enumerate(support.classes)}
    for row, example in enumerate(support.examples[place] for place in places):
        names = support.names_by_digest[example.digest] if several_labels else [example.class_name]
        truth[row, [label_of[name] for name in names]] = True
    return truth


def expected_accuracy(scored: HeldOut, support: SupportSet, name_weight: float) -> tuple[float, float, float]:
    """With the ends of its 95% interval, for new inputs.

    They meet a class with all its examples, and a held-out one met it with one fewer, which matters at few shots.
    Along a learning curve, the odds of being right beyond chance grow as a power of the shots. The examples of a class
    are judged by each other, and so count for less than independent trials: two count as one.
    """
    right, chance, shots = int(scored.right.sum()), 1 / len(support.classes), Counter(support.labels)
    growth = geometric_mean(1 + 1 / (shots[support.labels[place]] - 1 + name_weight) for place in scored.places)

    def grown(accuracy: float, power: float) -> float:
        if (skill := (accuracy - chance) / (1 - chance)) <= 0:
            return accuracy
        return 1 - (1 - chance) * (1 - skill) / (1 - skill + skill * growth**power)

    ends = wilson_interval(right / growth, len(scored) / growth)
    estimate, low, high = map(grown, (right / len(scored), *ends), _POWERS)
    return estimate, low, high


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
