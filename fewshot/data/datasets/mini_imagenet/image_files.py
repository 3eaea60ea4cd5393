"""The layouts of Mini-ImageNet that keep a file for each image."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path

from fewshot.data.base import IMAGENET_CLASS
from fewshot.data.folders import class_folders, images_by_class, images_in, near
from fewshot.data.source import Source, files_source
from fewshot.data.table import read_columns
from fewshot.errors import UsageError

_RAVI_NAME = re.compile(r"n\d{8}(\d{8})\.\w+")
_ILSVRC_NAME = re.compile(r"n\d{8}_(\d+)\.\w+")
# More images of the training classes, which some archives add for ordinary classification.
_NOT_FEW_SHOT_SPLITS = ("train_val", "train_test", "train_phase_val", "train_phase_test")
_IMAGES_PER_CLASS = 600


def ravi_csv(root: Path, wnids: Collection[str]) -> Source | None:
    lists, image_dirs = _lists_near(root), near(root, "images")
    if not lists or not image_dirs or not (present := {path.name for path in images_in(image_dirs[0])}):
        return None
    files, absent = defaultdict(list), []
    for name, wnid in _listed(lists, wnids).items():
        if name in present:
            files[wnid].append(image_dirs[0] / name)
        else:
            absent.append(name)
    return files_source("ravi_csv", files, absent)


def folders(root: Path, wnids: Collection[str]) -> Source | None:
    found = class_folders(root, wnids, skip=_NOT_FEW_SHOT_SPLITS)
    return files_source("class_folders", images_by_class(found)) if found else None


def ilsvrc(
    root: Path,
    splits: Mapping[str, Sequence[str]],
    download_dir: Path,
    fetch_lists: Callable[[], list[Path]],
    insisted: bool,
) -> Source | None:
    """The number in one of Ravi's names is a position, from 1, among the class's files in numeric order."""
    split_of = {wnid: split for split, wnids in splits.items() for wnid in wnids}
    numbered = {folder: files for folder in class_folders(root, split_of) if (files := _in_numeric_order(folder))}
    if not numbered:
        return None
    tree = Counter(folder.parent for folder in numbered).most_common(1)[0][0]
    by_class = {folder.name: files for folder, files in numbered.items() if folder.parent == tree}
    lists = _lists_near(root) or _lists_near(download_dir)
    # Class folders may keep ILSVRC's file names too, but they are already sorted into splits, or cut to size.
    sizes = set(map(len, by_class.values()))
    is_cut = sizes == {_IMAGES_PER_CLASS} if lists else max(sizes) <= _IMAGES_PER_CLASS
    if not insisted and (is_cut or len({split_of[wnid] for wnid in by_class}) == 1):
        return None

    chosen, absent = defaultdict(list), []
    for name, wnid in _listed(lists or fetch_lists(), split_of).items():
        if not (match := _RAVI_NAME.fullmatch(name)):
            raise UsageError(f"The CSVs beside {tree} are not Ravi's: '{name}' is not like n0153282900000005.jpg.")
        position = int(match[1])
        if 1 <= position <= len(by_class.get(wnid, ())):
            chosen[wnid].append(by_class[wnid][position - 1])
        else:
            absent.append(name)
    return files_source("ilsvrc", chosen, absent)


def _in_numeric_order(folder: Path) -> list[Path]:
    matches = {path: _ILSVRC_NAME.fullmatch(path.name) for path in images_in(folder)}
    return [path for _, path in sorted((int(match[1]), path) for path, match in matches.items() if match)]


def _lists_near(root: Path) -> list[Path]:
    return near(root, "train.csv", "val.csv", "test.csv")


def _listed(lists: Sequence[Path], wnids: Collection[str]) -> dict[str, str]:
    """File name -> class, for Ravi's classes."""
    listed: dict[str, str] = {}
    for path in lists:
        for line, (name, wnid) in read_columns(path, ("filename", "label")):
            if not name or not IMAGENET_CLASS.fullmatch(wnid):
                raise UsageError(f"{path}, line {line}: expected a file name and a class such as n01532829.")
            if listed.setdefault(name, wnid) != wnid:
                raise UsageError(f"{path}, line {line}: {name} is listed under both {listed[name]} and {wnid}.")
    return {name: wnid for name, wnid in listed.items() if wnid in wnids}
