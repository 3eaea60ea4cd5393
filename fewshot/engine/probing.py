"""A model's outputs for a few fixed inputs, as a few numbers. See `Behaviour`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor

from fewshot.backbones.copying import copy_of
from fewshot.data.episode import Episode
from fewshot.engine.arithmetic import arithmetic
from fewshot.engine.batches import Batches
from fewshot.methods.base import Method

_NUMBERS = 8
_MOST_STEPS = 2  # of an inner loop at test


def sketch(outputs: Tensor) -> list[float]:
    """Fixed random projections, under which distances stay about what they were."""
    values = outputs.detach().cpu().double().nan_to_num(1, 1, 1).flatten().numpy()
    return (np.random.RandomState(0).standard_normal((_NUMBERS, len(values))) @ values).tolist()


def probed(method: Method, episode: Episode, batches: Batches | None) -> dict[str, list[float]]:
    """Its answers to the episode, and its loss on one task of training. The method stays as it is."""
    outputs, device = {}, episode.query.device

    def record(name: str, compute: Callable[[], Tensor]) -> None:
        with torch.random.fork_rng([device] if device.type == "cuda" else []), arithmetic():
            torch.manual_seed(0)
            before, values = _random_state(device), compute()
            is_random = not _random_state(device).equal(before)
        outputs[f"{name} on {device.type}" if is_random else name] = sketch(values)

    with briefly_in_fp32(method, _MOST_STEPS), torch.no_grad():
        record("answers", lambda: method.eval()(episode).float().clamp_min(-1e6))
        if batches:
            twin = copy_of(method).train()
            record("loss", lambda: batches.loss_of_one_task(twin))
    return outputs


def _random_state(device: torch.device) -> Tensor:
    state = torch.get_device_module(device.type).get_rng_state() if device.type != "cpu" else None
    return torch.get_rng_state() if state is None else torch.cat([torch.get_rng_state(), state])


@contextmanager
def briefly_in_fp32(method: Method, most_steps: float) -> Iterator[None]:
    precision, method.backbone.precision = method.backbone.precision, "fp32"
    try:
        with method.taking_steps(method.test_steps and int(min(method.test_steps, most_steps))):
            yield
    finally:
        method.backbone.precision = precision
