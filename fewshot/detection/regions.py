"""Each image's regions, found once and kept on disk for every job; and which of them are examples."""

import io
import math
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torchvision.ops import box_iou

from fewshot import ranks
from fewshot.data.decode import decode
from fewshot.data.inputs import InputMaker, from_pixels
from fewshot.data.source import Picture
from fewshot.detection.backbone import OwlViT
from fewshot.detection.scenes import Box, Scene
from fewshot.engine.features import checked_folder, with_checksum, without_checksum
from fewshot.engine.probing import sketch
from fewshot.engine.progress import Progress
from fewshot.engine.signals import stop_if_asked
from fewshot.errors import RunError
from fewshot.runs.atomic import write_atomically

_MOST_FOR_BACKGROUND = 0.3  # IoU with any object


class Regions(NamedTuple):
    boxes: Tensor  # [regions, 4] in pixels, on the CPU
    tokens: Tensor  # [regions, width], on the device

    def overlaps(self, boxes: Sequence[Box]) -> Tensor:
        """[regions, boxes]: the IoU or, for a crowd, the share of the region that lies within it."""
        edges = torch.tensor([box.edges for box in boxes]).view(-1, 4)
        sides = self.boxes[:, None, 2:].minimum(edges[:, 2:]) - self.boxes[:, None, :2].maximum(edges[:, :2])
        within = sides.clamp_min(0).prod(-1) / (self.boxes[:, 2:] - self.boxes[:, :2]).prod(-1, keepdim=True).clamp_min(
            1e-6
        )
        return within.where(
            torch.tensor([box.kind == "crowd" for box in boxes], dtype=torch.bool), box_iou(self.boxes, edges)
        )

    def showing(self, box: Box) -> int:
        return int(self.overlaps([box]).argmax())

    def background(self, scene: Scene) -> Tensor:
        """The numbers of those that show no object of any class."""
        return (self.overlaps(scene.boxes) < _MOST_FOR_BACKGROUND).all(1).nonzero()[:, 0]


class RegionFinder:
    """`family` is a folder of the cache that stands for the detector and the arithmetic. With None, nothing is kept."""

    def __init__(self, detector: OwlViT, device: torch.device, family: Path | None) -> None:
        self.detector, self.device, self._family = detector, device, family
        self._as_inputs = InputMaker(detector.preprocessing, device)

    def __call__(self, scene: Scene) -> Regions:
        path, content = self._folder and self._folder / f"{scene.digest}.npz", None
        with suppress(OSError):
            content = path and without_checksum(path.read_bytes())
        if not content:
            content = self._found(scene)
            with suppress(OSError, RunError):  # a read-only or full cache only costs time
                if path:
                    write_atomically(path, with_checksum(content))
        stored = np.load(io.BytesIO(content))
        boxes = torch.from_numpy(stored["boxes"]) * torch.tensor(scene.size * 2)
        return Regions(boxes, torch.from_numpy(stored["tokens"]).to(self.device).float())

    def prepare(self, scenes: Sequence[Scene]) -> None:
        """With progress, where they are not in the cache yet."""
        missing = [each for each in scenes if self._folder and not (self._folder / f"{each.digest}.npz").exists()]
        with Progress("regions", "image", len(missing)) as progress:
            for done, scene in enumerate(missing):
                if ranks.count() == 1:  # ranks must stop together
                    stop_if_asked()
                self(scene)
                progress.reach(done + 1)

    @cached_property
    @torch.no_grad()
    def _folder(self) -> Path | None:
        if not self._family:
            return None
        shape = self.detector.preprocessing.shape
        trial = torch.arange(math.prod(shape), device=self.device).square().remainder(251).view(1, *shape) / 125 - 1
        precision, self.detector.precision = self.detector.precision, "fp32"  # bf16 rounds otherwise on other threads
        try:
            return checked_folder(self._family, sketch(self.detector.regions(trial)[1]))
        finally:
            self.detector.precision = precision

    @torch.no_grad()
    def _found(self, scene: Scene) -> bytes:
        form = self.detector.preprocessing.held_format
        values = bytearray(decode(Picture("", scene.path, str(scene.path)), form).values)
        pixels = torch.frombuffer(values, dtype=torch.uint8).view(1, form.size, form.size, -1).to(self.device)
        [boxes], [tokens] = self.detector.regions(self._as_inputs(from_pixels(pixels)))
        np.savez(stream := io.BytesIO(), boxes=boxes.cpu().numpy(), tokens=tokens.half().cpu().numpy())
        return stream.getvalue()
