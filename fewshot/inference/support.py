"""A user's labelled examples, once they are encoded."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import torch
from torch import Tensor

from fewshot.data.decode import require_readable
from fewshot.errors import UsageError, first_few
from fewshot.inference.encoder import Encoder
from fewshot.logs import log
from fewshot.modalities.reader import Example


class Known(NamedTuple):
    class_name: str
    origin: str
    digest: str


@dataclass(frozen=True)
class SupportSet:
    """An input with several labels stands in it once for each."""

    examples: Sequence[Known]
    encoded: Tensor
    given: Sequence[Example] = ()  # those that were read just now, and not loaded from a file

    @staticmethod
    def of(examples: Sequence[Example], decoded: Sequence[Any], encoder: Encoder, separator: str) -> "SupportSet":
        require_readable([error for error in decoded if isinstance(error, UsageError)])
        encoder.reader.tell_of_losses(examples, f"support {encoder.model.modality.noun}s")
        labelled = [(place, name) for place, each in enumerate(examples) for name in _labels(each, separator)]
        known = [Known(name, examples[place].origin, decoded[place].digest) for place, name in labelled]
        given = [replace(examples[place], class_name=name) for place, name in labelled]  # type: ignore[type-var]
        return SupportSet(known, encoder.of_decoded(decoded)[[place for place, _ in labelled]], given)

    @cached_property
    def classes(self) -> list[str]:
        return sorted({example.class_name for example in self.examples})

    @cached_property
    def labels(self) -> list[int]:
        label_of = {name: label for label, name in enumerate(self.classes)}
        return [label_of[example.class_name] for example in self.examples]

    @cached_property
    def names_by_digest(self) -> dict[str, list[str]]:
        names: dict[str, dict[str, None]] = {}
        for example in self.examples:
            names.setdefault(example.digest, {})[example.class_name] = None
        return {digest: list(own) for digest, own in names.items()}

    def updated(self, more: "SupportSet") -> "SupportSet":
        """An input that is in both has its new label alone."""
        kept = [place for place, example in enumerate(self.examples) if example.digest not in more.names_by_digest]
        examples = [*(self.examples[place] for place in kept), *more.examples]
        pairs = {(example.class_name, example.origin) for example in examples}
        given = [each for each in (*self.given, *more.given) if (each.class_name, each.origin) in pairs]
        return SupportSet(examples, torch.cat([self.encoded[kept], more.encoded]), given)

    def tell_of_doubts(self, noun: str) -> None:
        """Where each input is meant to have one label."""
        first: dict[str, Known] = {}
        for example in self.examples:
            if first.setdefault(example.digest, example).class_name != example.class_name:
                both = " = ".join(dict.fromkeys([first[example.digest].origin, example.origin]))
                log.warning("The same %s is in two classes: %s", noun, both)
        for separator in ";,|":
            parts = {name: set(_parts(name, separator)) for name in self.classes}
            counts = Counter(part for own in parts.values() for part in own)
            if lists := [name for name, own in parts.items() if len(own) > 1 and any(counts[part] > 1 for part in own)]:
                log.warning(
                    "These labels look like lists, and each is read as one class: %s. If they are, add 'separator=%s'.",
                    *(first_few(list(map(repr, lists)), 3), separator),
                )


def _labels(example: Example, separator: str) -> list[str]:
    if not separator:
        return [example.class_name]
    if not (labels := _parts(example.class_name, separator)):
        raise UsageError(f"The label of {example.origin} is {example.class_name!r}, which names no class.")
    return labels


def _parts(cell: str, separator: str) -> list[str]:
    """A list as Python or JSON prints it has brackets and quotes too."""
    listed = re.fullmatch(r"\[(.*)\]", cell, re.DOTALL)
    parts = (part.strip().strip("'\"" if listed else "") for part in (listed[1] if listed else cell).split(separator))
    return list(dict.fromkeys(filter(None, parts)))
