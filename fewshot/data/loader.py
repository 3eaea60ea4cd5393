"""Example numbers -> tensors on the device. An episode is one index gather."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from fewshot.config.schema import AugmentSettings
from fewshot.data.augment import NUMBERS_PER_IMAGE, augment
from fewshot.data.batching import Batching, FixedShape
from fewshot.data.dataset import ImageData
from fewshot.data.episode import Episode
from fewshot.data.inputs import InputMaker, from_pixels
from fewshot.data.randomness import Indices, uniform
from fewshot.data.sampling import Draw
from fewshot.data.split import Split

_SHARE_OF_GPU_MEMORY = 0.25
_UPLOAD_ROWS = 1024


@dataclass(frozen=True)
class PlacedDraw:
    """A draw on the device: all that the host contributes to its tasks. The rest is the device's own work."""

    split: Split
    way: int
    among: range | None
    tensors: dict[str, Tensor]  # each is [tasks, ...]

    def map(self, change: Callable[[Tensor], Tensor]) -> "PlacedDraw":
        return replace(self, tensors={name: change(tensor) for name, tensor in self.tensors.items()})

    def tasks(self, part: range) -> "PlacedDraw":
        return self.map(lambda tensor: tensor[part.start : part.stop])

    def with_examples(self, examples: Tensor) -> tuple[Episode, Tensor]:
        labels, vectors = self.tensors["support_labels"], self.tensors.get("class_vectors")
        answers = self.tensors["query_labels"]
        support, query, rest = examples.tensor_split([labels.shape[1], labels.shape[1] + answers.shape[1]], dim=1)
        unlabelled, classes = rest if rest.shape[1] else None, self.tensors["classes"]
        return Episode(support, labels, query, self.way, vectors, unlabelled, self.among, classes), answers


class Loader(ABC):
    device: torch.device
    batching: Batching

    @abstractmethod
    def inputs(self, split: Split, examples: Indices) -> Tensor:
        """[examples, ...], as the backbone reads them."""

    def episode(self, split: Split, draw: Draw, augmentation: AugmentSettings | None = None) -> tuple[Episode, Tensor]:
        """The drawn tasks, and their query labels."""
        return self.build(self.place(split, draw, augmentation), augmentation)

    def place(self, split: Split, draw: Draw, augmentation: AugmentSettings | None = None) -> PlacedDraw:
        """The host's half of `episode`."""
        return self._placed(split, draw, inputs=self.inputs(split, draw.examples.ravel()))

    def build(
        self, placed: PlacedDraw, augmentation: AugmentSettings | None = None, size: int | None = None
    ) -> tuple[Episode, Tensor]:
        """The device's half of `episode`. Augmented images come out at `size`, if one is given."""
        return placed.with_examples(placed.tensors["inputs"])

    def can_shrink_to(self, size: int) -> bool:
        return False

    def share_of_pixels(self, size: int) -> float:
        return 1

    def assembled(self, split: Split, draw: Draw, examples: Tensor) -> tuple[Episode, Tensor]:
        return self._placed(split, draw).with_examples(examples)

    def _placed(self, split: Split, draw: Draw, **of_examples: Tensor) -> PlacedDraw:
        tensors = {name: tensor.unflatten(0, draw.examples.shape) for name, tensor in of_examples.items()}
        targets = draw.labels if split.targets is None else split.targets[split.rows[draw.labelled]]
        # Copies, so that the episode holds no view of the query labels.
        for name, labels in zip(("support", "query"), np.hsplit(targets, [draw.supports]), strict=True):
            tensors[f"{name}_labels"] = self.tensor(labels.copy())
        tensors["classes"] = self.tensor(draw.classes.astype(np.int64))
        if split.class_vectors is not None:
            tensors["class_vectors"] = self.tensor(split.class_vectors[draw.classes])
        return PlacedDraw(split, draw.way, draw.among, tensors)

    def tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.device, non_blocking=self.device.type == "cuda")


