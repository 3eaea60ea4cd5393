"""An image with its boxes, in pixels of the upright image, whatever frame its annotations were made in."""

import hashlib
import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from fewshot.data.cache import stamp
from fewshot.data.decode import stored_frame
from fewshot.data.own_files import class_name
from fewshot.errors import UsageError
from fewshot.hashing import DIGITS

Edges = tuple[float, float, float, float]  # left, top, right and bottom
# For each EXIF orientation, the steps from the stored image to the upright one: swap the axes, mirror x, mirror y.
_TO_UPRIGHT = {2: (0, 1, 0), 3: (0, 1, 1), 4: (0, 0, 1), 5: (1, 0, 0), 6: (1, 1, 0), 7: (1, 1, 1), 8: (1, 0, 1)}
_SAME_SHAPE = 0.02


class Box(NamedTuple):
    label: str
    edges: Edges
    # A crowd or a difficult object is never an example or background, and finding it is neither right nor wrong.
    kind: Literal["object", "crowd", "difficult"] = "object"


class Annotation(NamedTuple):
    """Of one image, as a file has it."""

    image: Path
    boxes: list[Box]
    origin: str
    frame: tuple[float, float] | None = None  # the width and height that the boxes are in, if the file says
    are_shares: bool = False  # of the upright image's sides, in place of pixels


@dataclass(frozen=True)
class Scene:
    path: Path
    digest: str
    size: tuple[int, int]  # width and height, upright
    boxes: tuple[Box, ...] = ()

    @staticmethod
    def of_image(path: Path) -> "Scene":
        return Scene.of(Annotation(path, [], str(path)))

    @staticmethod
    def of(annotation: Annotation) -> "Scene":
        path, frame = annotation.image, annotation.frame
        stamp(path)
        stored, orientation = stored_frame(path)
        steps = _TO_UPRIGHT.get(orientation, (0, 0, 0))
        size = (stored[1], stored[0]) if steps[0] else stored
        if annotation.are_shares or not frame or _has_shape(frame, size):
            frame, steps = (1, 1) if annotation.are_shares else frame or size, (0, 0, 0)
        elif not _has_shape(frame, stored):
            raise UsageError(
                f"{annotation.origin} has boxes for an image of {frame[0]:g} x {frame[1]:g} pixels, and {path} has "
                f"{size[0]} x {size[1]}. Export the images and the boxes together."
            )
        boxes = {_upright(box, frame, steps, size, annotation.origin) for box in annotation.boxes}
        with path.open("rb") as file:
            return Scene(path, hashlib.file_digest(file, "sha256").hexdigest()[:DIGITS], size, tuple(sorted(boxes)))

    @property
    def labels(self) -> set[str]:
        return {box.label for box in self.boxes}

    def joined(self, copy: "Scene") -> "Scene":
        """An image that was annotated twice keeps, of each class, the fuller list of boxes."""
        boxes = []
        for label in sorted(self.labels | copy.labels):
            lists = ([box for box in each.boxes if box.label == label] for each in (self, copy))
            boxes += max(lists, key=lambda own: (len(own), own))
        return replace(self, boxes=tuple(boxes))

    def objects(self, labels: Iterable[str]) -> list[Box]:
        return [box for label in labels for box in self.boxes if box.label == label and box.kind == "object"]


def _has_shape(frame: tuple[float, float], size: tuple[int, int]) -> bool:
    """Boxes that were drawn on a larger or smaller copy still hold."""
    return math.isclose(frame[0] / frame[1], size[0] / size[1], rel_tol=_SAME_SHAPE)


def _upright(box: Box, frame: tuple[float, float], steps: tuple[int, ...], size: tuple[int, int], origin: str) -> Box:
    """Cut at the image's edges, and rounded so that every layout gives the same numbers."""
    corners = np.array(box.edges, float).reshape(2, 2) / frame
    corners = corners[:, ::-1] if steps[0] else corners
    corners = np.sort(np.where(steps[1:], 1 - corners, corners), 0).clip(0, 1) * size
    left, top, right, bottom = np.round(corners.ravel() + 0.004, 1).tolist()  # 0.004 keeps halves from tipping
    if not (label := class_name(box.label).strip()):
        raise UsageError(f"{origin} has a box without a class. Name or remove it.")
    if not (right > left and bottom > top):
        shown = ", ".join(f"{edge:g}" for edge in box.edges)
        raise UsageError(f"{origin} has a box of '{label}' with no area inside the image: {shown}. Mend or remove it.")
    return Box(label, (left, top, right, bottom), box.kind)
