"""What the published data sets share: finding a copy, fetching one, and checking that it is complete."""

import os
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import yaml

from fewshot.data.dataset import ImageDataset
from fewshot.data.download import Download, download_all
from fewshot.data.source import Source
from fewshot.errors import UsageError, first_few


def packaged_split(name: str) -> Any:
    return yaml.safe_load((Path(__file__).parent / "splits" / f"{name}.yaml").read_bytes())


@dataclass(kw_only=True)
class Benchmark(ImageDataset):
    root: Path | None = None  # null: the folder of its name under data_dir
    download: bool = True
    mirror: str | None = None  # the address of a folder that holds the files to download
    allow_incomplete: bool = False

    is_benchmark = True
    name: ClassVar[str]
    other_folder_names: ClassVar[tuple[str, ...]] = ()  # what other libraries call it inside a data folder
    images_per_class: ClassVar[int]
    most_images_per_class: ClassVar[int | None] = None  # where the classes differ in size
    downloads: ClassVar[Sequence[Download]] = ()
    accepted: ClassVar[str]  # completes "put ... into"

    @abstractmethod
    def recognise(self, root: Path, download_dir: Path) -> Source | None:
        """The copy under `root`, if there is one."""

    def source(self, data_dir: Path, cache_dir: Path) -> Source:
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

    def caveats(self, source: Source, counts: Mapping[str, int]) -> list[str]:
        expected = [name for names in self.splits().values() for name in names]
        wanted, most = self.images_per_class, self.most_images_per_class or self.images_per_class
        missing = [name for name in expected if name not in counts]
        short = [f"{name} ({counts[name]})" for name in expected if 0 < counts.get(name, 0) < wanted]
        surplus = [name for name in expected if counts.get(name, 0) > most]
        lacks = {
            f"{len(missing)} of {len(expected)} classes are missing": missing,
            f"{len(short)} classes have fewer than {wanted} images": short,
            f"{len(source.absent)} listed images are missing": list(source.absent),
        }
        gaps = {gap: examples for gap, examples in lacks.items() if examples}
        if gaps and not self.allow_incomplete:
            details = "".join(f"  {gap}: {first_few(examples)}\n" for gap, examples in gaps.items())
            raise UsageError(
                f"This copy of {self.name} ({source.layout}) is incomplete:\n{details}"
                f"A whole copy is {self.accepted}. To go on with this one, set dataset.allow_incomplete=true; "
                "every result then says that it is not the benchmark."
            )
        reasons = [*gaps, *([f"{len(surplus)} classes have more than {most} images"] if surplus else [])]
        return [f"Not the {self.name} benchmark: {'; '.join(reasons)}."] if reasons else []


def _can_write(folder: Path) -> bool:
    return os.access(next(path for path in (folder, *folder.parents) if path.exists()), os.W_OK)