class ImageLoader(Loader):
    def __init__(self, data: ImageData, device: torch.device) -> None:
        self.device, self.batching = device, FixedShape(data.preprocessing.shape, device)
        # On a CPU the mapped file is read in place, so all jobs of a machine share one copy.
        self._pixels: np.ndarray | Tensor = self._uploaded(data.pixels) if _fits(data.pixels, device) else data.pixels
        self._as_inputs = InputMaker(data.preprocessing, device)
        self._source_splits = list(data.source.splits.values()) if data.source else []
        self._of_source = ImageLoader(data.source, device) if data.source else self
        self._preprocessing = data.preprocessing
        size = data.preprocessing.held_format.size
        places = torch.arange(size**2, device=device).view(size, size)
        self._turned_places = torch.stack([places.rot90(turns).flatten() for turns in range(4)])

    def inputs(self, split: Split, examples: Indices) -> Tensor:
        if split in self._source_splits:
            return self._of_source.inputs(split, examples)
        return self._as_inputs(self._images(self._located(split, examples)))

    def place(self, split: Split, draw: Draw, augmentation: AugmentSettings | None = None) -> PlacedDraw:
        if split in self._source_splits:
            return self._of_source.place(split, draw, augmentation)
        located = self._located(split, draw.examples.ravel())
        if augmentation:
            numbers = 2 * uniform(draw.keys.ravel(), NUMBERS_PER_IMAGE) - 1
            located["numbers"] = self.tensor(numbers.astype(np.float32))
        return self._placed(split, draw, **located)

    def build(
        self, placed: PlacedDraw, augmentation: AugmentSettings | None = None, size: int | None = None
    ) -> tuple[Episode, Tensor]:
        if placed.split in self._source_splits:
            return self._of_source.build(placed, augmentation, size)
        flat = placed.map(lambda tensor: tensor.flatten(0, 1)).tensors
        images = self._images(flat)
        if augmentation:
            images = augment(images, flat["numbers"], augmentation, size)
        return placed.with_examples(self._as_inputs(images).unflatten(0, (len(placed.tensors["query_labels"]), -1)))

    def can_shrink_to(self, size: int) -> bool:
        return size < self._preprocessing.size and not self._preprocessing.held_size  # which would be enlarged again

    def share_of_pixels(self, size: int) -> float:
        return (size / self._preprocessing.size) ** 2

    def _located(self, split: Split, examples: Indices) -> dict[str, Tensor]:
        rows, held = split.rows[examples], self._pixels
        located = {"rows": self.tensor(rows)} if isinstance(held, Tensor) else {"pixels": self.tensor(held[rows])}
        if split.quarter_turns is not None:
            located["quarter_turns"] = self.tensor(split.quarter_turns[examples])
        return located

    def _images(self, located: dict[str, Tensor]) -> Tensor:
        pixels = self._pixels[located["rows"]] if isinstance(self._pixels, Tensor) else located["pixels"]
        if "quarter_turns" in located:
            places = self._turned_places[located["quarter_turns"]]
            pixels = pixels.flatten(1, 2).gather(1, places[..., None].expand(-1, -1, pixels.shape[3])).view_as(pixels)
        return from_pixels(pixels)

    def _uploaded(self, pixels: np.ndarray) -> Tensor:
        uploaded = torch.empty(pixels.shape, dtype=torch.uint8, device=self.device)
        for start in range(0, len(pixels), _UPLOAD_ROWS):
            uploaded[start : start + _UPLOAD_ROWS] = torch.tensor(pixels[start : start + _UPLOAD_ROWS])
        return uploaded


def _fits(pixels: np.ndarray, device: torch.device) -> bool:
    return device.type == "cuda" and pixels.nbytes < _SHARE_OF_GPU_MEMORY * torch.cuda.mem_get_info(device)[0]
