"""BERT (Devlin et al. 2019, arXiv 1810.04805), with the weights' names and the arithmetic of `transformers`.

That library takes seconds to import, which a saved classifier would spend before every first answer.
"""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F


def is_plain_bert(config: Mapping[str, Any]) -> bool:
    form = config["model_type"], config.get("hidden_act"), config.get("position_embedding_type") or "absolute"
    return form == ("bert", "gelu", "absolute") and not config.get("is_decoder")


class Bert(nn.Module):
    """Its weights are left undrawn, for pretrained ones to fill."""

    def __init__(self, config: Mapping[str, Any]) -> None:
        super().__init__()
        self.embeddings = _Embeddings(config)
        layers = nn.ModuleList(_Layer(config) for _ in range(config["num_hidden_layers"]))
        self.encoder: Any = nn.ModuleDict({"layer": layers})

    def forward(self, input_ids: Tensor, attention_mask: Tensor, token_type_ids: Tensor | None = None) -> tuple[Tensor]:
        states = self.embeddings(input_ids, torch.zeros_like(input_ids) if token_type_ids is None else token_type_ids)
        of_padding = (1 - attention_mask[:, None, None].to(states.dtype)) * torch.finfo(states.dtype).min
        for layer in self.encoder.layer:
            states = layer(states, of_padding)
        return (states,)


class _Embeddings(nn.Module):
    def __init__(self, config: Mapping[str, Any]) -> None:
        super().__init__()
        width = config["hidden_size"]
        self.word_embeddings = _table(config["vocab_size"], width, config.get("pad_token_id"))
        self.position_embeddings = _table(config["max_position_embeddings"], width)
        self.token_type_embeddings = _table(config["type_vocab_size"], width)
        self.LayerNorm = nn.LayerNorm(width, config["layer_norm_eps"])
        self.dropout = nn.Dropout(config["hidden_dropout_prob"])

    def forward(self, ids: Tensor, types: Tensor) -> Tensor:
        positions = self.position_embeddings(torch.arange(ids.shape[1], device=ids.device))
        return self.dropout(self.LayerNorm(self.word_embeddings(ids) + self.token_type_embeddings(types) + positions))


class _Layer(nn.Module):
    def __init__(self, config: Mapping[str, Any]) -> None:
        super().__init__()
        width, inner = config["hidden_size"], config["intermediate_size"]
        self.attention = nn.ModuleDict({"self": _Attention(config), "output": _Residual(width, config)})
        self.intermediate, self.output = nn.ModuleDict({"dense": _linear(width, inner)}), _Residual(inner, config)

    def forward(self, states: Tensor, of_padding: Tensor) -> Tensor:
        states = self.attention["output"](self.attention["self"](states, of_padding), states)
        return self.output(F.gelu(self.intermediate["dense"](states)), states)


class _Attention(nn.Module):
    """Written out, as torch's fused attention has no second derivative."""

    def __init__(self, config: Mapping[str, Any]) -> None:
        super().__init__()
        self.query, self.key, self.value = (_linear(config["hidden_size"], config["hidden_size"]) for _ in range(3))
        self.heads, self.dropout = config["num_attention_heads"], nn.Dropout(config["attention_probs_dropout_prob"])

    def forward(self, states: Tensor, of_padding: Tensor) -> Tensor:
        query, key, value = (
            layer(states).unflatten(-1, (self.heads, -1)).transpose(1, 2)
            for layer in (self.query, self.key, self.value)
        )
        shares = (query @ key.mT * query.shape[-1] ** -0.5 + of_padding).softmax(-1)
        return (self.dropout(shares) @ value).transpose(1, 2).flatten(2)


class _Residual(nn.Module):
    def __init__(self, inputs: int, config: Mapping[str, Any]) -> None:
        super().__init__()
        self.dense = _linear(inputs, config["hidden_size"])
        self.LayerNorm = nn.LayerNorm(config["hidden_size"], config["layer_norm_eps"])
        self.dropout = nn.Dropout(config["hidden_dropout_prob"])

    def forward(self, branch: Tensor, states: Tensor) -> Tensor:
        return self.LayerNorm(self.dropout(self.dense(branch)) + states)


def _table(rows: int, width: int, padding: int | None = None) -> nn.Embedding:
    return nn.Embedding.from_pretrained(torch.empty(rows, width), freeze=False, padding_idx=padding)


def _linear(inputs: int, outputs: int) -> nn.Linear:
    layer = nn.Linear(1, outputs)
    layer.in_features, layer.weight = inputs, nn.Parameter(torch.empty(outputs, inputs))
    return layer
