"""Writes that a kill or a full disk cannot leave half done."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fewshot.errors import RunError


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        path.parent.mkdir(exist_ok=True)
        yield
    except OSError as error:
        raise RunError(
            f"Cannot write {path}: {error.strerror}. What was saved before is kept, "
            "and the same command goes on from there."
        ) from error


def write_atomically(path: Path, content: bytes) -> None:
    # One fixed name is enough, as the run folder is locked; what a kill leaves behind is then overwritten.
    partial = path.with_name(f".{path.name}.partial")
    with writing(path):
        try:
            with partial.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
