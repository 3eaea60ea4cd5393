"""The published sessions of class-incremental learning: a folder of data/index_list in icoz69/CEC-CVPR2021."""

from collections.abc import Sequence
from itertools import count, takewhile
from pathlib import Path, PurePosixPath

import numpy as np

from fewshot.data.lines import numbered_lines
from fewshot.errors import UsageError, first_few


def listed_sessions(folder: Path, names: Sequence[str]) -> tuple[list[np.ndarray], np.ndarray]:
    """Whether each of the examples with these file names is in each session, and whether it is tested."""
    files = list(takewhile(Path.is_file, (folder / f"session_{number}.txt" for number in count(1))))
    if len(files) < 2:
        raise UsageError(f"eval.sessions={folder} must hold session_1.txt, session_2.txt and so on.")
    sessions = [_among(names, file) for file in files]
    if (folder / "test.csv").is_file():
        is_test = _among(names, folder / "test.csv", header=1)
    elif not (is_test := np.char.endswith(names, " of 'test'")).any():  # as CIFAR-100's archive has them
        raise UsageError(f"{folder} has no test.csv to list the test images.")
    if (twice := np.sum([*sessions, is_test], 0) > 1).any():
        raise UsageError(f"{folder} lists these images twice: {first_few(np.array(names)[twice].tolist())}.")
    return sessions, is_test


def _among(names: Sequence[str], file: Path, header: int = 0) -> np.ndarray:
    """A line begins with a file's path, or is an image's number in CIFAR-100's training part."""
    entries = [line.partition(",")[0].strip() for _, line in numbered_lines(file) if line.strip()][header:]
    listed = {f"{entry} of 'train'" if entry.isdecimal() else PurePosixPath(entry).name for entry in entries}
    if absent := sorted(listed - set(names)):
        raise UsageError(
            f"{file} lists images that this copy of the data lacks: {first_few(absent, 3)}. "
            "It takes Mini-ImageNet under Ravi's file names, or CIFAR-100's own archive."
        )
    return np.array([name in listed for name in names])
