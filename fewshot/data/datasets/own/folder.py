"""A folder for each class, with or without train/, val/ and test/ above them."""

from dataclasses import dataclass
from pathlib import Path

from fewshot.config.options import Count
from fewshot.data.datasets.own.base import Listed, OwnImages
from fewshot.data.own_files import files_by_folder, split_folders
from fewshot.errors import UsageError, first_few
from fewshot.logs import log


@dataclass(kw_only=True)
class Folder(OwnImages):
    class_depth: Count = 1  # 2 where classes are grouped, as in Greek/alpha/

    layout = "class_folders"
    accepted = "the folder that holds a folder of images for each class"

    def groups_classes(self) -> bool:
        return self.class_depth > 1

    def listed(self, root: Path) -> list[Listed]:
        if not root.is_dir():
            raise UsageError(f"{root} is a file. dataset=folder reads a folder, and dataset=manifest a CSV.")
        listed, nested = [], []
        for folder, split in (split_folders(root) or {root: None}).items():
            for label, paths in files_by_folder(folder, self.class_depth).items():
                listed += [Listed(path, label, split) for path in paths]
                nested += [label] * (len({path.parent for path in paths}) > 1)
        if nested:
            log.info(
                "Each of these is one class, with all its folders: %s. dataset.class_depth=%d makes those the classes.",
                *(first_few(nested, 3), self.class_depth + 1),
            )
        return listed
