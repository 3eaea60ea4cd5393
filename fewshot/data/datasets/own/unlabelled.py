"""Images without classes."""

from dataclasses import dataclass
from pathlib import Path

from fewshot.data.dataset import ImageDataset, ImageSize
from fewshot.data.own_files import files_below
from fewshot.data.source import Source, files_source
from fewshot.data.transfer import UNLABELLED
from fewshot.errors import UsageError


@dataclass(kw_only=True)
class Unlabelled(ImageDataset):
    root: Path | None = None
    image_size: ImageSize = 84

    def splits(self) -> dict[str, list[str]]:
        return {"train": [UNLABELLED]}

    def source(self, data_dir: Path, cache_dir: Path) -> Source:
        if not (self.root and self.root.is_dir() and (files := files_below(self.root))):
            raise UsageError(f"dataset.root must name a folder with images, at any depth, not {self.root}.")
        return files_source("images", {UNLABELLED: files})

    def hint_for_few_classes(self) -> str:
        return " Unlabelled images serve as the source of self_taught, or as the target of dann."
