"""From overrides and a support set to a calibrated classifier. What the user has not named is chosen."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from fewshot.config.catalog import Catalog
from fewshot.config.options import user_path
from fewshot.config.overrides import key_of, quoted, value_of
from fewshot.data.table.base import NoSuchColumn
from fewshot.errors import UsageError, first_few
from fewshot.inference.class_names import NameEvidence, which_are_words
from fewshot.inference.classifier import Classifier
from fewshot.inference.encoder import Encoder
from fewshot.inference.loading import dataset_of, load_models, protocol_of
from fewshot.inference.model_file import read_classifier
from fewshot.inference.options import OF_A_SUPPORT_SET, Options
from fewshot.inference.support import SupportSet
from fewshot.library.objects import Objects
from fewshot.logs import log
from fewshot.modalities import modality_holding
from fewshot.modalities.reader import ColumnNames, opened
from fewshot.protocols.base import Protocol
from fewshot.protocols.class_descriptions import given_class_names

# The simplest first: two formulas, and then an optimisation.
_HEADS = ("prototypes", "kernel_ridge", "logistic")
_MOST_FOR_A_KERNEL = 4096
_TAKES_LONG = 1000  # examples
_A_TEXT = ["Names alone are for text, unless the queries or a backbone say otherwise"]
_NAME_A_METHOD = ("run", "experiment", "method")
_FIX_A_BACKBONE = ("run", "experiment", "backbone.init_from", "backbone.weights", "weights")
_NAME_A_BACKBONE = (*_FIX_A_BACKBONE, "recipe", "backbone")
_MAY_BE_LISTS = ("backbone", "backbone.name", "method")


class Fitted(NamedTuple):
    classifier: Classifier
    candidates: Sequence[Classifier]  # that it was chosen from


class Fitting:
    """It loads what it can at once, and the rest when it sees which kind of input there is."""

    def __init__(self, overrides: Sequence[str], catalog: Catalog, objects: Objects | None = None) -> None:
        self.options, self._words = Options.among(overrides)
        self._overrides, self._catalog, self._objects = overrides, catalog, objects or Objects()
        self._loaded: dict[tuple[str, ...], list[Encoder]] = {}
        self.stored: Classifier | None = None
        if file := value_of("model", self._words):
            others = [word for word in self._words if key_of(word) != "model"]
            self.stored = read_classifier(user_path(file), others, self.options, catalog, self._objects)
            self.options = self.stored.options
        elif self._names_a_backbone:
            self.encoder(None)

    def opened(self, given: Any) -> Any:
        return opened(given, self.options.encoding)

    def for_names_alone(self, sample: Any) -> "Fitting":
        """Itself, unless inputs like `sample` then need another method or backbone than examples would."""
        if self.stored or self._names_a_method or not (sample or self._names_a_backbone):
            return self
        named = self._names_a_backbone
        modality = (
            self.encoder(sample).model.modality if named else modality_holding(sample, self.options.query_columns)
        )
        words = [word for word in modality.by_names_alone() if not (named and key_of(word) == "backbone")]
        return Fitting([*words, *self._overrides], self._catalog, self._objects) if words else self

    def encoder(self, given: Any, names: ColumnNames | None = None) -> Encoder:
        """The first that suits these inputs."""
        return self.stored.encoder if self.stored else self._encoders(given, names)[0][0]

    def only_encoder(self, given: Any, names: ColumnNames) -> Encoder:
        if len(self._encoders(given, names)) > 1:
            raise UsageError("Only a support set can choose among several backbones or methods. Name one.")
        return self.encoder(given, names)

    def protocol(self, given: Any) -> type[Protocol]:
        return protocol_of(self.encoder(given).model.settings)

    def without_support(self) -> Classifier | None:
        """A saved one, or that of a method which answers with the classes of its training."""
        if not self.stored and self._names_a_backbone and self.protocol(None).knows_its_classes:
            return self.by_name(None, None)
        return self.stored

    def fit(self, given: Any, more: Sequence[Any] = ()) -> Fitted:
        """`given` is the support set, or a list of class names."""
        support = self.opened(given := list(given) if isinstance(given, Iterator) else given)
        if isinstance(support, list | tuple | set | np.ndarray) and all(isinstance(each, str) for each in support):
            return self.for_names_alone(None).from_keys(None, more, support)
        if not self.protocol(support).has_support:
            return Fitted(self.by_name(given, support), ())
        candidates = [
            each
            for encoders in self._encoders(support, None, with_alternatives=True)
            for each in self._tried(encoders, support, more)
        ]
        chosen = simplest_of_the_best(candidates) if candidates[1:] else candidates[0]
        chosen.calibrate()
        chosen.fit()
        return Fitted(chosen, candidates)

    def from_keys(self, support: Any, more: Sequence[Any], classes: Any, queries: Any = None) -> Fitted:
        """As the commands' keys say. Beside a saved classifier, `support` is added to its own."""
        if classes is not None and (support or self.stored):
            raise UsageError("Give support=, model= or, for a zero-shot run, classes=, and only one of them.")
        if self.stored:
            added = [*([support] if support else []), *more]
            return Fitted(with_more(self.stored, added) if added else self.stored, ())
        if not self.protocol(sample := support or queries or _A_TEXT).has_support:
            if more:
                raise UsageError("'more_support' has no effect here: the method has no support set. Leave it out.")
            return Fitted(self.by_name(support and Path(str(support)) if classes is None else classes, sample), ())
        if support:
            return self.fit(support, more)
        encoder = self.encoder(sample)
        if classes is None or encoder.reader.names_as_inputs([]) is None:
            name = encoder.model.settings.choices.method
            raise UsageError(f"method={name} needs support=DIR or a table, with examples of each class, and not names.")
        if not any(which_are_words(names := given_class_names(classes, "class_names"))):
            raise UsageError(f"Without examples, the classes must be named in words, and not as {first_few(names)}.")
        as_examples: Any = encoder.reader.names_as_inputs(names)
        return self.fit({each.class_name: [each.origin] for each in as_examples}, more)

    def by_name(self, classes: Any, sample: Any) -> Classifier:
        """For a method without a support set. `sample` shows the kind of input."""
        encoder, protocol = self.encoder(sample), self.protocol(sample)
        if idle := [key for key in OF_A_SUPPORT_SET if key in self.options.values]:
            raise UsageError(f"'{idle[0]}' has no effect here: the method has no support set. Leave it out.")
        described = protocol.classes_without_support(encoder.model, dataset_of(encoder.model.settings), classes)
        return Classifier(
            encoder, SupportSet([], torch.empty(0, device=encoder.model.device)), self.options, *described
        )

    @property
    def _names_a_backbone(self) -> bool:
        return self._objects.backbone is not None or any(value_of(key, self._words) for key in _NAME_A_BACKBONE)

    @property
    def _names_a_method(self) -> bool:
        return bool(self._objects.method) or any(
            key_of(word).partition(".")[0] in _NAME_A_METHOD for word in self._words
        )

    def _encoders(self, given: Any, names: ColumnNames | None, with_alternatives: bool = False) -> list[list[Encoder]]:
        """For each backbone, those of the methods that share it."""
        if self.stored:
            return [[self.stored.encoder]]
        words = [word for word in self._words if key_of(word) not in _MAY_BE_LISTS]
        found = []
        for values in product(*(_listed(key, self._words) for key in _MAY_BE_LISTS)):
            backbone, name, method = values
            usual = []
            if not self._names_a_backbone:
                usual = modality_holding(given, names or self.options.support_columns).usual_backbone(name)
            named = {"backbone": backbone, "backbone.name": name and quoted(name), "method": method}
            own = (*usual, *(f"{key}={value}" for key, value in named.items() if value), *words)
            found.append(self._load(own))
            is_free = with_alternatives and not any(value_of(key, own) for key in _FIX_A_BACKBONE)
            for options in found[-1][0].method.backbone.alternatives() if is_free else ():
                if not any(value_of(f"backbone.{key}", own) for key in options):
                    found.append(self._load((*own, *(f"backbone.{key}={value}" for key, value in options.items()))))
        return found

    def _load(self, words: tuple[str, ...]) -> list[Encoder]:
        if words not in self._loaded:
            models = load_models(words, self._catalog, self._objects, () if self._names_a_method else _HEADS)
            reader = models[0].modality.reader(models[0].device)
            self.options.require_read_by(reader, models[0].modality)
            self._loaded[words] = [Encoder(model, reader, keeps_features=True) for model in models]
        return self._loaded[words]

    def _tried(self, encoders: Sequence[Encoder], given: Any, more: Sequence[Any]) -> list[Classifier]:
        encoder, options = encoders[0], self.options
        examples, separator = encoder.reader.support(given, options.support_columns, options.separator_if_known)
        _require_fitting_way(
            {example.class_name for example in examples}, encoder, options, may_grow=bool(more and examples)
        )
        if len(examples) > _TAKES_LONG:
            log.info(
                "Embedding %d %ss, and then testing the classifier on them.", len(examples), encoder.model.modality.noun
            )
        reader, decoded = encoder.reader.fitted_to(examples)
        encoder = encoder.with_reader(reader)
        support, options = SupportSet.of(examples, decoded, encoder), options.with_separator(separator)
        support, options, corrections = _updated(support, more, encoder, options)
        if len(encoders) > 1:
            too_large = len(support.examples) > _MOST_FOR_A_KERNEL
            encoders = [
                each for each, head in zip(encoders, _HEADS, strict=True) if head != "kernel_ridge" or not too_large
            ]
        tried = [_classifier(each.with_reader(reader), support, options, corrections) for each in encoders]
        if not options.separator:
            support.tell_of_doubts(tried[0].noun)
        return tried[: None if support.classes[1:] else 1]


