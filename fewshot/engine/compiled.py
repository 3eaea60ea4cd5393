"""`train.compile=true`: a chunk's loss and all its gradients as one compiled program.

`torch.compile` cannot differentiate twice. So autograd runs first, under a tracer, and what is compiled is the flat
list of operations that it left: for MAML, the inner steps and the meta-gradient through them.
"""

import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from fewshot.compat import make_fx
from fewshot.data.episode import Episode
from fewshot.engine.products import ConvolutionsAsProducts
from fewshot.errors import RunError
from fewshot.logs import log
from fewshot.methods.base import Method
from fewshot.methods.functional import run_with

Tensors = dict[str, Tensor]


def eager_backward(method: Method, episode: Episode, labels: Tensor, share: float) -> Tensor:
    """Add `share` of the loss's gradient to the parameters', and return that share of the loss."""
    loss = share * method.loss(episode, labels)
    loss.backward()
    return loss.detach()


class _Loss(nn.Module):
    def __init__(self, method: Method) -> None:
        super().__init__()
        self.method = method

    def forward(self, episode: Episode, labels: Tensor) -> Tensor:
        return self.method.loss(episode, labels)


class CompiledBackward:
    """As `eager_backward`, with a program for each shape of chunk."""

    def __init__(self, cache_dir: Path) -> None:
        self._cache_dir = cache_dir / "compiled"
        self._programs: dict[tuple[object, ...], Callable[..., Any]] = {}

    def __call__(self, method: Method, episode: Episode, labels: Tensor, share: float) -> Tensor:
        module = _Loss(method)
        parameters = {name: value for name, value in module.named_parameters() if value.requires_grad}
        fixed = {name: value for name, value in module.named_parameters() if not value.requires_grad}
        inputs = {name: value for name, value in vars(episode).items() if isinstance(value, Tensor)}
        arguments = _detached(parameters), _detached(fixed) | dict(module.named_buffers()), inputs, labels
        shapes = tuple((name, value.shape) for name, value in inputs.items())
        modes = tuple(part.training for part in method.modules())
        kind = shapes, labels.shape, share, episode.way, episode.among, modes
        if kind not in self._programs:
            self._programs[kind] = self._compiled(module, episode, share, arguments)
        loss, gradients = self._programs[kind](*arguments)
        # Copies, as a fused optimiser wants a gradient laid out in memory like its parameter.
        for parameter, gradient in zip(parameters.values(), gradients, strict=True):
            if gradient is not None and parameter.grad is None:
                parameter.grad = torch.empty_like(parameter).copy_(gradient)
            elif gradient is not None:
                parameter.grad += gradient
        return loss

    def _compiled(self, module: _Loss, like: Episode, share: float, arguments: tuple[Any, ...]) -> Callable[..., Any]:
        def step(parameters: Tensors, state: Tensors, inputs: Any, labels: Tensor) -> Any:
            parameters = {name: value.detach().requires_grad_() for name, value in parameters.items()}
            with ConvolutionsAsProducts():
                loss = share * run_with(module, parameters | state, replace(like, **inputs), labels)
            return loss.detach(), torch.autograd.grad(loss, list(parameters.values()), allow_unused=True)

        def on_a_copy_of_the_state(run: Callable[..., Any]) -> Any:
            parameters, state, *batch = arguments
            with torch.random.fork_rng():
                return run(parameters, {name: value.clone() for name, value in state.items()}, *batch)

        log.info("Compiling the step. That takes minutes the first time; it is then cached in %s.", self._cache_dir)
        os.environ["TORCHINDUCTOR_CACHE_DIR"] = str(self._cache_dir)
        try:
            program = torch.compile(on_a_copy_of_the_state(make_fx(step)), dynamic=False)
            on_a_copy_of_the_state(program)
        except RuntimeError as error:
            cause = str(error).strip().splitlines()[0]
            raise RunError(f"The step cannot be compiled: {cause}\nLeave train.compile out.") from error
        return program


def _detached(tensors: Mapping[str, Tensor]) -> Tensors:
    return {name: value.detach() for name, value in tensors.items()}
