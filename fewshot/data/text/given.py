"""Texts as a caller gives them: strings, pairs, and paths of files or folders."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any

from fewshot.config.options import user_path
from fewshot.data.given import require_no_keys
from fewshot.data.own_files import TEXTS, files_below
from fewshot.data.table.text_files import text_of
from fewshot.data.text.sentences import Sentence
from fewshot.errors import UsageError

LONGEST_TEXT = 10**6  # characters


def sentences_of(given: Any, encoding: str | None = None) -> list[Sentence]:
    """One, or several; among several, a tuple of two is a pair. A string is never taken for a path."""
    require_no_keys(given, "sentences")
    sentences = []
    for number, each in enumerate(given if isinstance(given, Iterable) and not isinstance(given, str) else [given]):
        if not isinstance(each, PathLike):
            sentences.append(_sentence(number, each))
        elif files := files_below(path, TEXTS) if (path := user_path(each)).is_dir() else [path]:
            sentences += [text_file(file, "", encoding) for file in files]
        else:
            raise UsageError(f"There is no .txt file in {path}.")
    return sentences


def text_file(path: Path, class_name: str, encoding: str | None) -> Sentence:
    """One that cannot be read has a `fault`."""
    try:
        if not TEXTS.has(path) or not path.is_file():
            raise UsageError(f"{path} is no .txt file. A table goes by itself, and not in a list.")
        text = text_of(path, path.read_bytes(), encoding) if path.stat().st_size <= 4 * LONGEST_TEXT else None
        fault = f"{path} is empty." if text is not None else f"{path} has over {LONGEST_TEXT:,} characters, the limit."
    except (UsageError, OSError) as error:
        text, fault = "", str(error) if isinstance(error, UsageError) else f"Cannot read {path}: {error.strerror}."
    return Sentence((text or "").strip(), "", class_name, fault, str(path))


def _sentence(number: int, given: Any) -> Sentence:
    parts = given if isinstance(given, tuple | list) and len(given) == 2 else [given]
    if not all(isinstance(part, str) and part.strip() for part in parts):
        raise UsageError(f"The sentence number {number} must be text, or a pair of texts, and not {given!r:.80}.")
    return Sentence(*(part.encode(errors="replace").decode() for part in parts))