def with_more(classifier: Classifier, more: Sequence[Any]) -> Classifier:
    """Fitted and calibrated anew. Only the new examples are embedded."""
    if not classifier.support.examples:
        raise UsageError(f"method={classifier.method_name} takes no examples.")
    classifier.require_examples("Adding to the support set")
    support, options, corrections = _updated(classifier.support, more, classifier.encoder, classifier.options)
    grown = _classifier(classifier.encoder, support, options, {**classifier.corrections, **corrections})
    if not grown.options.separator:
        support.tell_of_doubts(grown.noun)
    grown.calibrate()
    grown.fit()
    return grown


def simplest_of_the_best(candidates: Sequence[Classifier]) -> Classifier:
    """The first whose held-out accuracy is within one standard error of the best, as paired on the examples."""
    right = [
        {
            each.support.examples[place].origin: was
            for place, was in zip(each.held_out.places, each.held_out.right, strict=True)
        }
        for each in candidates
    ]
    shared = sorted(set.intersection(*map(set, right)))
    if len(shared) < 2:
        return candidates[0]
    table = np.array([[own[origin] for origin in shared] for own in right], dtype=float)
    gaps = table[table.mean(1).argmax()] - table
    return candidates[int((gaps.mean(1) <= gaps.std(1, ddof=1) / len(shared) ** 0.5 + 1e-12).argmax())]


