"""One update of the weights: the step's batches, their gradients, and the optimiser."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import torch
from torch import Tensor

from fewshot import ranks
from fewshot.backbones.task_norm import BatchNorm
from fewshot.config.schema import Settings
from fewshot.data.randomness import key_for
from fewshot.engine.averaging import over_ranks
from fewshot.engine.batches import Batches, Chunk
from fewshot.engine.compiled import CompiledBackward, eager_backward
from fewshot.engine.optimization import build_optimizer, clip_gradients, rate_factor, set_rate
from fewshot.methods.base import Method


def seed_for(*purpose: object) -> int:
    return int(key_for(*purpose)[0])


def seed_torch(*purpose: object) -> None:
    # torch's own function notes the whole call stack for each kind of device that is not there.
    (torch.manual_seed if torch.accelerator.is_available() else torch.default_generator.manual_seed)(seed_for(*purpose))


def batch_norms(method: Method) -> list[BatchNorm]:
    return [module for module in method.modules() if isinstance(module, BatchNorm) and module.track_running_stats]


class Step:
    """Called with a step's number, it takes that step and returns the loss."""

    # Reading a loss makes the host wait for the device, so the trainer reads this many at a time.
    steps_between_readings = 10
    tensor_rate = False

    def __init__(self, method: Method, batches: Batches, settings: Settings) -> None:
        self.method, self.batches, self.settings = method, batches, settings
        self.trained = {name: parameter for name, parameter in method.named_parameters() if parameter.requires_grad}
        self.optimizer = build_optimizer(self.trained, settings.optimizer, self.tensor_rate)
        self.backward = CompiledBackward(settings.cache_dir) if settings.train.compile else eager_backward

    def __call__(self, number: int) -> Tensor:
        self.prepare(number)
        seed_torch("step", self.settings.seed, number, *([] if ranks.is_first() else [ranks.rank()]))
        set_rate(self.optimizer, self.rate_at(number))
        return self.update(partial(self.batches.of_step, number))

    def prepare(self, number: int) -> None:
        self.method.train().before_training_step(number / self.settings.train.steps)
        for norm in batch_norms(self.method) if self.has_frozen_norms(number) else ():
            norm.eval()

    def has_frozen_norms(self, number: int) -> bool:
        train = self.settings.train
        return train.frozen_norm_after is not None and number >= train.frozen_norm_after * train.steps

    def rate_at(self, number: int) -> float:
        train = self.settings.train
        return self.settings.optimizer.lr * rate_factor(self.settings.schedule, number, train.steps, train.epochs)

    def update(self, chunks: Callable[[], Iterable[Chunk]]) -> Tensor:
        loss = over_ranks(self.method, partial(self._own_part, chunks))
        clip_gradients(self.trained, self.settings.optimizer)
        self.optimizer.step()
        return loss

    def state_dict(self) -> dict[str, Any]:
        return self.optimizer.state_dict()

    def load_state_dict(self, stored: dict[str, Any]) -> None:
        # The groups stay this step's own: they say how the optimiser runs, and a run may move to another device.
        self.optimizer.load_state_dict(stored | {"param_groups": self.optimizer.state_dict()["param_groups"]})

    def _own_part(self, chunks: Callable[[], Iterable[Chunk]]) -> tuple[Tensor, float]:
        while True:
            self.optimizer.zero_grad()
            loss, own_share = torch.zeros((), device=self.batches.loader.device), 0.0
            try:
                # Backward chunk by chunk, so that memory is bounded by the chunk and not by the step.
                for episode, labels, share in chunks():
                    loss, own_share = loss + self.backward(self.method, episode, labels, share), own_share + share
                return loss, own_share
            except (RuntimeError, MemoryError) as error:
                if not self.batches.halves_chunks_for(error):
                    raise
