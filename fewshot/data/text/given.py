"""Sentences as a Python caller gives them."""

import os
from collections.abc import Iterable
from typing import Any

from fewshot.data.given import require_no_keys
from fewshot.data.text.sentences import Sentence
from fewshot.errors import UsageError


def sentences_of(given: Any) -> list[Sentence]:
    """One sentence, or several; among several, a tuple of two is a pair."""
    require_no_keys(given, "sentences")
    several = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    return [_sentence(number, each) for number, each in enumerate(several)]


def _sentence(number: int, given: Any) -> Sentence:
    parts = given if isinstance(given, tuple | list) and len(given) == 2 else [given]
    if not all(isinstance(part, str) and part.strip() for part in parts):
        raise UsageError(f"The sentence number {number} must be text, or a pair of texts, and not {given!r:.80}.")
    if os.path.splitext(parts[0])[1] and os.path.isfile(parts[0]):  # noqa: PTH113, PTH122 (any text may come)
        raise UsageError(f"{parts[0]} is a file, not a sentence. Give one table, not in a list.")
    return Sentence(*(part.encode(errors="replace").decode() for part in parts))
