"""A file that a user may have edited is replaced only if we wrote it, and it is unchanged since.

Each folder keeps a hidden list of the name and checksum of what was written there. The list is only appended to, and
before the file appears, so neither a kill nor two commands at once can make one of our files look foreign.
"""

import hashlib
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from fewshot.errors import UsageError
from fewshot.logs import log
from fewshot.runs.atomic import replacing

WRITTEN = ".fewshot-written"


def require_replaceable(path: Path, overwrite: bool, key: str = "out") -> None:
    """Refuse, before any work, what `publishing` should not replace."""
    require_unedited(path, overwrite, key)
    if path.exists() and not overwrite and not _is_dispensable(path.resolve()):
        raise UsageError(
            f"{path} exists, and is not known as fewshot's. Choose another {key}, or replace it with overwrite=true."
        )


def require_unedited(path: Path, overwrite: bool, key: str) -> None:
    """For a file of a run's folder, which may have been copied without its list. `publishing` then keeps a backup."""
    if not path.exists():
        return
    if not path.is_file():
        raise UsageError(f"{path} is a folder or a device, where a file is to be written. Choose another {key}.")
    if not overwrite and _checksums_of(path := path.resolve()) and not _is_dispensable(path):
        raise UsageError(
            f"{path} was changed since fewshot wrote it. Choose another {key}, or replace it with overwrite=true."
        )


@contextmanager
def publishing(path: Path, overwrite: bool) -> Iterator[Path]:
    """As `replacing`. What it cannot vouch for, such as a file that was edited during the work, stays as a backup."""
    path = path.resolve()  # a link stays one
    with replacing(path) as partial:
        yield partial
        checksum = _checksum(partial)
        if not overwrite and path.exists() and not _is_dispensable(path) and _checksum(path) != checksum:
            _back_up(path)
        # Where the list is another user's, the next command will merely be more careful.
        with suppress(OSError), (path.parent / WRITTEN).open("a", encoding="ascii") as written:
            written.write(f"{checksum} {json.dumps(path.name)}\n")


def _is_dispensable(path: Path) -> bool:
    return not path.stat().st_size or _checksum(path) in _checksums_of(path)


def _checksums_of(path: Path) -> set[str]:
    try:
        lines = (path.parent / WRITTEN).read_text("ascii", errors="replace").splitlines()
    except OSError:
        return set()
    return {checksum for checksum, _, name in (line.partition(" ") for line in lines) if name == json.dumps(path.name)}


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _back_up(path: Path) -> None:
    names = (path.with_name(f"{path.name}.old{number}") for number in count(1))
    backup = next(name for name in names if not os.path.lexists(name))
    with replacing(backup) as partial:
        shutil.copy2(path, partial)
    log.warning("%s may have been edited, and is kept as %s.", path, backup.name)
