"""For small networks that read a gradient one coordinate at a time, with the same weights for all."""

import math

import torch
from torch import Tensor, nn

from fewshot.methods.inner_loop import Parameters

CellState = tuple[Tensor, Tensor]


def as_vector(parameters: Parameters) -> Tensor:
    return torch.cat([value.flatten() for value in parameters.values()])


def shaped_like(parameters: Parameters, vector: Tensor) -> Parameters:
    parts = vector.split([value.numel() for value in parameters.values()])
    return {name: part.view(value.shape) for (name, value), part in zip(parameters.items(), parts, strict=True)}


def log_and_sign(values: Tensor, p: float) -> Tensor:
    """[..., 2]: (log|x| / p, sign x), or (-1, e^p x) where |x| < e^-p (Andrychowicz et al. 2016)."""
    return torch.stack([values.abs().clamp_min(math.exp(-p)).log() / p, (math.exp(p) * values).clamp(-1, 1)], -1)


class Cell(nn.Module):
    """An LSTM cell on [coordinates, inputs]. torch's own cannot be mapped over tasks."""

    def __init__(self, inputs: int, units: int) -> None:
        super().__init__()
        # A layer a gate, in torch's order: slices of one wide layer would be far slower to work on.
        self.of_inputs = nn.ModuleList(nn.Linear(inputs, units) for _ in range(4))
        self.of_output = nn.ModuleList(nn.Linear(units, units, bias=False) for _ in range(4))

    def forward(self, inputs: Tensor, state: CellState | None) -> CellState:
        """The output and the memory. Both are zero before the first step."""

        def gate(number: int) -> Tensor:
            value = self.of_inputs[number](inputs)
            return value if state is None else value.add_(self.of_output[number](state[0]))

        memory = gate(0).sigmoid_() * gate(2).tanh_()
        if state is not None:
            memory = torch.addcmul(memory, gate(1).sigmoid_(), state[1])
        return gate(3).sigmoid_() * memory.tanh(), memory
