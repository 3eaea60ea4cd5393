import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fewshot.config.options import Count, NonNegative
from fewshot.errors import UsageError
from fewshot.methods.base import Backbone, Episode, Setup
from fewshot.methods.memory.base import MemoryMethod


class SNAIL(MemoryMethod):
    """Simple Neural Attentive Learner (Mishra et al. 2018, arXiv 1707.03141), first called TCML.

    A sequence holds the support examples as [features, one-hot label], then one query with no label. Attention
    blocks alternate with runs of dilated convolutions, each block appends its output to its input, and a linear
    layer reads the last position. All blocks are causal, so a task's sequences share their first part, and we
    compute it once: [tasks, supports + queries, channels], where every query stands at position `supports`.

    Departures: dilations start at 1, not 2, or the convolutions would see only even offsets. An attention block's
    keys start equal to its queries, and the first one's values weigh the label as much as the features: so it begins
    by reading the labels of what is alike. See also `MemoryMethod`.
    """

    def __init__(
        self,
        backbone: Backbone,
        setup: Setup,
        *,
        filters: Count = 128,  # of each convolution
        key_sizes: tuple[Count, ...] = (64, 256, 512),  # an entry an attention block
        value_sizes: tuple[Count, ...] = (32, 128, 256),
        warm_up: NonNegative = 0.0,  # the share of training in which a second loss trains the features
    ) -> None:
        super().__init__(backbone, setup, warm_up)
        if len(key_sizes) != len(value_sizes):
            raise UsageError("method.key_sizes and method.value_sizes need one entry each for every attention block.")
        dilations = [2**power for power in range(math.ceil(math.log2(setup.way * setup.train_shot + 1)))]
        self.blocks, channels = nn.ModuleList(), setup.features + setup.way
        for key_size, value_size in zip(key_sizes, value_sizes, strict=True):
            for dilation in dilations if self.blocks else ():
                self.blocks.append(GatedConvolution(channels, filters, dilation))
                channels += filters
            self.blocks.append(Attention(channels, key_size, value_size))
            channels += value_size
        first_values = self.blocks.get_parameter("0.values.weight")
        first_values.data[:, setup.features :] *= setup.features**0.5  # or one label is lost among many features
        self.head, self.values_per_example = nn.Linear(channels, setup.way), channels

    def classify(self, episode: Episode) -> Tensor:
        labelled = torch.cat([episode.support, episode.membership().to(episode.support.dtype)], -1)
        sequence, supports = torch.cat([labelled, F.pad(episode.query, (0, episode.way))], 1), labelled.shape[1]
        positions = torch.arange(sequence.shape[1], device=sequence.device).clamp_max(supports)
        for block in self.blocks:
            sequence = torch.cat([sequence, block(sequence, positions, supports)], -1)
        return self.head(sequence[:, supports:])


class GatedConvolution(nn.Module):
    """Two convolutions of kernel 2, over a position and the one `dilation` before it: tanh(one) * sigmoid(other)."""

    def __init__(self, channels: int, filters: int, dilation: int) -> None:
        super().__init__()
        self.dilation = dilation
        self.of_now, self.of_earlier = nn.Linear(channels, 2 * filters), nn.Linear(channels, 2 * filters, bias=False)

    def forward(self, sequence: Tensor, positions: Tensor, supports: int) -> Tensor:
        earlier = F.pad(self.of_earlier(sequence[:, :supports]), (0, 0, self.dilation, 0))[:, positions]
        content, gate = (self.of_now(sequence) + earlier).chunk(2, -1)
        return content.tanh() * gate.sigmoid()


class Attention(nn.Module):
    """Each position attends over itself and those before it."""

    def __init__(self, channels: int, key_size: int, value_size: int) -> None:
        super().__init__()
        self.queries, self.values = nn.Linear(channels, key_size), nn.Linear(channels, value_size)
        self.keys = nn.Linear(channels, key_size, bias=False)  # a bias would add the same to all of a softmax's inputs
        self.keys.weight.data.copy_(self.queries.weight)

    def forward(self, sequence: Tensor, positions: Tensor, supports: int) -> Tensor:
        keys, values = self.keys(sequence), self.values(sequence)
        queries = self.queries(sequence) / math.sqrt(keys.shape[-1])
        earlier = (queries @ keys[:, :supports].mT).masked_fill(positions[:supports] >= positions[:, None], -torch.inf)
        attention = torch.cat([earlier, (queries * keys).sum(-1, keepdim=True)], -1).softmax(-1)
        return attention[..., :-1] @ values[:, :supports] + attention[..., -1:] * values
