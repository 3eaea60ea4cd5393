"""Class names for images or sentences, given a few examples of each class."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from fewshot.commands.model import Model
from fewshot.commands.named_classes import named_classes
from fewshot.commands.readers import Example, Reader
from fewshot.data.decode import require_readable
from fewshot.data.text.given import require_alike
from fewshot.engine.chunks import chunked
from fewshot.engine.classifier import Classifier, Encoder
from fewshot.errors import UsageError
from fewshot.logs import log

_EXAMPLES_AT_ONCE = 256


@dataclass(frozen=True)
class Prediction:
    input: str  # the path, which of the given images it is, or the sentence
    label: str
    confidence: float
    probabilities: dict[str, float]  # of every class, the likeliest first


class FittedModel:
    """A model with a support set; or with class names, or nothing, where its method needs no examples."""

    def __init__(self, model: Model, reader: Reader, support: object) -> None:
        self.model, self.reader = model, reader
        self._encoder = Encoder(model.method, reader.shape, model.device, bool(model.frozen_features))
        self.holds_out_in_rounds = self._encoder.takes_groups_whole
        self.examples: Sequence[Example] = []
        self._digests: list[str] = []
        if model.method.classes_from != "support":
            self.classes, vectors = named_classes(model, support)
            self._classifier = Classifier(
                self._encoder, torch.empty(0), torch.empty(0).long(), len(self.classes), vectors
            )
            return

        self.examples = reader.support(support)
        self.classes = sorted({example.class_name for example in self.examples})
        self._require_fit()
        decoded = reader.decoded(self.examples)
        require_readable([error for error in decoded if isinstance(error, UsageError)])
        self._digests = [each.digest for each in decoded if not isinstance(each, UsageError)]
        self._tell_of_contradictions()
        label_of = {name: label for label, name in enumerate(self.classes)}
        labels = torch.tensor([label_of[example.class_name] for example in self.examples], device=model.device)
        self._classifier = Classifier(self._encoder, self._encoded(decoded), labels, len(self.classes))

    def answers(self, queries: Sequence[Example]) -> Iterator[tuple[int, Prediction | UsageError]]:
        """Each query's place with its answer, or with why it cannot be read. One group is in memory at a time."""
        require_alike(self.examples, queries)
        for places in self._groups(len(queries)):
            decoded = self.reader.decoded([queries[place] for place in places])
            readable = [each for each in decoded if not isinstance(each, UsageError)]
            if len(readable) == 1 and self.model.method.transductive:
                name, cure = self.model.settings.choices.method, self.model.method.cure_for_one_query
                raise UsageError(f"method={name} is transductive here, and needs several queries. {cure}")
            rows = iter(self._classifier.probabilities(self._encoded(readable)).tolist() if readable else [])
            for place, each in zip(places, decoded, strict=True):
                yield place, each if isinstance(each, UsageError) else self._prediction(queries[place], next(rows))

    def held_out(self) -> list[tuple[Example, str]]:
        """Support examples, each with the class that the rest of the support set gives it."""
        answers = self._classifier.held_out_answers(self._digests)
        return [(self.examples[place], self.classes[label]) for place, label in answers]

    def _groups(self, queries: int) -> list[range]:
        size = self._encoder.queries_at_once
        if not self.model.method.transductive:
            return chunked(range(queries), size)
        # Dealt out in turn: neighbouring files are often of one class, and the method expects a mixture.
        groups = -(-queries // size)
        return [range(first, queries, groups) for first in range(groups)]

    def _encoded(self, decoded: Sequence[object]) -> Tensor:
        batches = chunked(range(len(decoded)), _EXAMPLES_AT_ONCE)
        return torch.cat([self._encoder(self.reader.inputs(decoded[batch.start : batch.stop])) for batch in batches])

    def _prediction(self, query: Example, probabilities: list[float]) -> Prediction:
        ranked = sorted(zip(self.classes, probabilities, strict=True), key=lambda pair: -pair[1])
        return Prediction(query.origin, *ranked[0], dict(ranked))

    def _require_fit(self) -> None:
        name, way, fixed_way = self.model.settings.choices.method, len(self.classes), self.model.method.fixed_way
        if way < 2:
            found = f"only the class '{self.classes[0]}'" if way else f"no {self.reader.noun}"
            raise UsageError(f"The support has {found}. It needs {self.reader.needs}.")
        if fixed_way not in (None, way):
            raise UsageError(
                f"method={name} has a fixed head of {fixed_way} classes, and the support has {way}. Train it with "
                f"episode.way={way}, or use a method that takes any number, such as protonet or prototypes."
            )

    def _tell_of_contradictions(self) -> None:
        first: dict[str, Example] = {}
        for example, digest in zip(self.examples, self._digests, strict=True):
            if first.setdefault(digest, example).class_name != example.class_name:
                both = " = ".join(dict.fromkeys([first[digest].origin, example.origin]))
                log.warning("The same %s is in two classes: %s", self.reader.noun, both)
