"""The base class of sets of recordings, which are decoded once into one file, and their loader."""

import json
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path, PurePath
from typing import Self

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from fewshot.config.options import Count, Natural
from fewshot.data.base import Dataset, DecodedData, SetupFields
from fewshot.data.batching import Batching, kind_of
from fewshot.data.cache import built_once, stamp
from fewshot.data.class_split import drawn_splits, given_splits
from fewshot.data.decode import require_readable
from fewshot.data.loader import Loader
from fewshot.data.randomness import Indices
from fewshot.data.split import Listing, Split
from fewshot.errors import UsageError, first_few
from fewshot.hashing import DIGITS, fingerprint
from fewshot.sound.decode import RATE, Recording, decode_all
from fewshot.sound.speakers import OneSpeaker, SpeakersApart

CHANNELS = (1,)
_CACHE_FORMAT = 1
_SAMPLES_TO_EMBED = {"cpu": 640 * RATE, "gpu": 2560 * RATE}


@dataclass(kw_only=True)
class SoundDataset(Dataset, ABC):
    """Its fields are the `dataset.*` keys."""

    max_recordings: Count | None = None  # use a fixed random sample of this many recordings of each class
    test_classes: Count | None = None  # null: 20%, at least 5
    val_classes: Natural | None = None  # null: 16%, at least 5, if 5 remain to train on
    split_seed: Natural = 0
    mix_speakers: bool = False  # let a speaker be in both an episode's support and its queries
    test_speakers: Count | None = None  # under eval.protocol=speaker_adaptation; null: a third
    val_speakers: Natural | None = None  # null: a sixth
    is_undivided: bool = field(default=False, init=False, repr=False)
    is_split_by_speaker: bool = field(default=False, init=False, repr=False)

    modality, usual_ways = "sound", ()

    @abstractmethod
    def recordings(self, data_dir: Path, cache_dir: Path) -> list[Recording]:
        """Either all have a speaker or none, and likewise a split."""

    def caveats(self, recordings: Sequence[Recording]) -> list[str]:
        return []

    def load(self, data_dir: Path, cache_dir: Path) -> "SoundData":
        listed = self.recordings(data_dir, cache_dir)
        key = fingerprint([_CACHE_FORMAT, [stamp(each.path) for each in listed]])
        name, build = type(self).__name__, partial(_write_waves, recordings=listed)
        waves = built_once(cache_dir / f"{name}-{key}", Waves.read, build, f"Decoding {name}")
        data = SoundData(
            dataset=self, layout="files", splits={}, caveats=self.caveats(listed), listed=listed, waves=waves
        )
        if self.max_recordings and self.max_recordings < max(map(len, data.listing().rows.values())):
            data.caveats.append(f"A subset: at most {self.max_recordings} recordings of each class are used.")
        if repeats := [" = ".join(listed[row].origin for row in rows[:2]) for rows in waves.repeats()]:
            data.caveats.append(
                f"A recording that is there twice counts once: {first_few(repeats, 3, separator='; ')}."
            )
        splits = self._by_speaker(data) if self.is_split_by_speaker else self._by_class(data)
        return replace(data, splits=splits, homes={each.origin: each.split for each in listed if each.split})

    def undivided(self, even_if_given: bool) -> Self:
        self.is_undivided = even_if_given or (self.test_classes, self.val_classes) == (None, None)
        return self

    def idle_options(self) -> dict[str, str]:
        if self.is_split_by_speaker:
            return dict.fromkeys(("test_classes", "val_classes", "mix_speakers"), "the data is split by speaker")
        return dict.fromkeys(("test_speakers", "val_speakers"), "it is for eval.protocol=speaker_adaptation")

    def hint_for_few_classes(self) -> str:
        return " Or divide the classes in another way, with dataset.test_classes and dataset.val_classes."

    def _by_class(self, data: "SoundData") -> dict[str, Split]:
        listing, first = data.listing(), data.listed[0]
        if self.is_undivided:
            names = {"train": list(listing.rows)}
        elif first.split:
            names = given_splits(((each.class_name, each.split) for each in data.listed), listing.rows)
        else:
            names = drawn_splits(listing.rows, self.test_classes, self.val_classes, self.split_seed)
        kind = SpeakersApart if first.speaker and not self.mix_speakers else Split
        return {name: data.split(kind, name, listing, own) for name, own in names.items() if own}

    def _by_speaker(self, data: "SoundData") -> dict[str, Split]:
        order = sorted({each.speaker for each in data.listed}, key=lambda name: fingerprint([self.split_seed, name]))
        test = self.test_speakers or max(1, len(order) // 3)
        val = len(order) // 6 if self.val_speakers is None else self.val_speakers
        if test + val >= len(order):
            known = f"There are {len(order)} speakers" if order[0] else "The speakers are not known"
            raise UsageError(f"{known}, so none is left to train on. See dataset.test_speakers, and docs/sound.md.")
        data.caveats.append(f"Split by speaker, with the same classes. The test has {first_few(sorted(order[:test]))}.")
        groups = {"train": order[test + val :], "val": order[test : test + val], "test": order[:test]}
        listings = {name: data.listing(own) for name, own in groups.items() if own}
        return {name: data.split(OneSpeaker, name, own, list(own.rows)) for name, own in listings.items()}


@dataclass(frozen=True)
class Waves:
    samples: np.ndarray  # of all recordings, one after the other
    bounds: Indices
    digests: list[str]

    @staticmethod
    def read(folder: Path) -> "Waves":
        lengths, digests = json.loads((folder / "index.json").read_bytes())
        return Waves(np.memmap(folder / "samples.i16", "<i2", "r"), np.cumsum([0, *lengths]), digests)

    def __getitem__(self, row: int) -> np.ndarray:
        return self.samples[self.bounds[row] : self.bounds[row + 1]]

    def repeats(self) -> list[list[int]]:
        copies = defaultdict(list)
        for row, digest in enumerate(self.digests):
            copies[digest].append(row)
        return [rows for rows in copies.values() if rows[1:]]


def _write_waves(folder: Path, recordings: Sequence[Recording]) -> None:
    lengths, digests, unreadable = [], [], []
    with (folder / "samples.i16").open("wb") as file:
        for wave in tqdm(decode_all(recordings), "decoding", len(recordings), disable=None, leave=False):
            if isinstance(wave, UsageError):
                unreadable.append(wave)
                continue
            file.write(wave.samples.astype("<i2").tobytes())
            lengths.append(len(wave.samples))
            digests.append(wave.digest[:DIGITS])
    require_readable(unreadable)
    (folder / "index.json").write_text(json.dumps([lengths, digests]))


@dataclass(frozen=True, kw_only=True)
class SoundData(DecodedData):
    listed: Sequence[Recording]  # by row
    waves: Waves

    @property
    def setup_fields(self) -> SetupFields:
        return super().setup_fields | {"source_shape": CHANNELS if self.source else None}

    def listing(self, speakers: Collection[str] | None = None) -> Listing:
        """Ordered by content, so that no file's name changes an episode. Of a recording's copies, one counts."""
        rows, digests = defaultdict(list), self.waves.digests
        order = sorted(range(len(digests)), key=lambda row: (digests[row], self.listed[row].class_name), reverse=True)
        for row in reversed({digests[row]: row for row in order}.values()):
            if speakers is None or self.listed[row].speaker in speakers:
                rows[self.listed[row].class_name].append(row)
        contents = {name: [(digests[row], self.listed[row].speaker) for row in own] for name, own in rows.items()}
        return Listing(dict(rows), {name: fingerprint(own) for name, own in contents.items()})

    def split(self, kind: type[Split], name: str, listing: Listing, classes: Sequence[str]) -> Split:
        split = kind(name, listing, classes, most=getattr(self.dataset, "max_recordings", None))
        if isinstance(split, SpeakersApart):
            split.speakers = np.unique([each.speaker for each in self.listed], return_inverse=True)[1]
        return split

    def pooled(self) -> Split:
        return self.split(Split, "all", listing := self.listing(), list(listing.rows))

    def ids(self, split: Split) -> np.ndarray:
        digests = self.holder(split).waves.digests
        return np.array([int(digests[row], 16) for row in split.rows], np.uint64)

    def origins(self, split: Split) -> list[str]:
        listed = self.holder(split).listed
        return [listed[row].origin for row in split.rows]

    def short_names(self, split: Split) -> list[str]:
        return [PurePath(origin).name for origin in self.origins(split)]


@dataclass(frozen=True)
class Padded(Batching):
    """Recordings of up to `longest` samples."""

    longest: int
    device: torch.device

    is_slow_to_tune, has_one_shape = True, False

    def tasks_per_chunk(self, examples: int, compiled: bool = False) -> int:
        return 1  # see `can_be_mapped`

    def examples_to_embed(self) -> int:
        return max(1, _SAMPLES_TO_EMBED[kind_of(self.device)] // self.longest)

    def filled(self, examples: np.ndarray, size: int) -> np.ndarray:
        return examples

    def require_compilable(self) -> None:
        raise UsageError("A step on sound cannot be compiled, as recordings differ in length. Leave train.compile out.")


class SoundLoader(Loader):
    def __init__(self, data: SoundData, device: torch.device) -> None:
        longest = max(int(np.diff(each.waves.bounds).max()) for each in (data, data.source or data))
        self._data, self.device, self.batching = data, device, Padded(longest, device)
        self._length = longest if data.source else 0  # a method may join a batch of each

    def inputs(self, split: Split, examples: Indices) -> Tensor:
        waves = self._data.holder(split).waves
        return self.tensor(padded([waves[row] for row in split.rows[examples]], self._length))


def padded(waves: Sequence[np.ndarray], length: int = 0) -> np.ndarray:
    """[examples, 1, samples], with zeros at the end."""
    batch = np.zeros((len(waves), *CHANNELS, max(length, *map(len, waves))), np.int16)
    for row, samples in zip(batch, waves, strict=True):
        row[0, : len(samples)] = samples
    return batch
