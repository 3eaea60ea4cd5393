"""A whole step as one CUDA graph. It changes no result: a first reading can skip it.

A step of a few-shot network is hundreds of small kernels, and Python takes longer to launch one than a GPU to run it.
A graph records the launches once, from the gathering of the pixels to the optimiser, and replays them. It replays
addresses and not values, so whatever changes from step to step must be copied into tensors that stay in place.
"""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import torch
from torch import Tensor

from fewshot.config.schema import Settings
from fewshot.data.loader import PlacedDraw
from fewshot.engine.batches import Batches
from fewshot.engine.optimization import set_rate
from fewshot.engine.step import Step, seed_for
from fewshot.logs import log
from fewshot.methods.base import Method

_MOST_STEPS_AHEAD, _MOST_BYTES_AHEAD = 256, 2**26


def step_for(method: Method, batches: Batches, settings: Settings) -> Step:
    if not settings.train.cuda_graph:
        return Step(method, batches, settings)
    if not batches.are_alike:
        log.info("The step runs without a CUDA graph, which needs one rank, and batches of one shape.")
        return Step(method, batches, settings)
    return (GraphedStep if batches.loader.device.type == "cuda" else StaticStep)(method, batches, settings)


class StaticStep(Step):
    """The step in the form that a graph needs. The host draws many steps ahead, and then only copies."""

    tensor_rate = True

    def __init__(self, method: Method, batches: Batches, settings: Settings) -> None:
        super().__init__(method, batches, settings)
        self._rate = torch.zeros((), device=batches.loader.device)
        self._buffers = [placed.map(lambda tensor: tensor[0].clone()) for placed in batches.placed(range(1))]
        size = sum(tensor.nbytes for placed in self._buffers for tensor in placed.tensors.values())
        self._steps_ahead = min(max(_MOST_BYTES_AHEAD // size, 1), _MOST_STEPS_AHEAD)
        self._ready_steps = range(0)
        self._ready: list[PlacedDraw] = []

    def __call__(self, number: int) -> Tensor:
        self.prepare(number)
        self._seed(seed_for("step", self.settings.seed, number))
        self._rate.fill_(self.rate_at(number))
        if number not in self._ready_steps:
            self._ready_steps = range(number, number + self._steps_ahead)
            self._ready = self.batches.placed(self._ready_steps)
        for buffers, ready in zip(self._buffers, self._ready, strict=True):
            for name, buffer in buffers.tensors.items():
                buffer.copy_(ready.tensors[name][number - self._ready_steps.start])
        return self._run(number)

    def _seed(self, seed: int) -> None:
        torch.manual_seed(seed)

    def _run(self, number: int) -> Tensor:
        set_rate(self.optimizer, self._rate)
        return self.update(partial(self.batches.of_placed, self._buffers, self.batches.image_size(number)))


class GraphedStep(StaticStep):
    """The first step of each kind runs as usual, which sets up the libraries. The second is recorded."""

    steps_between_readings = 100

    def __init__(self, method: Method, batches: Batches, settings: Settings) -> None:
        super().__init__(method, batches, settings)
        self._stream = torch.cuda.Stream()
        self._warm_for: tuple[object, ...] = ()
        self._recorded: tuple[torch.cuda.CUDAGraph, Tensor] | None = None
        self._can_record = True

    @property
    def is_replayed(self) -> bool:
        return self._recorded is not None

    def _seed(self, seed: int) -> None:
        # Seeding every kind of device takes as long as a whole replay.
        (torch.cuda.manual_seed if self._recorded else torch.manual_seed)(seed)

    def _run(self, number: int) -> Tensor:
        kind = self.batches.image_size(number), self.has_frozen_norms(number)
        if self._can_record and self._warm_for != kind:
            self._warm_for, self._recorded = kind, None
            with self._on_own_stream():
                return super()._run(number)
        if self._can_record and not self._recorded:
            self._record(number)
        if not self._recorded:
            return super()._run(number)
        graph, loss = self._recorded
        graph.replay()
        return loss.clone()

    def _record(self, number: int) -> None:
        graph = torch.cuda.CUDAGraph()
        self.optimizer.zero_grad()
        try:
            with self._recordable_optimizer(), torch.cuda.graph(graph, stream=self._stream), _no_waiting():
                self._recorded = graph, super()._run(number)
        except RuntimeError as error:  # recording runs nothing, so the weights are as they were
            self._recorded, self._can_record = None, False
            log.info("The step runs without a CUDA graph, as it cannot be recorded: %s", str(error).splitlines()[0])

    @contextmanager
    def _on_own_stream(self) -> Iterator[None]:
        self._stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self._stream):
            yield
        torch.cuda.current_stream().wait_stream(self._stream)

    @contextmanager
    def _recordable_optimizer(self) -> Iterator[None]:
        """Fused Adam computes the same either way. It only wants to be told, and warns if it is told in vain."""
        groups = [group for group in self.optimizer.param_groups if "capturable" in group]
        try:
            for group in groups:
                group["capturable"] = True
            yield
        finally:
            for group in groups:
                group["capturable"] = False


@contextmanager
def _no_waiting() -> Iterator[None]:
    """Makes a read by the host raise in Python. If it reached CUDA, the recording could not be ended cleanly."""
    before = torch.cuda.get_sync_debug_mode()
    with warnings.catch_warnings(action="ignore"):  # that the mode is a prototype
        torch.cuda.set_sync_debug_mode("error")
    try:
        yield
    finally:
        torch.cuda.set_sync_debug_mode(before)
