"""Text: sentences, or pairs of them, which the backbone tokenises a batch at a time."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from fewshot.backbones.base import Backbone, TextBackbone
from fewshot.backbones.image_text import embed_texts, is_image_text
from fewshot.backbones.transformer import Transformer
from fewshot.config.options import user_path
from fewshot.config.schema import Settings
from fewshot.data.base import Data, Dataset
from fewshot.data.batching import Batching, VariableLength
from fewshot.data.given import by_name
from fewshot.data.loader import Loader
from fewshot.data.table import open_table
from fewshot.data.table.base import Table
from fewshot.data.text.base import TextDataset, TextSplit, TokenLoader
from fewshot.data.text.encoder import EncoderRecord
from fewshot.data.text.given import sentences_of
from fewshot.data.text.sentences import BETWEEN_A_PAIR, USUAL_SECOND_COLUMN, Sentence, require_no_folder
from fewshot.errors import UsageError
from fewshot.logs import log
from fewshot.modalities.base import Modality
from fewshot.modalities.reader import ColumnNames, Example, Interface, Reader, mixed, opened
from fewshot.notes import Note
from fewshot.runs.data_record import DataRecord

USUAL_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
_MOST_COUNTED, _SAMPLED = 50_000, 5000  # a corpus may have millions of sentences


class Text(Modality):
    name, noun, an_example = "text", "sentence", "a sentence"
    hint_for_backbone = "For text, use backbone=transformer."
    own_dataset = "text_table"

    def __init__(self, backbone: Backbone, dataset: Dataset, earlier: DataRecord | None) -> None:
        assert isinstance(backbone, TextBackbone)
        self._backbone = backbone

    @staticmethod
    def holds(given: Any, names: ColumnNames) -> bool:
        return True  # whatever is no image

    @staticmethod
    def usual_backbone(name: str | None) -> list[str]:
        return ["backbone=transformer", f"backbone.name={USUAL_ENCODER}"]

    @staticmethod
    def is_described_in(record: DataRecord) -> bool:
        return record.encoder is not None

    @staticmethod
    def backbone_argument(dataset: Dataset, earlier: DataRecord | None) -> EncoderRecord | None:
        return earlier.encoder if earlier else None

    @property
    def record_fields(self) -> dict[str, Any]:
        return {"encoder": self._backbone.record}

    @property
    def input_shape(self) -> tuple[int, ...]:
        return ()

    def trial_inputs(self) -> Tensor:
        return self._backbone.tokenize([Sentence("a"), Sentence("a", "b")])

    def trial_failure(self, backbone_name: str, error: Exception) -> str:
        return f"backbone.name={self._backbone.pretrained} cannot read a sentence: {error}"

    def load(self, dataset: Dataset, settings: Settings) -> Data:
        assert isinstance(dataset, TextDataset)
        return dataset.load(settings.data_dir, settings.cache_dir)

    def loader(self, data: Data, device: torch.device) -> Loader:
        return TokenLoader(self._backbone.tokenize, device)

    def batching(self, device: torch.device) -> Batching:
        return VariableLength(device)

    def reader(self, device: torch.device) -> Reader:
        return TextReader(self._backbone, device)

    def unused_keys(self) -> dict[str, str]:
        return dict.fromkeys(("augment.*", "preprocessing.*", "train.held_out"), "it is for images")

    def notes_on(self, data: Data) -> list[Note]:
        notes, limit = [], f"are cut at {self._backbone.max_tokens} tokens (backbone.max_tokens)."
        for name, split in data.splits.items():
            assert isinstance(split, TextSplit)
            step = 1 if len(split) <= _MOST_COUNTED else len(split) // _SAMPLED
            looked_at = split.sentences(np.arange(0, len(split), step))
            if cut := sum(map(self._backbone.cuts, looked_at)):
                notes.append(f"{cut} of {'a sample of ' * (step > 1)}{len(looked_at)} {name} sentences {limit}")
        return [Note("truncated", note) for note in notes]

    def prepare_for_prediction(self, overridden: frozenset[str]) -> None:
        """A shorter limit saves time in training. A user's own sentences are read as far as the model can."""
        if "backbone.max_tokens" not in overridden:
            self._backbone.max_tokens = max(self._backbone.max_tokens, self._backbone.most_tokens)


