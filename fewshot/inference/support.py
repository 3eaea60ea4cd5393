"""A user's labelled examples, once they are encoded."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import torch
from torch import Tensor

from fewshot.data.decode import require_readable
from fewshot.errors import UsageError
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
    is_blank: bool = False  # whether `encoded` only stands in for inputs that a saved classifier left out

    @staticmethod
    def of(examples: Sequence[Example], decoded: Sequence[Any], encoder: Encoder) -> "SupportSet":
        require_readable([error for error in decoded if isinstance(error, UsageError)])
        known = [Known(each.class_name, each.origin, own.digest) for each, own in zip(examples, decoded, strict=True)]
        return SupportSet(known, encoder.of_decoded(decoded), examples)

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