def _updated(
    support: SupportSet, more: Sequence[Any], encoder: Encoder, options: Options
) -> tuple[SupportSet, Options, dict[str, list[str]]]:
    reader, corrections = encoder.reader, dict[str, list[str]]()
    for given in more:
        table, separator = opened(given, options.encoding), options.separator_if_known
        try:
            examples, separator = reader.support(table, options.support_columns, separator, support.classes)
        except NoSuchColumn:
            if options.query_columns == replace(options.support_columns, group="query"):
                raise
            # A corrected copy of the query table.
            examples, separator = reader.support(table, options.query_columns, separator, support.classes)
        if not examples:
            log.warning("There is no labelled %s in %.80s.", encoder.model.modality.noun, given)
            continue
        reader.require_like_support(examples)
        added, options = SupportSet.of(examples, reader.decode(examples), encoder), options.with_separator(separator)
        support, corrections = support.updated(added), corrections | added.names_by_digest
    return support, options, corrections


def _classifier(encoder: Encoder, support: SupportSet, options: Options, corrections: dict[str, Any]) -> Classifier:
    model = encoder.model
    _require_fitting_way(set(support.classes), encoder, options)
    vectors = protocol_of(model.settings).class_vectors(model, dataset_of(model.settings), support.classes)
    classifier = Classifier(encoder, support, options, support.classes, vectors)
    classifier.corrections = corrections
    if options.class_names and vectors is None:
        classifier.names = NameEvidence.of(encoder, support)
    return classifier


def _require_fitting_way(classes: set[str], encoder: Encoder, options: Options, may_grow: bool = False) -> None:
    way, fixed_way, model = len(classes), encoder.method.traits.fixed_way, encoder.model
    if way < (1 if options.reject or may_grow else 2):
        found = f"only the class '{min(classes)}'" if way else f"no labelled {model.modality.noun}"
        raise UsageError(f"The support has {found}. It needs {encoder.reader.needs}, or one class and reject=0.05.")
    if fixed_way not in (None, way) and not may_grow:
        raise UsageError(
            f"method={model.settings.choices.method} has a fixed head of {fixed_way} classes, and the support has "
            f"{way}. Train it with episode.way={way}, or use a method that takes any number, such as protonet or "
            "prototypes."
        )


def _listed(key: str, overrides: Sequence[str]) -> Sequence[str | None]:
    if (value := value_of(key, overrides)) in (None, "null") or os.path.lexists(value):
        return [None if value == "null" else value]
    return [part.strip() for part in value.split(",")]
