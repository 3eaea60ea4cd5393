"""Spoken digits in English and Gujarati, and a user's own recordings."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar

from fewshot.data.download import Download
from fewshot.data.folders import is_visible, near
from fewshot.data.own_files import SOUNDS, files_by_folder, split_folders
from fewshot.data.published import Published, require_zip, unpacked
from fewshot.errors import UsageError
from fewshot.sound.data import SoundDataset
from fewshot.sound.decode import Recording


@dataclass(kw_only=True)
class SpokenDigits(Published[Path], SoundDataset):
    digits: ClassVar[tuple[str, ...]]
    file_name: ClassVar[re.Pattern[str]]
    count: ClassVar[int]
    accepted = "its repository, or a zip file of that"

    def recognise(self, root: Path, download_dir: Path) -> Path | None:
        return root if self._below(root) else next(iter(near(root, "*.zip")), None)

    def recordings(self, data_dir: Path, cache_dir: Path) -> list[Recording]:
        copy = self.located(data_dir, cache_dir)
        if not (listed := self._below(unpacked(copy, lambda member: self.file_name.fullmatch(member.name), cache_dir))):
            raise UsageError(f"{copy} holds no recording of {self.name}.")
        return listed

    def caveats(self, recordings: Sequence[Recording]) -> list[str]:
        is_other = len(recordings) != self.count
        return [f"Not the {self.name} benchmark: it has {len(recordings)} recordings, and not {self.count}."] * is_other

    def _below(self, folder: Path) -> list[Recording]:
        paths = [path for path in sorted(folder.rglob("*.wav")) if is_visible(path.relative_to(folder))]
        named = [(path, found) for path in paths if (found := self.file_name.fullmatch(path.name))]
        return [Recording(self.digits[int(found["digit"])], path, str(path), found["speaker"]) for path, found in named]


@dataclass(kw_only=True)
class FSDD(SpokenDigits):
    """The Free Spoken Digit Dataset (Jackson et al., CC BY-SA 4.0): six speakers, at 8 kHz."""

    name, count = "fsdd", 3000
    digits = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
    file_name = re.compile(r"(?P<digit>\d)_(?P<speaker>[^_]+)_\d+\.wav")
    downloads = (
        Download("https://github.com/Jakobovski/free-spoken-digit-dataset/archive", "v1.0.10.zip", read=require_zip),
    )


@dataclass(kw_only=True)
class FSGDD(SpokenDigits):
    """The Free Spoken Gujarati Digit Dataset (Dalsaniya et al. 2020): twenty speakers, at 44 kHz."""

    name, count = "fsgdd", 1940
    digits = ("shunya", "ek", "be", "tran", "char", "panch", "chha", "sat", "ath", "nav")
    file_name = re.compile(r"(?P<speaker>R\dS\d)T\d+D\d?(?P<digit>\d)(wav)?\.wav")  # three names have a slip
    downloads = (
        Download(
            "https://github.com/Nikunj1729/free-spoken-gujarati-digit-dataset/archive",
            "1a80973c0d62db482d77af5ccb07784832a75c04.zip",
            read=require_zip,
        ),
    )


@dataclass(kw_only=True)
class Recordings(SoundDataset):
    root: Path | None = None
    # a regular expression whose first group finds the speaker in a file's name; null: the folders within a class's
    speaker_pattern: str | None = None
    resplit: bool = False  # pool the splits that the data brings, and split by class

    def recordings(self, data_dir: Path, cache_dir: Path) -> list[Recording]:
        accepted = (
            "dataset.root must name the folder that holds a folder of recordings for each of two or more classes."
        )
        if not (self.root and self.root.is_dir()):
            raise UsageError(accepted)
        listed, speakers = [], defaultdict(set)
        for folder, split in (split_folders(self.root) or {self.root: None}).items():
            for name, paths in files_by_folder(folder, kind=SOUNDS).items():
                for path in paths:
                    speakers[name].add(speaker := self._speaker(path.relative_to(folder)))
                    listed.append(Recording(name, path, str(path), speaker, None if self.resplit else split))
        if len(speakers) < 2:
            raise UsageError(accepted)
        are_known = self.speaker_pattern or all(len(own) > 1 and all(own) for own in speakers.values())
        return listed if are_known else [replace(each, speaker="") for each in listed]

    def _speaker(self, path: Path) -> str:
        if not self.speaker_pattern:
            return path.parts[1] if path.parts[2:] else ""
        try:
            found = re.search(self.speaker_pattern, path.name)
        except re.error as error:
            raise UsageError(f"dataset.speaker_pattern is no regular expression: {error}.") from error
        if not (speaker := found and found[min(1, found.re.groups)]):
            raise UsageError(f"dataset.speaker_pattern finds no speaker in {path}.")
        return speaker
