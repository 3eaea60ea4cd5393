"""Parallel text: files of sentences, line by line, divided into the pairs to train and test on."""

import gzip
import re
import unicodedata
import zlib
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import permutations
from pathlib import Path

import numpy as np
from torch import Tensor

from fewshot.data.base import Data, Dataset
from fewshot.data.cache import stamp
from fewshot.data.download import Download
from fewshot.data.folders import reading
from fewshot.data.own_files import all_files_below
from fewshot.data.published import Published
from fewshot.data.split import Listing, Split
from fewshot.data.table.text_files import text_of
from fewshot.errors import UsageError, first_few
from fewshot.hashing import fingerprint
from fewshot.metrics import Metric
from fewshot.tasks import Classification

MOST_BYTES = 2**31
_MOST_HELD_OUT, _SHARE_HELD_OUT = 1000, 0.05
_SPLITS = {"test": r"(news)?(dev)?(test(set|ing)?|tst)", "val": r"(news)?dev(set)?|val(id(ation)?)?"}  # words of a name
Line = dict[str, str]  # one sentence, by language
Pair = tuple[str, str]


class Tokens(Classification):
    """Each position of a sentence is a choice among the vocabulary."""

    targets = "tokens"

    def measure(self, outputs: Tensor, targets: Tensor) -> dict[Metric, Tensor]:
        return {Metric("cross-entropy", higher_is_better=False): self.losses(outputs, targets)}


