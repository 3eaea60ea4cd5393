"""A user's own images, recordings or texts: all below a folder, or a folder a class."""

import unicodedata
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice
from os import PathLike
from pathlib import Path, PurePath
from typing import NamedTuple

from fewshot.config.options import MOST_FOLDER_LEVELS, user_path
from fewshot.config.overrides import key_of, swept_paths, value_of
from fewshot.data.decode import IMAGE_SUFFIXES
from fewshot.data.folders import is_visible
from fewshot.errors import UsageError, first_few
from fewshot.logs import log

SPLIT_NAMES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}


class Kind(NamedTuple):
    noun: str
    suffixes: Collection[str]

    def has(self, path: Path) -> bool:
        return path.suffix.lower() in self.suffixes


IMAGES, TEXTS = Kind("image", IMAGE_SUFFIXES), Kind("text", (".txt",))
_SOUND_SUFFIXES = "wav flac mp3 ogg oga opus m4a aac aif aiff caf amr 3gp webm weba"
SOUNDS = Kind("recording", [f".{suffix}" for suffix in _SOUND_SUFFIXES.split()])
_FILES_LOOKED_AT = 1000


def class_name(text: str) -> str:
    """macOS may store an accent apart from its letter, and pasted text brings no-break spaces. Neither shows."""
    return unicodedata.normalize("NFC", text).replace("\N{NO-BREAK SPACE}", " ")


def entries(folder: Path) -> list[Path]:
    try:
        paths = sorted(folder.iterdir(), key=lambda path: path.name)
    except OSError as error:
        raise UsageError(f"Cannot read the folder {folder}: {error.strerror}.") from error
    return [path for path in paths if is_visible(PurePath(path.name))]


def all_files_below(folder: Path) -> list[Path]:
    return list(_files_below(folder, ()))


def files_below(folder: Path, kind: Kind = IMAGES) -> list[Path]:
    return _of_kind(all_files_below(folder), kind)


def files_named(given: object, kind: Kind, no_path: str) -> list[Path]:
    """A path or several. A folder stands for every file of the kind below it. `no_path` takes a type's name."""
    files = []
    for each in given if isinstance(given, Iterable) and not isinstance(given, str) else [given]:
        if not isinstance(each, str | PathLike):
            raise UsageError(no_path.format(type(each).__name__))
        if not (own := files_below(path, kind) if (path := user_path(each)).is_dir() else [path]):
            raise UsageError(f"There is no {kind.noun} in {path}.")
        files += own
    return files


def kind_below(folder: Path) -> Kind:
    """Labelling tools leave a text file beside each image or recording."""
    files = list(islice(_files_below(folder, ()), _FILES_LOOKED_AT))
    images, sounds, texts = (sum(map(kind.has, files)) for kind in (IMAGES, SOUNDS, TEXTS))
    return TEXTS if texts > 3 * (images + sounds) else SOUNDS if sounds > images else IMAGES


def with_folders_by_content(overrides: Sequence[str]) -> list[str]:
    """dataset=folder on sound files is dataset=recordings, which has other keys and recipes."""

    def holds_sound(group: str) -> bool:
        roots = swept_paths(f"{group}.root", overrides) or [value_of(f"{group}.root", overrides) or ""]
        return all(root and user_path(root).is_dir() and kind_below(user_path(root)) is SOUNDS for root in roots)

    return [
        word.replace("=folder", "=recordings")
        if word in ("dataset=folder", "source=folder") and holds_sound(key_of(word))
        else word
        for word in overrides
    ]


def support_files(folder: Path, kind: Kind) -> list[tuple[str, Path]]:
    """Each with its class. The classes are mixed, as they are in training: a few methods depend on the order."""
    if not folder.is_dir():
        raise UsageError(
            f"The support must be a folder with a folder of {kind.noun}s for each class, and {folder} is none."
        )
    if splits := list(split_folders(folder)):
        raise UsageError(f"{folder} holds splits, not classes. Name one of them as the support, such as {splits[0]}.")
    files = sorted((path.name, name, path) for name, own in files_by_folder(folder, kind=kind).items() for path in own)
    return [(name, path) for _, name, path in files]


def split_folders(root: Path) -> dict[Path, str | None]:
    """train/, val/ and test/, each with its split; none where `root` holds the classes themselves."""
    folders = [path for path in entries(root) if path.is_dir()]
    # "train" may be a class beside "bus", and then holds images and no folders.
    splits = [path for path in folders if path.name.lower() in SPLIT_NAMES and any(map(Path.is_dir, entries(path)))]
    others = [path.name for path in folders if path not in splits and entries(path)]
    if splits and others:
        raise UsageError(
            f"{root} holds {splits[0].name}/, which looks like a split, beside folders that do not: "
            f"{first_few(others)}. Keep splits and class folders apart."
        )
    return {path: SPLIT_NAMES[path.name.lower()] for path in splits}


def files_by_folder(root: Path, depth: int = 1, kind: Kind = IMAGES) -> dict[str, list[Path]]:
    """The folders `depth` levels below `root` are the classes, each with every file of the kind below it."""
    folders = [root]
    for _ in range(min(depth, MOST_FOLDER_LEVELS)):
        inside = [path for folder in folders for path in entries(folder)]
        if broken := [str(path) for path in inside if not path.exists()]:
            raise UsageError(f"These links lead nowhere: {first_few(broken)}. Mend or remove them.")
        folders = [path for path in inside if path.is_dir()]
        if loose := [str(path) for path in inside if kind.has(path) and not path.is_dir()]:
            problem = f"These {kind.noun}s are in no class's folder: {first_few(loose, 3)}."
            if not folders:
                raise UsageError(f"{problem} {root} must hold a folder for each class, such as cat/ and dog/.")
            log.info("%s They are passed over.", problem)
    class_of = {
        path: class_name(folder.relative_to(root).as_posix())
        for folder in folders
        for path in _files_below(folder, (root.resolve(),))
    }
    classes: dict[str, list[Path]] = {}
    for path in _of_kind(list(class_of), kind):
        classes.setdefault(class_of[path], []).append(path)
    if empty := [str(path) for path in folders if class_name(path.relative_to(root).as_posix()) not in classes]:
        log.info("These folders hold no %s, and are no classes: %s", kind.noun, first_few(empty))
    return classes


def _files_below(folder: Path, above: tuple[Path, ...]) -> Iterator[Path]:
    if (real := folder.resolve()) in above:  # a link back up
        return
    if len(above) > MOST_FOLDER_LEVELS:
        raise UsageError(
            f"{above[0]} holds folders more than {MOST_FOLDER_LEVELS} levels deep. Flatten or remove them."
        )
    for path in entries(folder):
        yield from _files_below(path, (*above, real)) if path.is_dir() else [path]


def _of_kind(files: list[Path], kind: Kind) -> list[Path]:
    if others := sorted(str(path) for path in files if not kind.has(path)):
        log.info("Passing over files that are not %ss by their names: %s", kind.noun, first_few(others, 3))
    return list(filter(kind.has, files))
