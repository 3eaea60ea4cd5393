"""A method fitted to one support set, of any shots, that answers any number of queries."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from torch import Tensor, nn

from fewshot.data.batching import chunked
from fewshot.data.episode import Episode
from fewshot.engine.arithmetic import arithmetic
from fewshot.engine.class_scores import is_undefined
from fewshot.errors import RunError, UsageError
from fewshot.inference.confidence import Confidence, Rank, Sigmoids, Softmax, rejection_threshold
from fewshot.inference.encoder import Encoder
from fewshot.inference.held_out import (
    MOST_FITS,
    Folds,
    HeldOut,
    one_of_each_class,
    small_folds,
    spare_examples,
    truth_of,
)
from fewshot.inference.options import Options
from fewshot.inference.support import SupportSet
from fewshot.methods.once import Solutions, keeping
from fewshot.modalities.reader import Example

_MOST_SLOW_FITS = 4


@dataclass(frozen=True)
class Prediction:
    input: str  # the path, which of the given images it is, or the sentence
    label: str  # empty for "none of these"; several are joined by the separator
    confidence: float
    probabilities: dict[str, float]  # of every class, the likeliest first


class Classifier(nn.Module):
    """Called on a backbone's inputs, it gives [inputs, classes] probabilities. `answers` starts from a user's files."""

    def __init__(
        self, encoder: Encoder, support: SupportSet, options: Options, classes: list[str], class_vectors: Tensor | None
    ) -> None:
        """A zero-shot method has an empty support set, and `class_vectors` as [1, classes, size]."""
        super().__init__()
        self.encoder, self.method, self.support, self.options = encoder, encoder.method, support, options
        self.classes, self.class_vectors = classes, class_vectors
        self.method_name, self.noun = encoder.model.settings.choices.method, encoder.model.modality.noun
        self.confidence: Confidence = Softmax()
        self.threshold = -math.inf  # of the best class's score
        self.solutions: Solutions = {}
        self.corrections: Mapping[str, Sequence[str]] = {}  # the user's own answers, by digest
        self._labels = torch.tensor(support.labels, dtype=torch.int64, device=support.encoded.device)
        self._is_slow_to_fit = not encoder.gives_features and encoder.batching.is_slow_to_tune
        self.takes_groups_whole = self.method.traits.transductive or self._is_slow_to_fit
        self._group = 256 if encoder.gives_features or self.takes_groups_whole else 64

    @torch.no_grad()
    def forward(self, inputs: Tensor) -> Tensor:
        """For a transductive method, the inputs are one group."""
        groups = [inputs] if self.method.traits.transductive else inputs.split(self._group)
        return self.confidence(torch.cat([self._scores(self.encoder.in_batches(group)) for group in groups]))

    def logits(self, encoded: Tensor) -> Tensor:
        """What the method works out from the support set alone, it does at the first call."""
        with keeping(None if self.method.traits.transductive else self.solutions):
            return self._solve(slice(None), encoded)

    def fit(self) -> None:
        """Now, and not at the first query."""
        if self.support.examples and not self.method.traits.transductive:
            self._scores(self.support.encoded[:1])

    def answers(self, queries: Sequence[Example]) -> Iterator[tuple[int, Prediction | UsageError]]:
        """Each query's place with its answer, or with why it cannot be read. One group is in memory at a time."""
        reader = self.encoder.reader
        reader.require_like_support(queries)
        reader.tell_of_losses(queries, "queries")
        for places in self._groups(len(queries)):
            decoded = reader.decode([queries[place] for place in places])
            readable = [each for each in decoded if not isinstance(each, UsageError)]
            if len(readable) == 1 and self.method.traits.transductive:
                hint = self.method.traits.hint_for_one_query
                raise UsageError(f"method={self.method_name} is transductive here, and needs several queries. {hint}")
            rows = iter(self._scores(self.encoder.of_decoded(readable)) if readable else ())
            for place, each in zip(places, decoded, strict=True):
                is_read = not isinstance(each, UsageError)
                yield place, self._prediction(queries[place], each.digest, next(rows)) if is_read else each

    @cached_property
    @torch.no_grad()
    def held_out(self) -> HeldOut:
        """An example's copies are held out with it."""
        support, places, logits = self.support, [], [torch.empty(0, len(self.classes), dtype=torch.float64)]
        for fold in self._folds():
            held = {support.examples[place].digest for place in fold}
            others = [place for place, example in enumerate(support.examples) if example.digest not in held]
            if len({support.labels[place] for place in others}) == len(self.classes):
                places += fold
                logits.append(self._checked(self._solve(others, support.encoded[fold])))
        return HeldOut(places, torch.cat(logits), truth_of(support, places, bool(self.options.separator)))

    def calibrate(self) -> None:
        """Set `confidence` and `threshold` as the options ask."""
        wanted = self.options.calibrate and self.support.examples
        self.confidence, self.threshold = self.calibrated() if wanted else Softmax(), -math.inf
        if self.options.reject:
            if len((best := self.held_out.logits.amax(-1)).unique()) < 2:
                raise UsageError(
                    "reject= sets its threshold by how support examples score when they are held out. That takes a "
                    f"class with three or more different {self.noun}s, and a method that scores them apart."
                )
            self.threshold = rejection_threshold(best, self.options.reject)

    def calibrated(self) -> Confidence:
        scored = self.held_out
        doubt = 1 / (len(scored) + 2)
        if len(self.classes) == 1:
            return Rank(scored.logits[:, 0].tolist())
        if not scored:  # the support's own scores still show the method's scale
            places = range(len(self.support.examples))
            truth = truth_of(self.support, places, bool(self.options.separator))
            parts = self.support.encoded.split(len(places) if self.method.traits.transductive else self._group)
            scored = HeldOut(places, torch.cat([self._scores(part) for part in parts]), truth)
        return (Sigmoids if self.options.separator else Softmax).fitted(scored.logits, scored.truth, doubt)

    @torch.no_grad()
    def _scores(self, query: Tensor) -> Tensor:
        # Always a full group: kernels, and so rounding, may change with the batch size.
        size = len(query) if self.takes_groups_whole else self._group
        return self._checked(self.logits(query[torch.arange(size, device=query.device) % len(query)])[: len(query)])

    def _solve(self, places: slice | list[int], query: Tensor) -> Tensor:
        support = self.support.encoded[places] if self.support.examples else query[:0]
        episode = Episode(support[None], self._labels[places][None], query[None], len(self.classes), self.class_vectors)
        solve: Any = self.method.classify if self.encoder.embeds else self.method
        with arithmetic(self.encoder.model.settings):
            return solve(episode)[0]

    def _checked(self, logits: Tensor) -> Tensor:
        if is_undefined(logits):
            raise RunError(
                f"The logits of method={self.method_name} are not finite, so there is no answer. "
                "If it adapts to the support set, lower method.inner_lr."
            )
        return logits.cpu().double()

    def _groups(self, queries: int) -> list[range]:
        if not self.method.traits.transductive:
            return chunked(range(queries), self._group)
        # Dealt out in turn: neighbouring files are often of one class, and the method expects a mixture.
        groups = -(-queries // self._group)
        return [range(first, queries, groups) for first in range(groups)]

    def _folds(self) -> Folds:
        spare = spare_examples(self.support, bool(self.options.separator))
        if self.method.traits.transductive:  # it needs several queries
            rounds = max(1, MOST_FITS // len(self.classes))
            return [fold for fold in one_of_each_class(spare, rounds) if len(fold) > 1]
        return one_of_each_class(spare, _MOST_SLOW_FITS) if self._is_slow_to_fit else small_folds(spare)

    def _prediction(self, query: Example, digest: str, logits: Tensor) -> Prediction:
        order, probabilities = logits.argsort(descending=True, stable=True).tolist(), self.confidence(logits).tolist()
        ranked, separator = {self.classes[label]: probabilities[label] for label in order}, self.options.separator
        if digest in self.corrections:
            return Prediction(
                query.origin, separator.join(self.corrections[digest][: None if separator else 1]), 1.0, ranked
            )
        if logits.max() < self.threshold:
            return Prediction(query.origin, "", 0.0, ranked)
        count, confidence = self.confidence.answer(list(ranked.values()))
        return Prediction(query.origin, separator.join(list(ranked)[:count]), confidence, ranked)
