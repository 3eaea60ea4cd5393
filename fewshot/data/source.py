"""A copy of a data set as it lies on disk, before decoding."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from PIL import Image

Box = tuple[float, float, float, float]  # left, top, right and bottom, in pixels


@dataclass(frozen=True)
class Picture:
    class_name: str
    content: Path | bytes | Image.Image | np.ndarray  # an array holds uint8 pixels, as [height, width(, 3)]
    origin: str  # where to look when it is broken
    box: Box | None = None  # the part to keep


@dataclass(frozen=True)
class Source:
    layout: str  # recorded in every result
    files: Sequence[Path]  # when one of these changes, the pictures are decoded again
    pictures: Callable[[], Iterable[Picture]]
    version: str = ""  # stands for whatever else the pictures depend on, such as a generator's seed
    absent: Sequence[str] = ()  # files that the copy lists and does not hold
    count: int | None = None  # of the pictures, for the progress bar
    homes: Mapping[str, str] = field(default_factory=dict)  # see `Data`
    class_order: Sequence[str] = ()


def files_source(layout: str, files_by_class: Mapping[str, Sequence[Path]], absent: Sequence[str] = ()) -> Source:
    labelled = [(name, path) for name, paths in files_by_class.items() for path in paths]
    return Source(
        layout,
        files=[path for _, path in labelled],
        pictures=lambda: (Picture(name, path, str(path)) for name, path in labelled),
        version=" ".join(f"{name}:{len(paths)}" for name, paths in files_by_class.items()),
        absent=absent,
        count=len(labelled),
    )
