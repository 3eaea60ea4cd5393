"""The one inner loop. A method says which parameters move, by which loss and by which rule.

Everything here is written for a single task and changes nothing in place. `map_tasks` then runs it on many
tasks at once, and autograd can differentiate through it.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Protocol, TypeVar

import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from fewshot import compat
from fewshot.data.batching import can_be_mapped
from fewshot.data.randomness import key_for, permutation, spawn
from fewshot.errors import is_out_of_memory

Parameters = dict[str, Tensor]
Update = tuple[Parameters, Any]  # with the rule's state
Batch = TypeVar("Batch")


class Rule(Protocol):
    def __call__(self, parameters: Parameters, gradients: Parameters, state: Any, loss: Tensor) -> Update:
        """One update. `state` is None at the first step, unless the caller of `adapt` gave one."""


def adapt(
    loss: Callable[[Parameters, Batch], Tensor],
    parameters: Parameters,
    batches: Iterable[Batch],
    rule: Rule,
    *,
    state: Any = None,
    second_order: bool = False,
    clip: float | None = None,
) -> Update:
    """Take a step for each batch, and return the adapted parameters with the rule's state.

    At first order the gradients count as constants, and the outer gradient still flows through the updates.
    Under `torch.no_grad()` no graph is kept at either order.
    """
    for batch in batches:
        with torch.set_grad_enabled(second_order and torch.is_grad_enabled()):
            gradients, value = _gradients_and_value(loss, parameters, batch)
        if clip is not None:
            gradients = _clipped(gradients, clip)
        parameters, state = rule(parameters, gradients, state, value)
    return parameters, state


def _gradients_and_value(
    loss: Callable[[Parameters, Batch], Tensor], parameters: Parameters, batch: Batch
) -> tuple[Parameters, Tensor]:
    """Where gradients are enabled, the results can be differentiated in turn."""
    if compat.is_under_torch_func() or torch.is_inference_mode_enabled():
        return torch.func.grad_and_value(loss)(parameters, batch)
    # The same by plain autograd, which also suits the layers that `torch.func` cannot take.
    twice = torch.is_grad_enabled()
    with torch.enable_grad():
        own = {
            name: value.view_as(value) if twice and value.requires_grad else value.detach().requires_grad_()
            for name, value in parameters.items()
        }
        value = loss(own, batch)
    slopes = torch.autograd.grad(value, list(own.values()), create_graph=twice, materialize_grads=True)
    return dict(zip(own, slopes, strict=True)), value if twice else value.detach()


def map_tasks(solve: Callable[..., Any], *per_task: Any) -> Any:
    """Apply `solve` to each task along the leading axis of the arguments."""
    # The fused attention kernels have neither a batching rule nor a second derivative.
    with sdpa_kernel(SDPBackend.MATH):
        # A task that fills a chunk is faster unmapped.
        if len(per_task[0]) > 1 and all(map(can_be_mapped, per_task)):
            try:
                return torch.func.vmap(solve, randomness="different")(*per_task)
            except RuntimeError as error:
                # A recurrent layer cannot be mapped, nor a branch on a value. Any other fault shows again below.
                if is_out_of_memory(error):
                    raise
        return _stacked([solve(*own) for own in zip(*per_task, strict=True)])


def _stacked(results: Sequence[Any]) -> Any:
    first = results[0]
    if isinstance(first, dict):
        return {name: _stacked([result[name] for result in results]) for name in first}
    if isinstance(first, tuple):
        return tuple(map(_stacked, zip(*results, strict=True)))
    return torch.stack(list(results)) if len(results) > 1 else first[None]


def trainable(module: nn.Module) -> Parameters:
    return {name: parameter for name, parameter in module.named_parameters() if parameter.requires_grad}


def minibatches(
    examples: int, size: int | None, steps: int, *, full: bool = False, device: torch.device | None = None
) -> list[Tensor | slice]:
    """Which support examples each step sees: epoch after epoch, each in a new order.

    An epoch ends with a short batch or, with `full`, that batch is filled from the next epoch.
    The orders are the same for every task, which is random enough as the support set is shuffled already.
    A task's result then does not depend on which tasks are solved beside it.
    """
    if size is None or size >= examples or steps == 0:
        return [slice(None)] * steps
    epochs = _orders(examples, math.ceil(steps * size / examples), device)
    return [batch for epoch in ([epochs.flatten()] if full else epochs) for batch in epoch.split(size)][:steps]


@cache  # a step that is replayed as a CUDA graph can copy nothing from the host
def _orders(examples: int, epochs: int, device: torch.device | None) -> Tensor:
    return torch.from_numpy(permutation(spawn(key_for("minibatches"), epochs)[0], examples)).to(device)


def _clipped(gradients: Parameters, limit: float) -> Parameters:
    squared_norm = torch.stack([gradient.square().sum() for gradient in gradients.values()]).sum()
    # Clamped before the root, whose derivative at zero is infinite.
    factor = limit * squared_norm.clamp_min(limit**2).rsqrt()
    return {name: factor * gradient for name, gradient in gradients.items()}


@dataclass(frozen=True)
class SGD:
    """As `torch.optim.SGD`."""

    lr: float
    momentum: float = 0.0
    dampening: float = 0.0
    weight_decay: float = 0.0

    def __call__(self, parameters: Parameters, gradients: Parameters, state: Any, loss: Tensor) -> Update:
        steps = _with_decay(gradients, parameters, self.weight_decay)
        if self.momentum and state is not None:
            steps = {name: self.momentum * state[name] + (1 - self.dampening) * steps[name] for name in steps}
        return {name: value.add(steps[name], alpha=-self.lr) for name, value in parameters.items()}, steps


@dataclass(frozen=True)
class LearnedRates:
    """SGD at the rates `of_step(number)`: for each parameter one rate, or one for each of its entries."""

    of_step: Callable[[int], Parameters]

    def __call__(self, parameters: Parameters, gradients: Parameters, state: Any, loss: Tensor) -> Update:
        taken = state or 0
        rates = self.of_step(taken)
        return {name: value - rates[name] * gradients[name] for name, value in parameters.items()}, taken + 1


@dataclass(frozen=True)
class Adam:
    """As `torch.optim.Adam`. Its state is (steps taken, first moments, second moments)."""

    lr: float
    beta1: float = 0.9
    beta2: float = 0.999
    weight_decay: float = 0.0

    def __call__(self, parameters: Parameters, gradients: Parameters, state: Any, loss: Tensor) -> Update:
        gradients = _with_decay(gradients, parameters, self.weight_decay)
        if state is None:
            zeros = {name: torch.zeros_like(gradient) for name, gradient in gradients.items()}
            state = 0, zeros, zeros
        taken, first, second = state[0] + 1, gradients, {}
        if self.beta1:
            first = {name: state[1][name].lerp(gradient, 1 - self.beta1) for name, gradient in gradients.items()}
        # The bias corrections go into two numbers, which saves passes over every task's weights.
        correction = (1 - self.beta2**taken) ** 0.5
        rate, epsilon = self.lr * correction / (1 - self.beta1**taken), 1e-8 * correction
        updated = {}
        for name, gradient in gradients.items():
            second[name] = torch.addcmul(self.beta2 * state[2][name], gradient, gradient, value=1 - self.beta2)
            updated[name] = torch.addcdiv(parameters[name], -rate * first[name], second[name].sqrt() + epsilon)
        return updated, (taken, first, second)


def _with_decay(gradients: Parameters, parameters: Parameters, decay: float) -> Parameters:
    return {name: value.add(parameters[name], alpha=decay) for name, value in gradients.items()} if decay else gradients
