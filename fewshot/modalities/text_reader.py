"""A user's own texts: strings, pairs, the cells of a table, or .txt files."""

import os
import re
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor
from torch.nn import functional as F

from fewshot.backbones.base import TextBackbone
from fewshot.backbones.joined_encoders import side_by_side
from fewshot.config.options import user_path
from fewshot.data.class_vectors import in_words
from fewshot.data.given import by_name
from fewshot.data.own_files import TEXTS, support_files
from fewshot.data.table import open_table
from fewshot.data.table.base import Table
from fewshot.data.text.given import LONGEST_TEXT, sentences_of, text_file
from fewshot.data.text.sentences import BETWEEN_A_PAIR, USUAL_SECOND_COLUMN, Sentence, tidy
from fewshot.errors import UsageError
from fewshot.logs import log
from fewshot.modalities.reader import ColumnNames, Example, Interface, Reader, mixed, opened

# Up to a sentence's end, or else up to a space, or else anywhere.
_PASSAGE = r"\S.{20,240}?(?:[.!?](?= |$)|[。！？])|\S.{0,240}(?= |$)|\S.{0,100}"
_INPUTS = ("input_ids", "attention_mask", "token_type_ids")


class TextReader(Reader):
    needs = "two or more labels"
    column_keys = ("text_column", "label_column", "second_column")

    def __init__(self, backbone: TextBackbone, device: torch.device) -> None:
        self._backbone, self._device = backbone, device
        self._are_pairs: set[bool] = set()  # of the support
        self._are_files, self._reads_passages = False, True

    def table_of(self, given: Any, names: ColumnNames) -> Table | None:
        """A single file is a table, whatever its name ends in."""
        is_file = isinstance(given, PathLike) and not user_path(given).is_dir()
        return open_table(user_path(given), names.encoding) if is_file else super().table_of(given, names)

    def fitted_to(self, support: Sequence[Sentence]) -> tuple[Self, Sequence[Sentence | UsageError]]:
        found = {"are_pairs": _are_pairs(support), "are_files": any(each.file for each in support)}
        return self.with_rule(self.rule | found), self.decode(support)

    @property
    def rule(self) -> dict[str, Any]:
        found = {"are_pairs": sorted(self._are_pairs), "are_files": self._are_files}
        return found | {"max_tokens": self._backbone.max_tokens, "reads_passages": self._reads_passages}

    def with_rule(self, rule: Mapping[str, Any]) -> Self:
        fitted = copy(self)
        fitted._are_pairs, self._backbone.max_tokens = set(rule["are_pairs"]), int(rule["max_tokens"])
        fitted._are_files, fitted._reads_passages = bool(rule["are_files"]), bool(rule["reads_passages"])
        return fitted

    def require_like_support(self, queries: Sequence[Sentence]) -> None:
        """A second column under another name would otherwise be left out unnoticed."""
        if (are_pairs := _are_pairs(queries)) and self._are_pairs and not are_pairs & self._are_pairs:
            pairs, single = ("support", "queries")[:: 1 if True in self._are_pairs else -1]
            raise UsageError(
                f"There are pairs of sentences in the {pairs}, and single ones in the {single}. "
                "Give both a second column, which is text2, dataset.second_column or query.second_column."
            )

    def decode(self, examples: Sequence[Sentence]) -> Sequence[Sentence | UsageError]:
        return list(map(_readable, examples))

    def parts(self, decoded: Sentence) -> Sequence[Sentence]:
        """Short passages, and not windows as long as the encoder allows: in those a request would drown."""
        if decoded.second or not self._reads_passages or not self._backbone.cuts(decoded):
            return [decoded]
        return [each for text in re.findall(_PASSAGE, tidy(decoded.text)) for each in self._halved(text)]

    def tell_of_losses(self, parts: Sequence[Sentence]) -> None:
        if cut := sum(map(self._backbone.cuts, parts)):
            log.warning("%d of %d texts are cut at %d tokens.", cut, len(parts), self._backbone.max_tokens)

    def names_as_inputs(self, classes: Sequence[str]) -> Sequence[Sentence] | None:
        spaced = (re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", in_words(name)) or name for name in classes)
        return (
            None
            if True in self._are_pairs
            else [Sentence(text, "", name) for text, name in zip(spaced, classes, strict=True)]
        )

    def inputs(self, decoded: Sequence[Sentence]) -> Tensor:
        """All of one length. The backbone cuts the padding off again."""
        tokens = self._backbone.tokenize(decoded)
        return F.pad(tokens, (0, self._backbone.max_tokens - tokens.shape[-1])).to(self._device)

    def interface(self) -> Interface:
        tokens = self._backbone.tokenize([Sentence("a"), Sentence("a", "b c"), Sentence("b")]).split(2, 1)
        suffixes, example, axes = ["", "_2"][: len(tokens)], dict[str, Tensor](), dict[str, tuple[str, ...]]()
        for more, (suffix, own) in enumerate(zip(suffixes, tokens, strict=True)):
            ids, segments = F.pad(own, (0, more)).unbind(1)  # or the two lengths would be taken for one
            for name, tensor in zip(_INPUTS, (ids, segments > 0, segments == 2), strict=True):
                example[name + suffix], axes[name + suffix] = tensor.long().contiguous(), ("batch", f"tokens{suffix}")
        text = {
            "model": self._backbone.pretrained,
            "max_tokens": self._backbone.max_tokens,
            "pairs": True in self._are_pairs,
            "suffixes": suffixes,
            "passage": _PASSAGE if self._reads_passages else "^.+",
        }
        tokenizers = zip(suffixes, self._backbone.portable_tokenizers(), strict=True)
        files = {f"tokenizer{suffix}.json": tokenizer for suffix, tokenizer in tokenizers if tokenizer}
        return Interface(example, axes, _as_tokens, {"text": text}, files)

    def _halved(self, text: str) -> list[Sentence]:
        if len(text) < 2 or not self._backbone.cuts(Sentence(text)):
            return [Sentence(text)]
        middle = text.rfind(" ", 1, len(text) // 2 + 1) + 1 or len(text) // 2
        return [each for half in (text[:middle], text[middle:]) if half.strip() for each in self._halved(half.strip())]

    def _opened(self, given: Any, names: ColumnNames) -> Any:
        """A string may come from anyone, and so opens no file."""
        if not isinstance(given, str):
            return opened(given, names.encoding)
        if os.path.splitext(given)[1] and os.path.isfile(given):  # noqa: PTH113, PTH122 (any text may come)
            log.warning("The string %r is classified as a text. To read the file of that name, pass a Path.", given)
        return given

    def _support(self, given: Any, names: ColumnNames) -> Sequence[Example]:
        if isinstance(given, str | PathLike):
            return [text_file(path, name, names.encoding) for name, path in support_files(user_path(given), TEXTS)]
        if not isinstance(given, Mapping):
            raise UsageError("The support must be a table, a folder, or a dictionary from class names to sentences.")
        classes: dict[str, Sequence[Any]] = {name: self.queries(own, names) for name, own in by_name(given).items()}
        if empty := [name for name, sentences in classes.items() if not sentences]:
            raise UsageError(f"The support class '{empty[0]}' has no sentence.")
        return mixed(replace(each, class_name=name) for name, own in classes.items() for each in own)

    def _queries(self, given: Any, names: ColumnNames) -> Sequence[Sentence]:
        return sentences_of(given, names.encoding)

    def _input_columns(self, names: ColumnNames) -> tuple[list[str], list[str]]:
        if names.second_column == USUAL_SECOND_COLUMN:
            return [names.text_column], [names.second_column]
        return [names.text_column, names.second_column], []

    def _example(self, cells: Sequence[str], label: str, place: str, folder: Path, names: ColumnNames) -> Sentence:
        if len(cells) == 1:  # as `predict` writes it
            if self._are_files and TEXTS.has(path := Path(cells[0])) and os.path.isfile(path):  # noqa: PTH113
                return text_file(path, label, names.encoding)
            cells = cells[0].partition(BETWEEN_A_PAIR)[::2] if True in self._are_pairs else (cells[0], "")
        return Sentence(cells[0], cells[1], label, "" if cells[0] else f"{place}: the text is empty.")


def _readable(sentence: Sentence) -> Sentence | UsageError:
    if len(sentence.text) > LONGEST_TEXT:
        return UsageError(f"{sentence.origin!r:.60} has over {LONGEST_TEXT:,} characters, the limit for a text.")
    return sentence if sentence.text else UsageError(sentence.fault)


def _are_pairs(sentences: Sequence[Sentence]) -> set[bool]:
    return {bool(each.second) for each in sentences if each.text}


def _as_tokens(*tensors: Tensor) -> Tensor:
    of_each = zip(*(tensors[place :: len(_INPUTS)] for place in range(len(_INPUTS))), strict=True)
    return side_by_side([torch.stack([ids * mask, (1 + types) * mask], dim=1) for ids, mask, types in of_each])
