"""Mini-ImageNet with Ravi and Larochelle's 64/16/20 classes, from the layouts in which it circulates.

Whatever split a copy claims, a class goes where the packaged lists put it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from fewshot.data.benchmark import Benchmark, packaged_split
from fewshot.data.dataset import ImageSize
from fewshot.data.datasets.mini_imagenet import arrays, image_files
from fewshot.data.download import Download
from fewshot.data.source import Source
from fewshot.errors import UsageError

Layout = Literal["auto", "ravi_csv", "cache_pickles", "gidaris_pickles", "hdf5", "parquet", "ilsvrc", "class_folders"]

_CSV_URL = "https://raw.githubusercontent.com/twitter-research/meta-learning-lstm/master/data/miniImagenet"
_RAVI_CSVS = (
    Download(_CSV_URL, "train.csv", "9525e1538f67719f18f1936bf8d0782d"),
    Download(_CSV_URL, "val.csv", "ce315ce99b41fbf84fa6acd69315d918"),
    Download(_CSV_URL, "test.csv", "5b89df877c6cbe5d291e43118a2a9591"),
)
_PICKLE_URL = "https://zenodo.org/record/7978538/files"


@dataclass(kw_only=True)
class MiniImageNet(Benchmark):
    image_size: ImageSize = 84
    layout: Layout = "auto"  # or one of the layouts in docs/data.md, where a folder holds several

    name = "mini_imagenet"
    other_folder_names = ("miniimagenet", "mini-imagenet", "miniImageNet")
    mean = (120.40 / 255, 115.59 / 255, 104.54 / 255)
    std = (70.68 / 255, 68.28 / 255, 72.55 / 255)
    images_per_class = 600
    accepted = "Ravi's CSVs with images/, the three pickles, HDF5 or parquet files, class folders or an ILSVRC tree"
    downloads = tuple(
        Download(_PICKLE_URL, f"mini-imagenet-cache-{split}.pkl", read=arrays.check_cache_pickle)
        for split in ("train", "validation", "test")
    )

    def splits(self) -> dict[str, list[str]]:
        return packaged_split(self.name)

    def recognise(self, root: Path, download_dir: Path) -> Source | None:
        splits = self.splits()
        wnids = {wnid for names in splits.values() for wnid in names}

        def fetch_lists() -> list[Path]:
            problem = f"{root} is an ILSVRC tree, and Ravi's lists of images are not beside it"
            self.fetch(_RAVI_CSVS, download_dir, problem, f"Put train.csv, val.csv and test.csv into {download_dir}.")
            return [download_dir / file.name for file in _RAVI_CSVS]

        readers = {
            "ravi_csv": lambda: image_files.ravi_csv(root, wnids),
            "cache_pickles": lambda: arrays.cache_pickles(root, wnids),
            "gidaris_pickles": lambda: arrays.gidaris_pickles(root, wnids),
            "hdf5": lambda: arrays.hdf5(root, wnids),
            "parquet": lambda: arrays.parquet(root, wnids),
            "ilsvrc": lambda: image_files.ilsvrc(root, splits, download_dir, fetch_lists, self.layout == "ilsvrc"),
            "class_folders": lambda: image_files.folders(root, wnids),
        }
        if self.layout == "auto":
            return next(filter(None, (read() for read in readers.values())), None)
        return readers[self.layout]()

    def fetch(self, files: Sequence[Download], folder: Path, problem: str, hint: str) -> None:
        if files is self.downloads and self.layout not in ("auto", "cache_pickles"):
            raise UsageError(
                f"{problem} in dataset.layout={self.layout}. Check dataset.root, or try dataset.layout=auto."
            )
        super().fetch(files, folder, problem, hint)
