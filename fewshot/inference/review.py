"""What a person should look at: how far a fit can be trusted, which labels seem wrong, and what to label next."""

import heapq
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch
from torch.nn import functional as F

from fewshot.errors import UsageError, first_few
from fewshot.inference.classifier import Classifier, Prediction
from fewshot.inference.held_out import FOLDS, MOST_FITS, expected_accuracy
from fewshot.modalities.reader import Example

_UNLIKELY = 0.5  # a label's probability, as a multiple of chance
_POOL = 10  # uncertain queries to choose from, for each that is wanted


class Suspect(NamedTuple):
    input: str
    label: str
    likelier_label: str


def summary(classifier: Classifier, candidates: Sequence[Classifier] = ()) -> Iterator[str]:
    support, scored, noun = classifier.support, classifier.held_out, classifier.noun
    inputs = len(support.names_by_digest) if classifier.options.separator else len(support.examples)
    size = f"Support: {len(support.classes)} class{'es' * bool(support.classes[1:])}, {inputs} {noun}s."
    if not scored:
        yield f"{size} For a leave-one-out accuracy, give the classes two or more {noun}s each."
    elif support.classes[1:]:
        yield from _accuracy(classifier, size)
    else:
        yield size
    if candidates[1:]:
        tried = ", ".join(f"{_name(each, candidates)} {each.held_out.right.float().mean():.1%}" for each in candidates)
        reason = f"the simplest among the best when held out: {tried}" if scored else "the simplest"
        yield f"Chosen: {classifier.method_name} on {_backbone(classifier)}, {reason}."
    if classifier.names:
        yield f"The classes' names agree with their examples, and each counts as {classifier.names.weight:.2g} more."
    yield from cautions(classifier)
    if suspects := probably_mislabelled(classifier):
        yield "Probably mislabelled:"
        yield from (f"  {each.input!r} has {each.label}, and looks like {each.likelier_label}" for each in suspects)


def cautions(classifier: Classifier) -> Iterator[str]:
    options = classifier.options
    if options.calibrate and classifier.support.classes[1:]:
        if not (scored := classifier.held_out):
            yield "The support is too small to calibrate on, so the confidence is a rough estimate."
        elif scored.right.all():
            most = 1 - (1 - 1 / len(classifier.classes)) / (len(scored) + 2)
            yield f"With no mistake to calibrate on, the confidence is an estimate, and is kept below {most:.3f}."
    if options.reject and (least := 1 / (len(classifier.held_out) + 1)) > options.reject:
        yield f"With so few examples, reject={options.reject:g} may lose about {least:.0%} of the known inputs."


def probably_mislabelled(classifier: Classifier) -> list[Suspect]:
    """Support examples whose label is far less likely than a guess when they are held out, the least likely first."""
    if not (scored := classifier.held_out):
        return []
    probabilities = (classifier.confidence if classifier.options.calibrate else classifier.calibrated())(scored.logits)
    shares, labels = (len(classifier.classes) * probabilities).where(scored.truth, torch.inf).min(-1)
    names, examples, best = classifier.classes, classifier.support.examples, scored.logits.argmax(-1)
    return [
        Suspect(examples[scored.places[row]].origin, names[labels[row]], names[best[row]])
        for row in shares.argsort(stable=True)
        if shares[row] < _UNLIKELY and not scored.truth[row, best[row]]
    ]


class WorthLabelling:
    """Keeps the least confident queries as they pass, and then picks some that are unlike each other."""

    def __init__(self, classifier: Classifier, count: int) -> None:
        self._classifier, self._count = classifier, count
        self._pool: list[tuple[float, int, Example, Prediction]] = []
        self._seen, self._inputs = 0, set[str]()

    def add(self, query: Example, answer: Prediction) -> None:
        self._seen += 1
        if answer.input in self._inputs:  # or one sentence, often repeated, could fill the pool
            return
        self._inputs.add(answer.input)
        push = heapq.heappush if len(self._pool) < _POOL * self._count else heapq.heappushpop
        push(self._pool, (1 - answer.confidence, -self._seen, query, answer))

    def chosen(self) -> list[tuple[int, Prediction]]:
        """With the number of each among the queries that were added.

        Each in turn has the largest doubt times distance to those before it.
        """
        encoder, known = self._classifier.encoder, set(self._classifier.support.names_by_digest)
        pool, decoded = [], []
        ordered = sorted(self._pool, reverse=True)
        for entry, content in zip(ordered, encoder.reader.decode([query for _, _, query, _ in ordered]), strict=True):
            if not isinstance(content, UsageError) and content.digest not in known:
                known.add(content.digest)
                pool.append(entry)
                decoded.append(content)
        if not pool:
            return []
        if encoder.gives_features:
            points = encoder.of_decoded(decoded).flatten(1).cpu()
        else:
            points = torch.tensor(
                [[answer.probabilities[name] for name in self._classifier.classes] for *_, answer in pool]
            )
        points, doubts = F.normalize(points), torch.tensor([doubt for doubt, *_ in pool])
        distances, picked = torch.ones(len(pool)), list[int]()
        for _ in range(min(self._count, len(pool))):
            picked.append(int((doubts * distances).index_fill(0, torch.tensor(picked).long(), -1).argmax()))
            distances = distances.minimum(1 - points @ points[picked[-1]])
        return [(-pool[place][1] - 1, pool[place][3]) for place in picked]


def _accuracy(classifier: Classifier, size: str) -> Iterator[str]:
    scored, examples = classifier.held_out, classifier.support.examples
    right, total = int(scored.right.sum()), len(scored)
    how = (
        ", one of each class at a time"
        if classifier.takes_groups_whole
        else f", in {FOLDS} folds" * (total > MOST_FITS)
    )
    of_what = ", by the best label" * bool(classifier.options.separator)
    yield f"{size} Leave-one-out accuracy: {right / total:.1%} ({right} of {total}{how}{of_what})."
    answers = zip(scored.places, scored.logits.argmax(-1).tolist(), scored.right, strict=True)
    if wrong := [
        f"{examples[place].origin} as {classifier.classes[label]}" for place, label, was in answers if not was
    ]:
        yield f"Mistaken when held out: {first_few(wrong)}"
    expected, low, high = expected_accuracy(
        scored, classifier.support, classifier.names.weight if classifier.names else 0
    )
    yield f"Expected accuracy on inputs like these: {expected:.1%}, with a 95% interval of {low:.1%} to {high:.1%}."


def _name(classifier: Classifier, among: Sequence[Classifier]) -> str:
    return classifier.method_name + f" on {_backbone(classifier)}" * (len(set(map(_backbone, among))) > 1)


def _backbone(classifier: Classifier) -> str:
    return classifier.method.backbone.label or classifier.encoder.model.settings.choices.backbone
