"""Downloads that appear whole and checked, or not at all."""

import hashlib
import socket
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path

from filelock import FileLock
from torch.hub import download_url_to_file

from fewshot.errors import UsageError
from fewshot.logs import log

_TIMEOUT_SECONDS = 60


@dataclass(frozen=True)
class Download:
    folder_url: str
    name: str
    md5: str | None = None
    read: Callable[[Path], object] | None = None  # where no checksum is known: raises UsageError on a wrong file


def download_all(files: Sequence[Download], folder: Path, mirror: str | None) -> None:
    """The files wait in a hidden folder until all have come, so a broken-off download is no partial copy."""
    waiting = folder / ".downloading"
    try:
        waiting.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(f"Cannot download into {folder}: {error.strerror}.") from error
    with FileLock(waiting / "lock"):
        needed = [file for file in files if not (folder / file.name).exists()]
        for file in needed:
            if not (waiting / file.name).exists():
                _download(file, f"{(mirror or file.folder_url).rstrip('/')}/{file.name}", waiting / file.name)
        for file in needed:
            (waiting / file.name).replace(folder / file.name)


def _download(file: Download, url: str, target: Path) -> None:
    log.info("Downloading %s", url)
    unchecked = target.with_name(f"{target.name}.unchecked")
    previous_timeout = socket.getdefaulttimeout()
    socket.setdefaulttimeout(_TIMEOUT_SECONDS)
    try:
        download_url_to_file(url, str(unchecked), progress=sys.stderr.isatty())
        _check(file, unchecked)
        unchecked.replace(target)
    except (OSError, ValueError, HTTPException) as error:
        raise UsageError(f"Downloading {url} failed: {error}.") from error
    finally:
        socket.setdefaulttimeout(previous_timeout)
        unchecked.unlink(missing_ok=True)


def _check(file: Download, path: Path) -> None:
    wrong = "what came is not that file (an error page, or a transfer cut short)"
    if file.md5:
        with path.open("rb") as stream:
            md5 = hashlib.file_digest(stream, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()
        if md5 != file.md5:
            raise ValueError(f"{wrong}; its md5 checksum is {md5}, not {file.md5}")
    if file.read:
        try:
            file.read(path)
        except UsageError as error:
            raise ValueError(wrong) from error
