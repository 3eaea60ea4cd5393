"""The Transformer of Vaswani et al. 2017 (arXiv 1706.03762), with the norm before each layer and one table of words."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fewshot.backbones.base import Backbone
from fewshot.config.options import Count, Fraction
from fewshot.errors import UsageError

PAD, END, START, MASK, FIRST_TAG = range(5)  # the languages' tags follow, and then the pieces of words
_BYTES = 256
Cache = list[dict[str, Tensor]]  # each layer's keys and values


class Encoder(Backbone):
    """The half that all languages share. An example is [2, tokens]: a sentence and its translation, with tags."""

    modality = "sentence pairs"

    def __init__(
        self,
        languages: Sequence[str],
        *,
        vocabulary: Count = 8000,  # pieces of words, for all languages together
        width: Count = 256,
        layers: Count = 4,  # of the encoder, and of a decoder
        heads: Count = 4,
        dropout: Fraction = 0.2,
    ) -> None:
        super().__init__()
        least = FIRST_TAG + len(languages) + _BYTES
        if width % (2 * heads) or vocabulary < least:
            raise UsageError(f"backbone.width must be an even multiple of heads, and vocabulary at least {least}.")
        self.languages, self.depth = list(languages), layers
        self.sizes = {"d_model": width, "nhead": heads, "dim_feedforward": 4 * width, "dropout": 0.0}
        self.words, self.dropout = nn.Embedding(vocabulary, width), nn.Dropout(dropout)
        nn.init.normal_(self.words.weight, std=width**-0.5)
        self.blocks = nn.ModuleList(self.layer(nn.TransformerEncoderLayer) for _ in range(layers))
        self.norm = nn.LayerNorm(width)

    def layer(self, kind: type[nn.Module]) -> nn.Module:
        """Dropout acts where the paper has it: on what each part adds."""
        layer = kind(**self.sizes, batch_first=True, norm_first=True)
        for name in {"dropout1", "dropout2", "dropout3"} & dict(layer.named_children()).keys():
            layer.get_submodule(name).p = self.dropout.p  # type: ignore[assignment]
        return layer

    def embedded(self, tokens: Tensor, first_place: int = 0) -> Tensor:
        width = self.words.embedding_dim
        places = torch.arange(first_place, first_place + tokens.shape[1], device=tokens.device)
        angles = places[:, None] * 1e4 ** -(torch.arange(0, width, 2, device=tokens.device) / width)
        return self.dropout(self.words(tokens) * width**0.5 + torch.cat([angles.sin(), angles.cos()], 1))

    def encode(self, tokens: Tensor) -> Tensor:
        states = self.embedded(tokens)
        for block in self.blocks:
            states = block(states, src_key_padding_mask=tokens == PAD)
        return self.norm(states)

    def forward(self, inputs: Tensor) -> Tensor:
        is_read = (inputs[:, 0] != PAD)[..., None]
        return (self.encode(inputs[:, 0]) * is_read).sum(1) / is_read.sum(1)


class Decoder(nn.Module):
    def __init__(self, encoder: Encoder) -> None:
        super().__init__()
        self.blocks = nn.ModuleList(encoder.layer(nn.TransformerDecoderLayer) for _ in range(encoder.depth))
        self.norm = nn.LayerNorm(encoder.words.embedding_dim)

    def forward(self, states: Tensor, source: Tensor, is_padding: Tensor) -> Tensor:
        """All places at once, each seeing those before it."""
        later = nn.Transformer.generate_square_subsequent_mask(states.shape[1], states.device, states.dtype)
        for block in self.blocks:
            states = block(states, source, later, memory_key_padding_mask=is_padding, tgt_is_causal=True)
        return self.norm(states)

    def started(self, source: Tensor) -> Cache:
        """The source's keys and values, which no step changes."""
        caches = []
        for block in self.blocks:
            _, keys, values = _projected(block.get_submodule("multihead_attn"), source)
            caches.append(
                {"source keys": keys, "source values": values, "keys": keys[:, :, :0], "values": values[:, :, :0]}
            )
        return caches

    def step(self, states: Tensor, caches: Cache, is_padding: Tensor) -> Tensor:
        """`forward` for one more place, [sentences, 1, width]. It spells out torch's layers, which keep no cache."""
        block: nn.TransformerDecoderLayer
        for block, cache in zip(self.blocks, caches, strict=True):  # type: ignore[assignment]
            query, key, value = _projected(block.self_attn, block.norm1(states))
            cache |= {"keys": torch.cat([cache["keys"], key], 2), "values": torch.cat([cache["values"], value], 2)}
            states = states + _attended(block.self_attn, query, cache["keys"], cache["values"])
            query, *_ = _projected(block.multihead_attn, block.norm2(states))
            seen = ~is_padding[:, None, None]
            states = states + _attended(block.multihead_attn, query, cache["source keys"], cache["source values"], seen)
            states = states + block.linear2(block.linear1(block.norm3(states)).relu())
        return self.norm(states)


def _projected(attention: nn.Module, states: Tensor) -> tuple[Tensor, ...]:
    """Queries, keys and values, each [sentences, heads, places, size]."""
    assert isinstance(attention, nn.MultiheadAttention)
    all_three = F.linear(states, attention.in_proj_weight, attention.in_proj_bias)
    return all_three.unflatten(-1, (3, attention.num_heads, -1)).permute(2, 0, 3, 1, 4).unbind()


def _attended(attention: nn.MultiheadAttention, *arguments: Tensor) -> Tensor:
    return attention.out_proj(F.scaled_dot_product_attention(*arguments).transpose(1, 2).flatten(2))  # type: ignore[arg-type]
