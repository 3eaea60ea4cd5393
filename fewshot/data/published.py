"""Finding a copy of a published data set, or fetching one."""

import os
import zipfile
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import ClassVar, Generic, TypeVar

from fewshot.data.base import Dataset
from fewshot.data.cache import built_once, stamp
from fewshot.data.download import Download, download_all
from fewshot.data.folders import is_visible, reading
from fewshot.errors import UsageError
from fewshot.hashing import fingerprint

Copy = TypeVar("Copy")


@dataclass(kw_only=True)
class Published(Dataset, ABC, Generic[Copy]):
    root: Path | None = None  # null: the folder of its name under data_dir
    download: bool = True
    mirror: str | None = None  # the address of a folder that holds the files to download

    is_benchmark = True
    name: ClassVar[str]
    other_folder_names: ClassVar[tuple[str, ...]] = ()  # what other libraries call it inside a data folder
    downloads: ClassVar[Sequence[Download]] = ()
    accepted: ClassVar[str]  # completes "put ... into"

    @abstractmethod
    def recognise(self, root: Path, download_dir: Path) -> Copy | None:
        """The copy under `root`, if there is one."""

    def located(self, data_dir: Path, cache_dir: Path) -> Copy:
        root = self.root or data_dir / self.name
        spare = cache_dir / "downloads" / self.name
        others = [] if self.root else [data_dir / name for name in self.other_folder_names]
        writable = _can_write(root)
        download_dir = root if writable else spare
        # Another user or node may have found the data folder read-only, and downloaded into the cache.
        for place in (root, *others, *([] if self.root and writable else [spare])):
            if place.is_file():
                raise UsageError(f"{place} is a file. dataset.root names the folder that holds {self.accepted}.")
            if place.is_dir() and (found := self.recognise(place, download_dir)):
                return found
        hint = f"Put {self.accepted} into {root}, or set dataset.root to a copy."
        self.fetch(self.downloads, download_dir, f"No copy of {self.name} is in {root}", hint)
        found = self.recognise(download_dir, download_dir)
        assert found is not None
        return found

    def fetch(self, files: Sequence[Download], folder: Path, problem: str, hint: str) -> None:
        if not files:
            raise UsageError(f"{problem}.\n{hint}")
        if not self.download:
            raise UsageError(f"{problem}, and dataset.download is false.\n{hint}")
        try:
            download_all(files, folder, self.mirror)
        except UsageError as error:
            raise UsageError(f"{problem}. {error}\n{hint} dataset.mirror names another address.") from error


def require_zip(path: Path) -> None:
    """For a download whose checksum is not fixed, as those of GitHub's archives are not."""
    with reading(path), zipfile.ZipFile(path) as archive:
        if damaged := archive.testzip():
            raise zipfile.BadZipFile(f"{damaged} is damaged")


def unpacked(copy: Path, is_wanted: Callable[[PurePosixPath], object], cache_dir: Path) -> Path:
    """A folder as it is, or one in the cache with a zip file's wanted members side by side."""

    def build(folder: Path) -> None:
        with reading(copy), zipfile.ZipFile(copy) as archive:
            for member in map(PurePosixPath, archive.namelist()):
                if is_visible(member) and is_wanted(member):
                    (folder / member.name).write_bytes(archive.read(str(member)))

    if copy.is_dir():
        return copy
    return built_once(cache_dir / f"unpacked-{fingerprint(stamp(copy))}", Path, build, f"Unpacking {copy}")


def _can_write(folder: Path) -> bool:
    return os.access(next(path for path in (folder, *folder.parents) if path.exists()), os.W_OK)
