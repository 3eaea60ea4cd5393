import math
from typing import Literal, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fewshot.config.options import Count, Fraction, NonNegative, Positive
from fewshot.errors import UsageError
from fewshot.methods.base import Backbone, Episode, Setup, StreamMethod, Traits
from fewshot.methods.memory.base import MemoryMethod
from fewshot.methods.once import solved_once
from fewshot.methods.query_groups import in_query_groups

_EPSILON = 1e-6  # an empty row has no direction


class State(NamedTuple):
    """Each has a leading axis of streams."""

    hidden: Tensor
    cell: Tensor
    memory: Tensor  # [rows, row_size]
    usage: Tensor  # [rows]; for the Neural Turing Machine [heads, rows], the weights of the last write
    reading: Tensor  # [heads, rows]: the weights of the last read
    read: Tensor  # [heads * row_size]


class MANN(MemoryMethod, StreamMethod):
    """Memory-Augmented Neural Network (Santoro et al. 2016, arXiv 1605.06065).

    An LSTM sees a stream of examples, each with the label of the one before, and must name each as it comes. At each
    step every head writes to a blend of the rows that it last read and a least-used row, then reads by
    softmax(scale * cosine of its key and the rows). Training takes the support set as the stream. At test each query
    follows the support set on its own, as the stream's next example.

    `addressing=ntm` is the Neural Turing Machine's (Graves et al. 2014, arXiv 1410.5401): see `addressed`. A write then
    erases before it adds. `none` is the paper's control, the LSTM alone.

    Departures: the input is the backbone's features, not pixels. The paper has a `scale` of 1. It writes the key
    itself; here a layer of its own makes what is written, from the LSTM's last two outputs. Each head clears and
    takes one of the least-used rows. The weights start near a lookup table. A training stream has equally many
    examples of each class. See also `MemoryMethod`.
    """

    traits = Traits(trains_on="support_sets")

    def __init__(
        self,
        backbone: Backbone,
        setup: Setup,
        *,
        units: Count = 200,  # of the LSTM
        rows: Count = 128,  # of the memory
        row_size: Count = 40,
        heads: Count = 4,
        usage_decay: Fraction = 0.99,
        scale: Positive = 10.0,  # multiplies the cosines of a read; the paper has 1
        warm_up: NonNegative = 0.0,  # the share of training in which a second loss trains the features
        # or ntm, as the Neural Turing Machine; or none, for the LSTM alone
        addressing: Literal["least_used", "ntm", "none"] = "least_used",
    ) -> None:
        super().__init__(backbone, setup, warm_up)
        if heads > rows:
            raise UsageError("Each of method.heads writes to a row of its own, so method.rows must be at least that.")
        self.rows, self.row_size, self.heads, self.usage_decay, self.scale = rows, row_size, heads, usage_decay, scale
        self.addressing, self.read_size = addressing, heads * row_size * (addressing != "none")
        self.controller = nn.LSTMCell(setup.features + setup.way + self.read_size, units)
        if self.read_size:
            self.keys, self.contents = nn.Linear(units, heads * row_size), nn.Linear(2 * units, heads * row_size)
        if addressing == "least_used":
            self.write_gate = nn.Parameter(torch.full((heads, 1), -3.0))  # at first, mostly to the least-used row
        if addressing == "ntm":
            self.controls, self.erasing = nn.Linear(units, 2 * heads * 6), nn.Linear(units, heads * row_size)
        self.head = nn.Linear(units + self.read_size, setup.way)
        self._start_near_a_lookup_table(setup)

    def idle_options(self) -> dict[str, str]:
        idle = {"ntm": ["usage_decay"], "none": ["usage_decay", "rows", "row_size", "heads", "scale"]}
        return super().idle_options() | dict.fromkeys(
            idle.get(self.addressing, ()), f"method.addressing is {self.addressing}"
        )

    @torch.no_grad()
    def _start_near_a_lookup_table(self, setup: Setup) -> None:
        """A row then holds an example's key and that example's label. From a plain start, finding this takes long."""
        units = self.controller.hidden_size
        if self.read_size:
            self.contents.weight[:, :units] = self.keys.weight
        if self.addressing == "ntm":  # write to the next row, and read by content
            self.controls.bias.copy_(
                torch.tensor([[0, -4, 0, 0, 4, 0], [0, 4, 0, 4, 0, -3]]).repeat(1, self.heads).flatten()
            )
        # The label is one input among many features, and would be lost in them.
        self.controller.weight_ih[:, setup.features : setup.features + setup.way] *= setup.features**0.5 / 2
        self.controller.bias_ih[units : 2 * units] -= 2  # the forget gates: a key is of the present example alone

    def loss_on_features(self, episode: Episode, query_labels: Tensor) -> Tensor:
        return F.cross_entropy(self.classify_stream(episode).flatten(0, 1), episode.support_labels.flatten())

    def classify_stream(self, episode: Episode) -> Tensor:
        return self._run(episode)[0]

    def classify(self, episode: Episode) -> Tensor:
        state = solved_once("state", lambda: tuple(self._run(episode)[1]))
        last_label = episode.membership()[:, -1:].to(episode.query.dtype)

        def score(query: Tensor) -> Tensor:
            copies = State(*(part.repeat_interleave(query.shape[1], 0) for part in state))
            inputs = torch.cat([query, last_label.expand(-1, query.shape[1], -1)], -1)
            return self._logits(self._step(inputs.flatten(0, 1), copies)).unflatten(0, query.shape[:2])

        return in_query_groups(score, episode.query, self.rows * self.row_size)

    def _run(self, episode: Episode) -> tuple[Tensor, State]:
        support, units = episode.support, self.controller.hidden_size
        previous_labels = F.pad(episode.membership().to(support.dtype), (0, 0, 1, -1))
        shapes = [units], [units], [self.rows, self.row_size], [self.rows], [self.heads, self.rows]
        state = State(*(support.new_zeros(episode.tasks, *shape) for shape in (*shapes, [self.read_size])))
        if self.addressing == "ntm":  # the heads start evenly apart
            firsts = torch.arange(self.heads, device=support.device)[:, None] * (self.rows // self.heads)
            state = state._replace(usage=state.reading + (firsts == torch.arange(self.rows, device=support.device)))
        logits = []
        for inputs in torch.cat([support, previous_labels], -1).unbind(1):
            state = self._step(inputs, state)
            logits.append(self._logits(state))
        return torch.stack(logits, 1), state

    def _step(self, inputs: Tensor, state: State) -> State:
        hidden, cell = self.controller(torch.cat([inputs, state.read], -1), (state.hidden, state.cell))
        if not self.read_size:
            return state._replace(hidden=hidden, cell=cell)
        keys = self.keys(hidden).tanh().unflatten(1, (self.heads, -1))
        contents = self.contents(torch.cat([state.hidden, hidden], -1)).tanh().view_as(keys)
        if self.addressing == "ntm":
            to_write, to_read = self.controls(hidden).unflatten(1, (2, self.heads, -1)).unbind(1)
            writing = addressed(self._likeness(keys, state.memory), to_write, state.usage)
            erased = writing[..., None] * self.erasing(hidden).sigmoid().view_as(keys)[:, :, None]
            memory = torch.baddbmm(state.memory * math.prod((1 - erased).unbind(1)), writing.mT, contents)
            reading = addressed(self._likeness(keys, memory), to_read, state.reading)
            return State(hidden, cell, memory, writing, reading, (reading @ memory).flatten(1))

        least_used_rows = state.usage.argsort(stable=True)[:, : self.heads, None]
        least_used = torch.zeros_like(state.reading).scatter(2, least_used_rows, 1.0)
        writing = torch.lerp(least_used, state.reading, self.write_gate.sigmoid())
        memory = torch.baddbmm(state.memory * (1 - least_used.sum(1))[..., None], writing.mT, contents)

        reading = self._likeness(keys, memory).softmax(-1)
        usage = self.usage_decay * state.usage + (reading + writing).detach().sum(1)
        return State(hidden, cell, memory, usage, reading, (reading @ memory).flatten(1))

    def _likeness(self, keys: Tensor, memory: Tensor) -> Tensor:
        inverse_lengths = (memory.square().sum(-1) + _EPSILON).rsqrt()[:, None]
        return self.scale * F.normalize(keys, dim=-1) @ memory.mT * inverse_lengths

    def _logits(self, state: State) -> Tensor:
        return self.head(torch.cat([state.hidden, state.read], -1))


def addressed(likeness: Tensor, controls: Tensor, earlier: Tensor) -> Tensor:
    """[..., rows] weights: by content, blended with the earlier ones, shifted by -1, 0 or +1, and sharpened."""
    strength, gate, shifts, sharpness = controls.split([1, 1, 3, 1], -1)
    blend = earlier.lerp((strength.exp() * likeness).softmax(-1), gate.sigmoid())
    shifted = (torch.stack([blend.roll(shift, -1) for shift in (-1, 0, 1)], -1) @ shifts.softmax(-1)[..., None])[..., 0]
    return ((1 + F.softplus(sharpness)) * (shifted + 1e-12).log()).softmax(-1)
