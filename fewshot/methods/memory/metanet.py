from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fewshot.config.options import Count, NonNegative, Positive
from fewshot.methods.base import Backbone, Episode, Setup, Traits
from fewshot.methods.coordinatewise import Cell, as_vector, log_and_sign, shaped_like
from fewshot.methods.geometry import cosines
from fewshot.methods.inner_loop import Parameters, Update, adapt, map_tasks, trainable
from fewshot.methods.memory.base import MemoryMethod
from fewshot.methods.once import solved_once

_P = 7
_EXAMPLES_AT_ONCE = 25
_PARTS = 5  # of the support set, whose gradients the LSTM reads in turn


class MetaNet(MemoryMethod):
    """Meta Networks (Munkhdalai and Yu 2017, arXiv 1703.00837).

    Fast weights are made from gradients, coordinate by coordinate, and act beside the slow, learned ones.

    For the task: an LSTM reads the key network's gradients on the support set, and writes its fast weights.
    For each support example: an MLP turns the base network's gradient on that example alone into fast weights,
    which are the memory, [supports, coordinates]. A query mixes them by softmax(scale * cosine of the keys). A layer
    of the base network then gives ReLU(slow x) + ReLU(fast x), and its last one slow x + fast x.

    Departures: the two networks share the backbone, and only their linear layers have fast weights. The paper
    has a `scale` of 1. See also `MemoryMethod`.
    """

    traits = Traits(test_options=("scale",))
    key_classifier: Tensor

    def __init__(
        self,
        backbone: Backbone,
        setup: Setup,
        *,
        hidden: Count = 64,  # the size of a key, and of the base network's hidden layer
        units: Count = 20,  # of the networks that make fast weights
        scale: Positive = 10.0,  # multiplies the keys' cosines; the paper has 1
        warm_up: NonNegative = 0.0,  # the share of training in which a second loss trains the features
    ) -> None:
        super().__init__(backbone, setup, warm_up)
        self.scale = scale
        self.key = nn.Linear(setup.features, hidden, bias=False)
        # It only provides gradients, and those count as constants, so nothing trains it. Nor in the authors' code.
        self.register_buffer("key_classifier", nn.Linear(hidden, setup.way).weight.detach())
        self.base = nn.ModuleDict(
            {"first": nn.Linear(setup.features, hidden, bias=False), "last": nn.Linear(hidden, setup.way, bias=False)}
        )
        self.task_reader, self.task_writer = Cell(2, units), nn.Linear(units, 1)
        self.example_writer = nn.Sequential(
            nn.Linear(2, units),
            nn.ReLU(inplace=True),
            nn.Linear(units, units),
            nn.ReLU(inplace=True),
            nn.Linear(units, 1),
        )
        self.values_per_example = hidden * setup.features * units // 8  # about one example in 8 is of the support

    def classify(self, episode: Episode) -> Tensor:
        return map_tasks(self._solve, episode.support, episode.support_labels, episode.query)

    def _solve(self, support: Tensor, labels: Tensor, query: Tensor) -> Tensor:
        key = self.key.weight + solved_once("key", lambda: self._fast_for_task(support, labels))
        attention = (self.scale * cosines(query @ key.T, support @ key.T)).softmax(-1)
        of_examples = torch.func.vmap(self._fast_for_example, chunk_size=_EXAMPLES_AT_ONCE)
        memory = solved_once("memory", lambda: of_examples(support, labels))

        def fast(layer: str, inputs: Tensor) -> Tensor:
            return torch.einsum("qs,qso->qo", attention, torch.einsum("soi,qi->qso", memory[f"{layer}.weight"], inputs))

        hidden = self.base["first"](query).relu() + fast("first", query).relu()
        return self.base["last"](hidden) + fast("last", hidden)

    def _fast_for_task(self, support: Tensor, labels: Tensor) -> Tensor:
        def loss(weights: Parameters, part: tuple[Tensor, Tensor]) -> Tensor:
            return F.cross_entropy((part[0] @ weights["weight"].T).relu() @ self.key_classifier.T, part[1])

        def read(parameters: Parameters, gradients: Parameters, state: Any, loss: Tensor) -> Update:
            return parameters, self.task_reader(log_and_sign(as_vector(gradients), _P), state)

        parts = zip(*(each.tensor_split(min(_PARTS, len(labels))) for each in (support, labels)), strict=True)
        _, (output, _) = adapt(loss, trainable(self.key), parts, read)
        return self.task_writer(output).view_as(self.key.weight)

    def _fast_for_example(self, example: Tensor, label: Tensor) -> Parameters:
        def loss(weights: Parameters, _step: int) -> Tensor:
            return F.cross_entropy(weights["last.weight"] @ (weights["first.weight"] @ example).relu(), label)

        def write(parameters: Parameters, gradients: Parameters, state: Any, loss: Tensor) -> Update:
            return shaped_like(parameters, self.example_writer(log_and_sign(as_vector(gradients), _P))[:, 0]), None

        return adapt(loss, trainable(self.base), range(1), write)[0]
