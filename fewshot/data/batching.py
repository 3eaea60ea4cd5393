"""How much work goes through a method at once, for each modality.

On a CPU, batching pays only while the activations stay in cache; on a GPU it pays until the card is busy. These sizes
depend on the work and the kind of device alone. `engine/room.py` lowers them where memory is short.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor

from fewshot.errors import UsageError

# Input values in a chunk.
_INPUT_BUDGET = {"cpu": 2**19, "gpu": 2**23}
# A compiled step costs little to start, so on a CPU its chunks can be small enough to stay in cache.
_COMPILED_INPUT_BUDGET = {"cpu": 2**17, "gpu": 2**23}
_FEATURE_BUDGET = {"cpu": 2**22, "gpu": 2**26}
_EMBEDDING_BUDGET = {"cpu": 2**19, "gpu": 2**22}
_SENTENCES_TO_EMBED = {"cpu": 256, "gpu": 1024}
# Each task of a gradient method holds its own copy of the weights.
_MOST_TASKS = {"cpu": 32, "gpu": 64}


def kind_of(device: torch.device) -> str:
    return "cpu" if device.type == "cpu" else "gpu"


class Batching(ABC):
    """How the examples of one modality, or their features, go through a network."""

    # Whether a method that fine-tunes the backbone may take minutes over one support set.
    is_slow_to_tune: ClassVar[bool] = False
    # Whether equally many examples always make a tensor of the same shape.
    has_one_shape: ClassVar[bool] = True

    @abstractmethod
    def tasks_per_chunk(self, examples: int, compiled: bool = False) -> int:
        """For tasks of this many examples each."""

    @abstractmethod
    def examples_to_embed(self) -> int: ...

    @abstractmethod
    def filled(self, examples: np.ndarray, size: int) -> np.ndarray:
        """The example numbers of a short batch, repeated up to `size` if that makes it round as a full one does."""

    @abstractmethod
    def require_compilable(self) -> None: ...


@dataclass(frozen=True)
class FixedShape(Batching):
    """Images and features."""

    example_shape: tuple[int, ...]
    device: torch.device

    def tasks_per_chunk(self, examples: int, compiled: bool = False) -> int:
        budget = _COMPILED_INPUT_BUDGET if compiled else _INPUT_BUDGET
        fitting = budget[kind_of(self.device)] // (examples * math.prod(self.example_shape))
        # A power of two divides the usual numbers of tasks, so a compiled step needs one program.
        return min(2 ** int(math.log2(max(1, fitting))), _MOST_TASKS[kind_of(self.device)])

    def examples_to_embed(self) -> int:
        return max(4, _EMBEDDING_BUDGET[kind_of(self.device)] // math.prod(self.example_shape))

    def filled(self, examples: np.ndarray, size: int) -> np.ndarray:
        return np.resize(examples, size)  # kernels, and so rounding, may change with the batch size

    def require_compilable(self) -> None:
        pass


@dataclass(frozen=True)
class VariableLength(Batching):
    """Rows of tokens."""

    device: torch.device

    is_slow_to_tune = True
    has_one_shape = False

    def tasks_per_chunk(self, examples: int, compiled: bool = False) -> int:
        return 1  # see `can_be_mapped`

    def examples_to_embed(self) -> int:
        return _SENTENCES_TO_EMBED[kind_of(self.device)]

    def filled(self, examples: np.ndarray, size: int) -> np.ndarray:
        return examples  # their rounding changes with their lengths anyway

    def require_compilable(self) -> None:
        raise UsageError("A step on text cannot be compiled, as sentences differ in length. Leave train.compile out.")


def can_be_mapped(per_task: Tensor) -> bool:
    """By `vmap`. Rows of tokens, [tasks, examples, 2, tokens], cannot: their lengths steer the work."""
    return per_task.ndim != 4 or per_task.is_floating_point()


def tasks_of_features(examples: int, values_per_example: int, device: torch.device) -> int:
    # Methods compare examples in pairs, which takes more room than the features once the task is large.
    return max(1, _FEATURE_BUDGET[kind_of(device)] // (examples * max(values_per_example, examples // 4)))


def chunked(indices: range, size: int) -> list[range]:
    return [indices[start : start + size] for start in range(0, len(indices), size)]
