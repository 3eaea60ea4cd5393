"""How much work goes through a method at once.

On a CPU, batching pays only while the activations stay in cache; on a GPU it pays until memory runs out. The
sizes depend on the work and the kind of device alone, never on free memory, so a rerun computes the same sums.
"""

import math
from collections.abc import Sequence

import torch

# Input values in a chunk.
_INPUT_BUDGET = {"cpu": 2**19, "cuda": 2**23}
# A compiled step costs little to start, so on a CPU its chunks can be small enough to stay in cache.
_COMPILED_INPUT_BUDGET = {"cpu": 2**16, "cuda": 2**23}
_FEATURE_BUDGET = {"cpu": 2**22, "cuda": 2**26}
_EMBEDDING_BUDGET = {"cpu": 2**16, "cuda": 2**22}
_SENTENCES_TO_EMBED = {"cpu": 256, "cuda": 1024}
# Each task of a gradient method holds its own copy of the weights.
_MOST_TASKS = {"cpu": 32, "cuda": 64}


def tasks_of_inputs(examples: int, example_shape: Sequence[int], device: torch.device, compiled: bool = False) -> int:
    if not example_shape:  # rows of tokens cannot be mapped over
        return 1
    budget = _COMPILED_INPUT_BUDGET if compiled else _INPUT_BUDGET
    fitting = budget[device.type] // (examples * math.prod(example_shape))
    # A power of two divides the usual numbers of tasks, so a compiled step needs one program.
    return min(2 ** int(math.log2(max(1, fitting))), _MOST_TASKS[device.type])


def tasks_of_features(examples: int, values_per_example: int, device: torch.device) -> int:
    # Methods compare examples in pairs, which takes more room than the features once the task is large.
    return max(1, _FEATURE_BUDGET[device.type] // (examples * max(values_per_example, examples // 4)))


def examples_to_embed(example_shape: Sequence[int], device: torch.device) -> int:
    if not example_shape:
        return _SENTENCES_TO_EMBED[device.type]
    return max(4, _EMBEDDING_BUDGET[device.type] // math.prod(example_shape))


def chunked(indices: range, size: int) -> list[range]:
    return [indices[start : start + size] for start in range(0, len(indices), size)]
