"""From sentences to tokens and back, by a vocabulary that is learned from the training text alone."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from fewshot import ranks, weights
from fewshot.backbones.base import Backbone
from fewshot.config.schema import Settings
from fewshot.data.base import Data, Dataset
from fewshot.data.batching import Batching, VariableLength, chunked
from fewshot.data.loader import Loader
from fewshot.data.randomness import Indices
from fewshot.data.split import Split
from fewshot.engine.progress import Progress
from fewshot.engine.signals import stop_if_asked
from fewshot.errors import UsageError
from fewshot.modalities.base import Modality
from fewshot.modalities.reader import Reader
from fewshot.notes import Note
from fewshot.runs.data_record import DataRecord, Reading
from fewshot.translation.corpus import PairSplit, ParallelDataset
from fewshot.translation.method import Translation
from fewshot.translation.network import END, FIRST_TAG, PAD, Encoder

MOST_TOKENS = 256  # of a sentence


class Vocabulary:
    """Byte pairs (Sennrich et al. 2016), so any text can be written. Its numbers follow those of the tags."""

    def __init__(self, languages: Sequence[str], stored: str) -> None:
        weights.require_extra("tokenizers", "translation", "Translations")
        from tokenizers import Tokenizer

        self.languages, self.stored, self._tokenizer = list(languages), stored, Tokenizer.from_str(stored)
        self._first = FIRST_TAG + len(languages)

    @staticmethod
    def learned(languages: Sequence[str], sentences: Iterable[str], size: int) -> "Vocabulary":
        weights.require_extra("tokenizers", "translation", "Translations")
        from tokenizers import ByteLevelBPETokenizer

        tokenizer = ByteLevelBPETokenizer(add_prefix_space=True)
        tokenizer.train_from_iterator(sentences, size - FIRST_TAG - len(languages), show_progress=False)
        return Vocabulary(languages, tokenizer.to_str())

    def pieces(self, sentences: Sequence[str]) -> list[list[int]]:
        return [[self._first + piece for piece in each.ids] for each in self._tokenizer.encode_batch(list(sentences))]

    def tokens(self, sentences: Sequence[str], languages: Sequence[str]) -> np.ndarray:
        """[sentences, tokens]: a tag, the pieces, the end, and padding."""
        rows = [
            [FIRST_TAG + self.languages.index(language), *pieces[:MOST_TOKENS], END]
            for language, pieces in zip(languages, self.pieces(sentences), strict=True)
        ]
        length = max(map(len, rows))
        return np.array([row + [PAD] * (length - len(row)) for row in rows])

    def sentences(self, tokens: Tensor) -> list[str]:
        rows = [[token - self._first for token in row if token >= self._first] for row in tokens.tolist()]
        return [" ".join(text.split()) for text in self._tokenizer.decode_batch(rows)]


class SentencePairs(Modality):
    name, noun, an_example = "sentence pairs", "sentence", "a sentence"
    hint_for_backbone = "For these, use method=translation and backbone=encoder."
    own_dataset = "parallel"
    stores_features = False

    def __init__(self, backbone: Backbone, dataset: Dataset, earlier: DataRecord | None) -> None:
        assert isinstance(backbone, Encoder)
        self._encoder, self._has_learned = backbone, bool(earlier)
        self.vocabulary: Vocabulary
        if earlier:
            with weights.loading("encoder", is_stored=True):
                self.vocabulary = Vocabulary(backbone.languages, _details(earlier)["vocabulary"])

    @staticmethod
    def protocols(general: list[Any]) -> list[Any]:
        from fewshot.translation.protocol import AllPairs

        return [AllPairs]

    @staticmethod
    def is_described_in(record: DataRecord) -> bool:
        return {"languages", "vocabulary"} <= _details(record).keys()

    @staticmethod
    def backbone_argument(dataset: Dataset, earlier: DataRecord | None) -> Sequence[str]:
        assert isinstance(dataset, ParallelDataset)
        known = json.loads(_details(earlier)["languages"]) if earlier else dataset.languages
        if unknown := [language for language in dataset.languages if language not in known]:
            raise UsageError(f"The run knows {', '.join(known)}, and not {unknown[0]}. See dataset.languages.")
        return known

    @property
    def record_fields(self) -> dict[str, Any]:
        details = {"languages": json.dumps(self._encoder.languages), "vocabulary": self.vocabulary.stored}
        return {"reading": Reading(modality=self.name, details=details)}

    @property
    def input_shape(self) -> tuple[int, ...]:
        return ()

    def trial_inputs(self) -> Tensor:
        return torch.arange(FIRST_TAG, FIRST_TAG + 20).view(2, 2, 5)

    def load(self, dataset: Dataset, settings: Settings) -> Data:
        assert isinstance(dataset, ParallelDataset)
        data = dataset.load(settings.data_dir, settings.cache_dir)
        if not self._has_learned:
            sentences, size = data.origins(data.splits["train"]), self._encoder.words.num_embeddings
            self.vocabulary = Vocabulary.learned(self._encoder.languages, sentences, size)
        return data

    def loader(self, data: Data, device: torch.device) -> Loader:
        return PairLoader(self.vocabulary, device)

    def batching(self, device: torch.device) -> Batching:
        return VariableLength(device)

    def reader(self, device: torch.device) -> Reader:
        raise UsageError("This run translates: fewshot predict run=RUN query=FILE to=LANGUAGE")

    def unused_keys(self) -> dict[str, str]:
        return dict.fromkeys(("augment.*", "preprocessing.*", "train.held_out"), "it is for images")

    def notes_on(self, data: Data) -> list[Note]:
        long = [
            text for split in data.splits.values() for text in data.origins(split) if len(text.encode()) >= MOST_TOKENS
        ]
        cut = sum(len(pieces) > MOST_TOKENS for pieces in self.vocabulary.pieces(long))
        return [Note("truncated", f"{cut} sentences are cut at {MOST_TOKENS} tokens.")] * bool(cut)

    def translations(self, method: Translation, sentences: Sequence[str], language: str) -> list[str]:
        """In batches of about one length, which the ranks divide."""
        order, device = (
            sorted(range(len(sentences)), key=lambda n: len(sentences[n])),
            method.backbone.words.weight.device,
        )
        batches, found = chunked(range(len(order)), self.batching(device).examples_to_embed()), dict[int, str]()

        def translate_own_batches() -> None:
            with Progress(f"into {language}", "sentence", len(order)) as progress:
                for batch in batches[ranks.rank() :: ranks.count()]:
                    stop_if_asked()
                    places = order[batch.start : batch.stop]
                    tokens = self.vocabulary.tokens([sentences[place] for place in places], [language] * len(places))
                    written = method.translate(torch.from_numpy(tokens).to(device), language)
                    found.update(zip(places, self.vocabulary.sentences(written), strict=True))
                    progress.reach(batch.stop)

        ranks.on_all(translate_own_batches)
        return [text for _, text in sorted(item for each in ranks.gathered(found) for item in each.items())]


def _details(record: DataRecord) -> dict[str, str]:
    return (record.reading and record.reading.details) or {}


class PairLoader(Loader):
    def __init__(self, vocabulary: Vocabulary, device: torch.device) -> None:
        self._vocabulary, self.device, self.batching = vocabulary, device, VariableLength(device)

    def inputs(self, split: Split, examples: Indices) -> Tensor:
        assert isinstance(split, PairSplit)
        sentences = [text for row in split.rows[examples] for text in split.pairs[row]]
        languages = [language for label in split.labels[examples] for language in split.directions[label]]
        return self.tensor(self._vocabulary.tokens(sentences, languages)).unflatten(0, (-1, 2))
