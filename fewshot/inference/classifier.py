"""A method fitted to one support set, of any shots, that answers any number of queries."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from operator import itemgetter
from typing import Any

import torch
from torch import Tensor, nn

from fewshot.data.batching import chunked
from fewshot.data.episode import Episode
from fewshot.engine.arithmetic import arithmetic
from fewshot.engine.class_scores import is_undefined
from fewshot.engine.progress import Progress
from fewshot.errors import RunError, UsageError
from fewshot.inference.class_names import NameEvidence
from fewshot.inference.confidence import Confidence, Rank, Sigmoids, Softmax, rejection_threshold
from fewshot.inference.encoder import Encoder
from fewshot.inference.even_groups import among_the_support, nearest_means, solved_evenly
from fewshot.inference.held_out import (
    MOST_FITS,
    Folds,
    HeldOut,
    one_of_each_class,
    small_folds,
    spare_examples,
    truth_of,
)
from fewshot.inference.languages import in_the_supports_language
from fewshot.inference.options import Options
from fewshot.inference.support import SupportSet
from fewshot.methods.once import Solutions, keeping, solved_once
from fewshot.modalities.reader import Example

_MOST_SLOW_FITS = 4
_NEARLY_SURE = 1 - 1e-9  # only a person's own answer has the confidence 1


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
        self.names: NameEvidence | None = None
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
        self.encoder.reader.require_like_support(queries)
        groups = chunked(range(len(queries)), self._group)
        if not self.method.traits.transductive:
            return (answer for places in groups for answer in self._answers(queries, places))
        mixed = self._in_mixed_groups(queries, groups)
        return iter(
            sorted((answer for places in mixed for answer in self._answers(queries, places)), key=itemgetter(0))
        )

    @cached_property
    @torch.no_grad()
    def held_out(self) -> HeldOut:
        """An example's copies are held out with it."""
        support, places, logits = self.support, [], [torch.empty(0, len(self.classes), dtype=torch.float64)]
        self.require_examples("Scoring the support set")
        with Progress(f"try {self.method_name}", "fold", len(folds := self._folds())) as progress:
            for done, fold in enumerate(folds):
                progress.reach(done)
                held = {support.examples[place].digest for place in fold}
                others = [place for place, example in enumerate(support.examples) if example.digest not in held]
                if len({support.labels[place] for place in others}) == len(self.classes):
                    places += fold
                    logits.append(self._checked(self._solve(others, support.encoded[fold])))
        return HeldOut(places, torch.cat(logits), truth_of(support, places, bool(self.options.separator)))

    def require_examples(self, what: str) -> None:
        if self.support.is_blank:
            raise UsageError(
                f"{what} takes its {self.noun}s under method={self.method_name}, and the file does not hold them. "
                "Fit anew, or save it with keep_examples=true."
            )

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
            if not self.options.separator:
                return Softmax.at_one_shot(scored.logits, truth)
        return (Sigmoids if self.options.separator else Softmax).fitted(scored.logits, scored.truth, doubt)

    def _answers(self, queries: Sequence[Example], places: Sequence[int]) -> Iterator[tuple[int, Any]]:
        reader, rows = self.encoder.reader, iter(list[Tensor]())
        decoded = reader.decode([queries[place] for place in places])
        readable = [each for each in decoded if not isinstance(each, UsageError)]
        if readable and self.method.traits.transductive:
            rows = iter(self._scores(self.encoder.of_decoded(readable)).split(1))
        elif readable:
            parts = list(map(reader.parts, readable))
            encoded = self.encoder.of_parts([part for own in parts for part in own])
            rows = iter(torch.cat(list(map(self._scores, encoded.split(self._group)))).split(list(map(len, parts))))
        for place, each in zip(places, decoded, strict=True):
            is_read = not isinstance(each, UsageError)
            yield place, self._prediction(queries[place], each.digest, next(rows)) if is_read else each

    def _in_mixed_groups(self, queries: Sequence[Example], groups: Sequence[range]) -> list[list[int]]:
        """By their digests. Those mix the classes, and do not depend on the order that the queries came in."""
        decoded = (
            each for places in groups for each in self.encoder.reader.decode(queries[places.start : places.stop])
        )
        digests = [getattr(each, "digest", "") for each in decoded]
        if sum(map(bool, digests)) == 1:
            hint = self.method.traits.hint_for_one_query
            raise UsageError(f"method={self.method_name} is transductive here, and needs several queries. {hint}")
        order = torch.tensor(sorted(range(len(queries)), key=digests.__getitem__))
        return [places.tolist() for places in order.tensor_split(len(groups))] if groups else []

    @torch.no_grad()
    def _scores(self, query: Tensor) -> Tensor:
        if self.method.traits.transductive and not self.options.balanced and self.support.examples:
            support, labels = self.support.encoded, self._labels
            estimates = (
                nearest_means(query, self._with_names(support, labels), labels)
                if self.encoder.gives_features
                else among_the_support(self.logits, query, support)
            )
            return self._checked(solved_evenly(self.logits, query, estimates, support, labels))
        # Always a full group: kernels, and so rounding, may change with the batch size.
        size = len(query) if self.takes_groups_whole else self._group
        return self._checked(self.logits(query[torch.arange(size, device=query.device) % len(query)])[: len(query)])

    def _with_names(self, support: Tensor, labels: Tensor) -> Tensor:
        return solved_once("with names", partial(self.names.moved, support, labels)) if self.names else support

    def _solve(self, places: slice | list[int], query: Tensor) -> Tensor:
        support, labels = self.support.encoded[places] if self.support.examples else query[:0], self._labels[places]
        support, shared = self._with_names(support, labels), self.method.backbone.features_of_any_language
        if shared and self.encoder.is_backbone_alone and self.classes[1:]:
            query = in_the_supports_language(query, support if len(support) else self.class_vectors[0], shared)  # type: ignore[index]
        episode = Episode(support[None], labels[None], query[None], len(self.classes), self.class_vectors)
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

    def _folds(self) -> Folds:
        spare = spare_examples(self.support, bool(self.options.separator))
        if self.method.traits.transductive:  # it needs several queries
            rounds = max(1, MOST_FITS // len(self.classes))
            return [fold for fold in one_of_each_class(spare, rounds) if len(fold) > 1]
        return one_of_each_class(spare, _MOST_SLOW_FITS) if self._is_slow_to_fit else small_folds(spare)

    def _prediction(self, query: Example, digest: str, logits: Tensor) -> Prediction:
        """`logits` has a row for each part of the query."""
        shares = self.confidence.of_passages(logits) if len(logits) > 1 else self.confidence(logits[0])
        order = (shares if len(logits) > 1 else logits[0]).argsort(descending=True, stable=True).tolist()
        probabilities = shares.tolist()
        ranked, separator = {self.classes[label]: probabilities[label] for label in order}, self.options.separator
        if digest in self.corrections:
            return Prediction(
                query.origin, separator.join(self.corrections[digest][: None if separator else 1]), 1.0, ranked
            )
        if logits.max() < self.threshold:
            return Prediction(query.origin, "", 0.0, ranked)
        count, confidence = self.confidence.answer(list(ranked.values()))
        return Prediction(query.origin, separator.join(list(ranked)[:count]), min(confidence, _NEARLY_SURE), ranked)
