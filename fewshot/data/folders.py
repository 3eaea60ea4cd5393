"""Finding data files and class folders under a root."""

import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath

from fewshot.data.decode import IMAGE_SUFFIXES
from fewshot.errors import UsageError

_LITTER = {"__macosx", "thumbs.db", "desktop.ini", "@eadir"}
_CLASS_FOLDER_DEPTH = 5  # as deep as ILSVRC/Data/CLS-LOC/train/<class>


def is_visible(relative: PurePath) -> bool:
    """False for what file managers, archivers and notebooks leave beside the data."""
    return not any(part.startswith(".") or part.lower() in _LITTER for part in relative.parts)


def is_image(relative: PurePath) -> bool:
    return relative.suffix.lower() in IMAGE_SUFFIXES and is_visible(relative)


def _is_an_images_name(name: str) -> bool:
    """As `is_image`, without making a path: a benchmark's files are listed at every start."""
    return name[name.rfind(".") :].lower() in IMAGE_SUFFIXES and not name.startswith(".")


def near(root: Path, *patterns: str) -> list[Path]:
    """What matches in `root` or, failing that, a level down, where unpacking an archive tends to put it."""
    for prefix in ("", "*/"):
        matches = {path for pattern in patterns for path in root.glob(prefix + pattern)}
        if visible := sorted(path for path in matches if is_visible(path.relative_to(root))):
            return visible
    return []


def images_in(folder: Path) -> list[Path]:
    with reading(folder):
        return [folder / name for name in sorted(os.listdir(folder)) if _is_an_images_name(name)]  # noqa: PTH208


def class_folders(root: Path, names: Collection[str], skip: Collection[str] = ()) -> list[Path]:
    """The folders under `root` that bear one of the class names."""
    found = []
    for parent, children, _ in os.walk(root, followlinks=True):
        found += [Path(parent, child) for child in children if child in names]
        deeper = len(Path(parent).relative_to(root).parts) + 1 < _CLASS_FOLDER_DEPTH
        # The siblings of a class folder are classes too: 900 of them in an ILSVRC tree.
        deeper = deeper and not any(child in names for child in children)
        children[:] = [child for child in children if deeper and child not in skip and is_visible(PurePath(child))]
    return sorted(found)


def images_by_class(folders: Iterable[Path]) -> dict[str, list[Path]]:
    """A class may have several folders, as in a copy of CIFAR-100 that keeps its train and test parts."""
    files: dict[str, list[Path]] = {}
    for folder in folders:
        files.setdefault(folder.name, []).extend(images_in(folder))
    return files


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Whatever a library raises on a damaged or foreign file becomes a message that names the file."""
    try:
        yield
    except (UsageError, MemoryError):
        raise
    except Exception as error:
        cause = f"it has no entry {error}" if isinstance(error, KeyError) else str(error) or type(error).__name__
        raise UsageError(f"Cannot read {path}: {cause}. Replace it with a whole copy.") from error
