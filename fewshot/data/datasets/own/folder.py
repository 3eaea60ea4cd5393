"""A folder for each class, with or without train/, val/ and test/ above them."""

from dataclasses import dataclass
from pathlib import Path

from fewshot.config.options import Count
from fewshot.data.datasets.own.base import SPLIT_NAMES, Listed, OwnImages
from fewshot.data.own_files import entries, images_by_folder
from fewshot.errors import UsageError, first_few
from fewshot.logs import log


@dataclass(kw_only=True)
class Folder(OwnImages):
    class_depth: Count = 1

    layout = "class_folders"
    accepted = "the folder that holds a folder of images for each class"

    def listed(self, root: Path) -> list[Listed]:
        if not root.is_dir():
            raise UsageError(f"{root} is a file. dataset=folder reads a folder, and dataset=manifest a CSV.")
        listed, nested = [], []
        for folder, split in _split_folders(root).items():
            for label, paths in images_by_folder(folder, self.class_depth).items():
                listed += [Listed(path, label, split) for path in paths]
                nested += [label] * (len({path.parent for path in paths}) > 1)
        if nested:
            log.info(
                "Each of these is one class, with all its folders: %s. dataset.class_depth=%d makes those the classes.",
                *(first_few(nested, 3), self.class_depth + 1),
            )
        return listed


def _split_folders(root: Path) -> dict[Path, str | None]:
    folders = [path for path in entries(root) if path.is_dir()]
    # "train" may be a class beside "bus", and then holds images and no folders.
    splits = [path for path in folders if path.name.lower() in SPLIT_NAMES and any(map(Path.is_dir, entries(path)))]
    others = [path.name for path in folders if path not in splits and entries(path)]
    if splits and others:
        raise UsageError(
            f"{root} holds {splits[0].name}/, which looks like a split, beside folders that do not: "
            f"{first_few(others)}. It must hold either class folders, or train/, val/ and test/ with those inside."
        )
    return {path: SPLIT_NAMES[path.name.lower()] for path in splits} or {root: None}