class PairSplit(Split):
    """A class is a direction, such as de-fr, and an example is a sentence with its translation."""

    def __init__(self, name: str, by_direction: Mapping[Pair, Sequence[Pair]]) -> None:
        named = {"-".join(direction): (direction, own) for direction, own in by_direction.items() if own}
        self.directions = [named[each][0] for each in sorted(named)]
        self.pairs = [pair for each in sorted(named) for pair in named[each][1]]
        ends = dict(zip(sorted(named), np.cumsum([len(named[each][1]) for each in sorted(named)]), strict=True))
        rows = {each: np.arange(ends[each] - len(own), ends[each]) for each, (_, own) in named.items()}
        super().__init__(name, Listing(rows, {each: fingerprint(own) for each, (_, own) in named.items()}), list(rows))

    def of(self, direction: Pair) -> Sequence[Pair]:
        place = self.directions.index(direction)
        return self.pairs[self.starts[place] : self.starts[place] + self.sizes[place]]

    def sentences_by_language(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = defaultdict(list)
        for direction in self.directions:
            found[direction[1]] += [target for _, target in self.of(direction)]
        return found


@dataclass(frozen=True, kw_only=True)
class ParallelData(Data):
    def ids(self, split: Split) -> np.ndarray:
        assert isinstance(split, PairSplit)
        return np.array([int(fingerprint(pair), 16) for pair in split.pairs], np.uint64)

    def origins(self, split: Split) -> list[str]:
        assert isinstance(split, PairSplit)
        return [source for source, _ in split.pairs]


@dataclass(kw_only=True)
class ParallelDataset(Dataset, ABC):
    """Its fields are the `dataset.*` keys."""

    languages: tuple[str, ...] = ("en", "de", "fr")  # training is to and from the first
    encoding: str | None = None  # of files that are not UTF-8; null: it is detected

    modality, task = "sentence pairs", Tokens()

    def __post_init__(self) -> None:
        if len(set(self.languages)) < max(2, len(self.languages)):
            raise UsageError("dataset.languages must name two or more different languages, as in [en,de,fr].")

    @abstractmethod
    def files(self, data_dir: Path, cache_dir: Path) -> list[Path]: ...

    def load(self, data_dir: Path, cache_dir: Path) -> ParallelData:
        lines, caveats = self._lines(self.files(data_dir, cache_dir)), []
        if missing := [name for name in ("test", "val") if not lines[name]]:
            caveats.append(f"There are no {' or '.join(missing)} files, so some training sentences are held out.")
            lines |= _held_out(lines["train"], missing)
        tested = {text for name in ("val", "test") for line in lines[name] for text in line.values()}
        training = [line for line in lines["train"] if tested.isdisjoint(line.values())]
        splits: dict[str, Split] = {"train": PairSplit("train", self._training_pairs(training))}
        for name in ("val", "test"):
            directions = permutations(self.languages, 2)
            pairs = {
                (a, b): [(line[a], line[b]) for line in lines[name] if {a, b} <= line.keys()] for a, b in directions
            }
            splits[name] = PairSplit(name, {direction: own for direction, own in pairs.items() if own[1:]})
        if untested := ["-".join(each) for each, own in pairs.items() if not own[1:]]:
            caveats.append(f"No test files pair {first_few(untested)}.")
        splits = {name: split for name, split in splits.items() if split.classes}
        return ParallelData(dataset=self, layout="parallel files", splits=splits, caveats=caveats)

    def _lines(self, files: Sequence[Path]) -> dict[str, list[Line]]:
        """By split. Files whose names differ only in the language belong together."""
        groups: dict[Path, dict[str, Path]] = defaultdict(dict)
        for path in files:
            start, _, language = path.name.removesuffix(".gz").removesuffix(".txt").rpartition(".")
            groups[path.parent / f"{start}.*"].setdefault(language, path)
        if absent := [each for each in self.languages if not any(each in own for own in groups.values())]:
            found = sorted({language for own in groups.values() if len(own) > 1 for language in own})
            raise UsageError(
                f"There is no file of the language '{absent[0]}', such as train.{absent[0]}. "
                f"dataset.languages may name {first_few(found) or 'none'}."
            )
        lines: dict[str, list[Line]] = {"train": [], "val": [], "test": []}
        is_in_folders = len({stem.parent for stem, own in groups.items() if len(own) > 1}) > 1
        for stem, own in sorted(groups.items()):
            texts = {each: sentences_in(own[each], self.encoding) for each in self.languages if each in own}
            if len(set(map(len, texts.values()))) > 1:
                counts = ", and ".join(f"{own[each]} has {len(text)}" for each, text in texts.items())
                raise UsageError(f"Parallel files must have equally many lines: {counts}.")
            words = [*re.findall("[a-z]+", stem.name.lower()), *[stem.parent.name.lower()] * is_in_folders]
            split = next((name for word in words for name, own in _SPLITS.items() if re.fullmatch(own, word)), "train")
            for row in zip(*texts.values(), strict=True):
                line = {language: text for language, text in zip(texts, row, strict=True) if text}
                lines[split] += [line] * (len(line) > 1)
        return lines

    def _training_pairs(self, lines: Sequence[Line]) -> dict[Pair, list[Pair]]:
        """A sentence of the first language serves one pair alone, or a pair of the others is there in all but name."""
        hub, *others = self.languages
        translations: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
        for line in lines:
            for language in line.keys() - {hub} if hub in line else ():
                translations[line[hub]][language].add(line[language])
        pairs: dict[Pair, list[Pair]] = {direction: [] for each in others for direction in ((hub, each), (each, hub))}
        for sentence, own in sorted(translations.items()):
            language = sorted(own)[zlib.crc32(sentence.encode()) % len(own)]
            pairs[hub, language] += [(sentence, text) for text in sorted(own[language])]
            pairs[language, hub] += [(text, sentence) for text in sorted(own[language])]
        if empty := [each for each in others if not pairs[hub, each]]:
            raise UsageError(f"No training sentence is in both {hub} and {empty[0]}. See dataset.languages.")
        return pairs


def _held_out(lines: Sequence[Line], names: Sequence[str]) -> dict[str, list[Line]]:
    """Equally many of each set of languages, by a hash."""
    groups, held = defaultdict(list), defaultdict[str, list[Line]](list)
    for line in sorted(lines, key=fingerprint):
        groups[tuple(line)].append(line)
    for own in groups.values():
        count = min(_MOST_HELD_OUT, max(2, int(_SHARE_HELD_OUT * len(own))))
        for place, name in enumerate(names):
            held[name] += own[place * count : (place + 1) * count]
    return held


def sentences_in(path: Path, encoding: str | None) -> list[str]:
    """One for each line, without the empty ones at the end."""
    stamp(path)
    with reading(path), (gzip.open if path.suffix == ".gz" else open)(path, "rb") as file:
        if len(content := file.read(MOST_BYTES + 1)) > MOST_BYTES:
            raise UsageError(f"{path} holds over {MOST_BYTES >> 30} GiB, the limit for a file of sentences.")
    text = text_of(path, content, encoding).rstrip()
    return [tidy(line) for line in text.split("\n" if "\n" in text else "\r")] if text else []


def tidy(sentence: str) -> str:
    return " ".join(unicodedata.normalize("NFC", sentence).split())


@dataclass(kw_only=True)
class ParallelFiles(ParallelDataset):
    root: Path | None = None

    def files(self, data_dir: Path, cache_dir: Path) -> list[Path]:
        if not (self.root and self.root.is_dir()):
            raise UsageError("dataset.root must name a folder with files such as train.en and train.de, line by line.")
        return all_files_below(self.root)


_MULTI30K = "https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw"
_MD5 = {
    "test_2016_flickr.cs.gz": "3104872229daa1bef3b401d44dd2220b",
    "test_2016_flickr.de.gz": "efd67d314d98489b716b145475101932",
    "test_2016_flickr.en.gz": "ff2c0fcb4893a13bd73414306bc250ae",
    "test_2016_flickr.fr.gz": "08dc7cd4a662f31718412de95ca9bfe3",
    "train.cs.gz": "d9a5fc268917725a2b0efce3a0cc8607",
    "train.de.gz": "81ff90b99829c0cd4b1b587d394afd39",
    "train.en.gz": "0065d13af80720a55ca8153d126e6627",
    "train.fr.gz": "6cb767741dcad3931f966fefbc05203f",
    "val.cs.gz": "83cdc082f646b769095615384cf5c0ca",
    "val.de.gz": "6e0e229eb049e3fc99a1ef02fb2d5f91",
    "val.en.gz": "2b69aa9253948ac9f67e94917272dd40",
    "val.fr.gz": "93fc564584b7e5ba410c761ea5a1c682",
}


@dataclass(kw_only=True)
class Multi30k(Published[Path], ParallelDataset):
    """29,000 captions in English, German, French and Czech (Elliott et al. 2016), with the test set of 2016."""

    name, accepted = "multi30k", "the files of its repository's data/task1/raw"
    downloads = tuple(Download(_MULTI30K, name, md5) for name, md5 in _MD5.items())

    def recognise(self, root: Path, download_dir: Path) -> Path | None:
        return next((folder for folder in (root, root / "data/task1/raw") if any(self._in(folder))), None)

    def files(self, data_dir: Path, cache_dir: Path) -> list[Path]:
        return list(self._in(self.located(data_dir, cache_dir)))

    def _in(self, folder: Path) -> Iterator[Path]:
        paths = (folder / each for name in _MD5 for each in (name, name.removesuffix(".gz")))
        return filter(Path.is_file, paths)
