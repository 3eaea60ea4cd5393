"""Text: sentences, or pairs of them, which the backbone tokenises a batch at a time."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from fewshot.backbones.base import Backbone, TextBackbone
from fewshot.backbones.image_text import embed_texts, is_image_text
from fewshot.backbones.joined_encoders import BETWEEN_NAMES, JoinedEncoders
from fewshot.backbones.transformer import Transformer
from fewshot.config.schema import Settings
from fewshot.data.base import Data, Dataset
from fewshot.data.batching import Batching, VariableLength
from fewshot.data.loader import Loader
from fewshot.data.text.base import TextDataset, TextSplit, TokenLoader
from fewshot.data.text.encoder import EncoderRecord
from fewshot.data.text.sentences import Sentence
from fewshot.modalities.base import Modality
from fewshot.modalities.reader import ColumnNames, Reader
from fewshot.modalities.text_reader import TextReader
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
        return ["backbone=transformer" if name and BETWEEN_NAMES not in name else "backbone=multilingual"]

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


@torch.no_grad()
def encode_texts(texts: Sequence[str], encoder_name: str) -> np.ndarray:
    """By a pretrained encoder that is no part of the method."""
    with torch.random.fork_rng(devices=[]):  # the method's own weights are drawn later
        is_joined = BETWEEN_NAMES in encoder_name
        if not is_joined and is_image_text(encoder_name):
            return embed_texts(texts, encoder_name).numpy()
        encoder = (JoinedEncoders if is_joined else Transformer)(None, name=encoder_name)
        encoder.load_pretrained()
    return encoder.eval()(encoder.tokenize([Sentence(text) for text in texts])).numpy()
