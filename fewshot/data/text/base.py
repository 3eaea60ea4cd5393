"""The base class of text data sets, their splits, and their loader."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from fewshot.data.base import Data, Dataset
from fewshot.data.batching import VariableLength
from fewshot.data.loader import Loader
from fewshot.data.randomness import Indices
from fewshot.data.split import Listing, Split
from fewshot.data.text.sentences import Sentence
from fewshot.hashing import fingerprint


class TextSplit(Split, ABC):
    @abstractmethod
    def sentences(self, examples: Indices) -> list[Sentence]: ...

    @abstractmethod
    def ids(self) -> np.ndarray: ...


class TableSplit(TextSplit):
    """A sentence counts once in its class, or a query could be in its own support set."""

    def __init__(self, name: str, sentences: Iterable[Sentence], most: int | None = None) -> None:
        distinct = {(sentence.class_name, sentence.digest): sentence for sentence in sentences}
        # In the order of a hash: the order of a table's rows then changes no episode.
        self._row_of = {key: row for row, key in enumerate(sorted(distinct))}
        self._sentences = [distinct[key] for key in self._row_of]
        self._ids = np.array([int(digest, 16) for _, digest in self._row_of], np.uint64)
        rows: dict[str, list[int]] = {}
        for (class_name, _), row in self._row_of.items():
            rows.setdefault(class_name, []).append(row)
        digests = {class_name: fingerprint(self._ids[own].tolist()) for class_name, own in rows.items()}
        super().__init__(name, Listing(rows, digests), list(rows), most=most)

    def sentences(self, examples: Indices) -> list[Sentence]:
        return [self._sentences[row] for row in self.rows[examples]]

    def ids(self) -> np.ndarray:
        return self._ids[self.rows]

    def numbers_of(self, sentences: Sequence[Sentence]) -> Indices:
        rows = [self._row_of[sentence.class_name, sentence.digest] for sentence in sentences]
        return np.searchsorted(self.rows, sorted(rows))


class JoinedSplit(TextSplit):
    """Each part's classes must begin with a name of its own and a slash, so that they sort together."""

    def __init__(self, name: str, parts: Sequence[TextSplit]) -> None:
        self.parts = sorted(parts, key=lambda part: part.classes[0])
        classes = [name for part in self.parts for name in part.classes]
        rows = [own for part in self.parts for own in np.split(part.rows, part.starts[1:])]
        digests = [part.content_fingerprint for part in self.parts for _ in part.classes]
        listing = Listing(dict(zip(classes, rows, strict=True)), dict(zip(classes, digests, strict=True)))
        super().__init__(name, listing, classes)

    def sentences(self, examples: Indices) -> list[Sentence]:
        starts = np.cumsum([0, *map(len, self.parts)])
        places = np.searchsorted(starts, examples, "right") - 1
        return [self.parts[p].sentences(n[None] - starts[p])[0] for p, n in zip(places, examples, strict=True)]

    def ids(self) -> np.ndarray:
        return np.concatenate([part.ids() for part in self.parts])


@dataclass(frozen=True, kw_only=True)
class TextData(Data):
    def pooled(self) -> Split:
        tables = [split for split in self.splits.values() if isinstance(split, TableSplit)]
        if self.mixture or len(tables) < len(self.splits):
            return super().pooled()
        return TableSplit("all", (each for split in tables for each in split.sentences(np.arange(len(split)))))

    def ids(self, split: Split) -> np.ndarray:
        assert isinstance(split, TextSplit)
        return split.ids()

    def origins(self, split: Split) -> list[str]:
        assert isinstance(split, TextSplit)
        return [sentence.origin for sentence in split.sentences(np.arange(len(split)))]


@dataclass(kw_only=True)
class TextDataset(Dataset, ABC):
    """Its fields are the `dataset.*` keys."""

    root: Path | None = None  # null: the folder of its name under data_dir

    modality = "text"

    @abstractmethod
    def load(self, data_dir: Path, cache_dir: Path) -> TextData: ...


class TokenLoader(Loader):
    """Tokenising costs little beside a transformer, so it is done anew for each batch."""

    def __init__(self, tokenize: Callable[[Sequence[Sentence]], Tensor], device: torch.device) -> None:
        self._tokenize, self.device, self.batching = tokenize, device, VariableLength(device)

    def inputs(self, split: Split, examples: Indices) -> Tensor:
        assert isinstance(split, TextSplit)
        return self._tokenize(split.sentences(examples)).to(self.device, non_blocking=True)