class TextReader(Reader):
    needs = "two or more labels"
    column_keys = ("text_column", "label_column", "second_column")

    def __init__(self, backbone: TextBackbone, device: torch.device) -> None:
        self._backbone, self._device = backbone, device
        self._are_pairs: set[bool] = set()  # of the support

    def table_of(self, given: Any) -> Table | None:
        """A path is that of a table, whatever its name ends in."""
        return (
            open_table(require_no_folder(user_path(given))) if isinstance(given, PathLike) else super().table_of(given)
        )

    def fitted_to(self, support: Sequence[Sentence]) -> tuple[Self, Sequence[Sentence | UsageError]]:
        return self.with_rule(self.rule | {"are_pairs": _are_pairs(support)}), self.decode(support)

    @property
    def rule(self) -> dict[str, Any]:
        return {"are_pairs": sorted(self._are_pairs), "max_tokens": self._backbone.max_tokens}

    def with_rule(self, rule: Mapping[str, Any]) -> Self:
        fitted = copy(self)
        fitted._are_pairs, self._backbone.max_tokens = set(rule["are_pairs"]), int(rule["max_tokens"])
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
        return [each if each.text else UsageError(f"{each.place}: the text is empty.") for each in examples]

    def tell_of_losses(self, examples: Sequence[Sentence], what: str) -> None:
        if cut := sum(map(self._backbone.cuts, examples)):
            log.warning("%d of %d %s are cut at %d tokens.", cut, len(examples), what, self._backbone.max_tokens)

    def inputs(self, decoded: Sequence[Sentence]) -> Tensor:
        """All of one length. The backbone cuts the padding off again."""
        tokens = self._backbone.tokenize(decoded)
        return F.pad(tokens, (0, self._backbone.max_tokens - tokens.shape[-1])).to(self._device)

    def interface(self) -> Interface:
        ids, segments = self._backbone.tokenize([Sentence("a"), Sentence("a", "b c"), Sentence("b")]).unbind(1)
        example = {"input_ids": ids, "attention_mask": (segments > 0).long(), "token_type_ids": (segments == 2).long()}
        tokenizer = self._backbone.portable_tokenizer()
        text = {
            "model": self._backbone.pretrained,
            "max_tokens": self._backbone.max_tokens,
            "pairs": True in self._are_pairs,
        }
        example = {name: tensor.contiguous() for name, tensor in example.items()}
        files = {"tokenizer.json": tokenizer} if tokenizer else {}
        return Interface(example, ("batch", "tokens"), _as_tokens, {"text": text}, files)

    def _support(self, given: Any, names: ColumnNames) -> Sequence[Example]:
        if isinstance(given, str):
            return self.support(Path(given), names)
        if not isinstance(given, Mapping):
            raise UsageError("The support must be a table, or a dictionary from class names to sentences.")
        classes: dict[str, Sequence[Any]] = {
            name: self.queries(opened(own), names) for name, own in by_name(given).items()
        }
        if empty := [name for name, sentences in classes.items() if not sentences]:
            raise UsageError(f"The support class '{empty[0]}' has no sentence.")
        return mixed(replace(each, class_name=name) for name, own in classes.items() for each in own)

    def _queries(self, given: Any) -> Sequence[Sentence]:
        return sentences_of(given)

    def _input_columns(self, names: ColumnNames) -> tuple[list[str], list[str]]:
        if names.second_column == USUAL_SECOND_COLUMN:
            return [names.text_column], [names.second_column]
        return [names.text_column, names.second_column], []

    def _example(self, cells: Sequence[str], label: str, place: str, folder: Path) -> Sentence:
        if len(cells) == 1:  # as `predict` writes it
            cells = cells[0].partition(BETWEEN_A_PAIR)[::2] if True in self._are_pairs else (cells[0], "")
        return Sentence(cells[0], cells[1], label, "" if cells[0] else place)


def _are_pairs(sentences: Sequence[Sentence]) -> set[bool]:
    return {bool(each.second) for each in sentences if each.text}


def _as_tokens(ids: Tensor, mask: Tensor, types: Tensor) -> Tensor:
    return torch.stack([ids * mask, (1 + types) * mask], dim=1)


@torch.no_grad()
def encode_texts(texts: Sequence[str], encoder_name: str) -> np.ndarray:
    """By a pretrained encoder that is no part of the method."""
    with torch.random.fork_rng(devices=[]):  # the method's own weights are drawn later
        if is_image_text(encoder_name):
            return embed_texts(texts, encoder_name).numpy()
        encoder = Transformer(None, name=encoder_name)
        encoder.load_pretrained()
    return encoder.eval()(encoder.tokenize([Sentence(text) for text in texts])).numpy()
