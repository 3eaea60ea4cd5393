import math
from functools import partial
from typing import Annotated, Any

import torch
from pydantic import Field
from torch import Tensor, nn

from fewshot.config.options import Count
from fewshot.errors import UsageError
from fewshot.methods.base import Backbone, Episode, Setup, Traits
from fewshot.methods.coordinatewise import Cell, as_vector, log_and_sign, shaped_like
from fewshot.methods.inner_loop import Parameters, Update, adapt, map_tasks
from fewshot.methods.once import solved_once
from fewshot.methods.optimization.learner import Learner

Rate = Annotated[float, Field(gt=0, lt=1)]

_P = 10
_FIRST_FORGET_BIAS, _FIRST_SPREAD = 4.5, 0.01
_MOST_STATES = 2**28  # weights x units x steps. Training keeps about 50 bytes for each


class MetaLSTM(Learner):
    """The meta-learner LSTM (Ravi and Larochelle 2017, ICLR).

    A step is weights = sigmoid(f) * weights - sigmoid(i) * gradient, from a learned start. An LSTM, shared by all
    coordinates, reads each one's encoded gradient and the encoded loss; its state is [coordinates, units]. The gate f
    is linear in its output, the weight and the previous f, and i likewise. Gradient and loss count as constants.
    At first sigmoid(f) is near 1 and sigmoid(i) is `inner_lr`, so training begins as plain gradient descent.
    The authors' code divides the mean loss's gradient by the number of examples once more: `divided_gradient`.

    The queries are normalised by the support set's statistics, unless `transductive` is true.

    Departures: that holds in training too, and the statistics are those of the final weights, not a running mean
    over the steps. Each step sees the whole support set. The gates' biases start at fixed values, not random ones.
    """

    traits = Traits(test_options=("transductive",))

    def __init__(
        self,
        backbone: Backbone,
        setup: Setup,
        *,
        inner_steps: Count = 5,
        inner_lr: Rate = 0.01,  # where the input gate starts
        units: Count = 20,
        divided_gradient: bool = False,  # divide it by the number of support examples, as the authors' code does
        transductive: bool = False,  # true: batch norm uses the queries' statistics
        zero_head: bool = False,  # start the head at zero
    ) -> None:
        super().__init__(backbone, setup, transductive, zero_head)
        self.test_steps: int = inner_steps
        self.divided_gradient = divided_gradient
        coordinates = sum(weight.numel() for weight in self.weights().values())
        if coordinates * units * inner_steps > _MOST_STATES:
            raise UsageError(
                f"method=meta_lstm runs an LSTM for each of {coordinates:,} weights, and at these method.units and "
                f"method.inner_steps its limit is {_MOST_STATES // (units * inner_steps):,}. "
                "Choose a smaller backbone, or freeze it (backbone.frozen, backbone.trained_blocks)."
            )
        self.cell = Cell(4, units)
        self.forget_gate = Gate(units, _FIRST_FORGET_BIAS)
        self.input_gate = Gate(units, math.log(inner_lr / (1 - inner_lr)))
        for parameter in self.cell.parameters():
            nn.init.uniform_(parameter, -_FIRST_SPREAD, _FIRST_SPREAD)

    def forward(self, episode: Episode) -> Tensor:
        def solve(support: Tensor, labels: Tensor, query: Tensor) -> Tensor:
            steps = [self.support_set(support, labels)] * self.test_steps
            rule = partial(self._update, divisor=len(support) if self.divided_gradient else 1)
            adapted = solved_once("adapted", lambda: adapt(self.support_loss, self.weights(), steps, rule)[0])
            return self.query_logits(adapted, support, query)

        return map_tasks(solve, episode.support, episode.support_labels, episode.query)

    def _update(
        self, parameters: Parameters, gradients: Parameters, state: Any, loss: Tensor, divisor: int = 1
    ) -> Update:
        weights, gradient = as_vector(parameters), as_vector(gradients) / divisor
        cell, f, i = state or (None, 0, 0)
        encoded_loss = log_and_sign(loss, _P).expand(len(gradient), 2)
        cell = self.cell(torch.cat([encoded_loss, log_and_sign(gradient, _P)], -1), cell)
        f, i = self.forget_gate(cell[0], weights, f), self.input_gate(cell[0], weights, i)
        return shaped_like(parameters, f.sigmoid() * weights - i.sigmoid() * gradient), (cell, f, i)


class Gate(nn.Module):
    """Linear in the LSTM's output, the weight, and the gate's own previous value."""

    def __init__(self, units: int, bias: float) -> None:
        super().__init__()
        self.of_output, self.of_weight, self.of_previous = (
            nn.Parameter(torch.empty(shape).uniform_(-_FIRST_SPREAD, _FIRST_SPREAD)) for shape in ((units,), (), ())
        )
        self.bias = nn.Parameter(torch.tensor(bias))

    def forward(self, output: Tensor, weights: Tensor, previous: Tensor | int) -> Tensor:
        return output @ self.of_output + self.of_weight * weights + self.of_previous * previous + self.bias
