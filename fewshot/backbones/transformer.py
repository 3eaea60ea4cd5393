"""Any BERT-like encoder of Hugging Face's `transformers` (Wolf et al. 2020)."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated, Any

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional as F

from fewshot import weights
from fewshot.backbones.base import TextBackbone
from fewshot.backbones.bert import Bert, is_plain_bert
from fewshot.backbones.published_encoder import published_encoder
from fewshot.backbones.tokenizer import from_json
from fewshot.data.batching import kind_of
from fewshot.data.text.encoder import EncoderRecord, Pooling
from fewshot.data.text.sentences import MASK, UNKNOWN, Sentence, tidy

TokenCount = Annotated[int, Field(ge=8)]
_TOKENS_AT_ONCE = {"cpu": (2**8, 2**11), "gpu": (2**13, 2**15)}  # the fewest worth a pass of their own, and the most
_LEAST_FILLED = 0.75
_USUAL_POSITIONS = 512
_MOST_SPECIAL_TOKENS = 8
_MOST_CHARACTERS_A_TOKEN = 100
_OF_ATTENTION = re.compile(r"attention|attn|sa_layer_norm")
# Plain attention has a second derivative, and keeps a config from naming a kernel to download.
PLAIN: dict[str, Any] = {"attn_implementation": "eager", "dtype": torch.float32, "trust_remote_code": False}
# On a GPU, transformers would otherwise fetch kernels from the hub, and run them.
PLAIN_WEIGHTS: dict[str, Any] = PLAIN | {"use_kernels": False, "output_loading_info": True}


class Transformer(TextBackbone):
    """The features are the last layer's first token, or a pool of all tokens. BERT's pooler is left out."""

    def __init__(
        self,
        record: EncoderRecord | None,
        *,
        name: str,
        pooling: Pooling | None = None,  # null: a sentence encoder's own, else cls
        # a longer sentence, or pair, is cut; null, and always in predict: the model's own limit
        max_tokens: TokenCount | None = 128,
    ) -> None:
        super().__init__()
        weights.require_extra("transformers")
        self.pretrained: str = name
        with weights.loading(name, is_stored=record is not None):
            self.record = record or quietly()(published_encoder)(name, pooling)
            self._config = json.loads(self.record.config)
            self.network: Any = Bert(self._config) if is_plain_bert(self._config) else self._of_the_library()
            self._tokenizer = from_json(self.record.tokenizer)
        self.width: int = self._config.get("hidden_size") or self._config.get("dim")
        # The prompt's tokens and the first special one, as sentence-transformers counts them.
        is_left_out = self.record.prompt and not self.record.pools_prompt
        self._unpooled = len(self._encoded(Sentence(""), _USUAL_POSITIONS)[0]) - 1 if is_left_out else 0
        # RoBERTa and its kin count positions from behind the padding token's id.
        first_position = getattr(getattr(self.network, "embeddings", None), "padding_idx", -1) + 1
        positions = self._config.get("max_position_embeddings", max_tokens or _USUAL_POSITIONS) - first_position
        self.most_tokens = min(self.record.most_tokens or positions, positions)
        self.max_tokens = min(max_tokens or self.most_tokens, positions)

    def load_pretrained(self) -> None:
        from transformers import AutoConfig, AutoModel

        with quietly(), weights.loading(self.pretrained):
            network, told = AutoModel.from_pretrained(
                **weights.address(self.pretrained), config=AutoConfig.for_model(**self._config), **PLAIN_WEIGHTS
            )
        missing, unused = (
            [name for name in told[kind] if "pooler" not in name] for kind in ("missing_keys", "unexpected_keys")
        )
        weights.require_all_loaded(self.pretrained, missing, unused)
        self.network.load_state_dict(_without_pooler(network).state_dict(), assign=True)

    def tokenize(self, sentences: Sequence[Sentence]) -> Tensor:
        encoded = [self._encoded(sentence, self.max_tokens) for sentence in sentences]
        rows = np.zeros((len(encoded), 2, max(len(ids) for ids, _ in encoded)), np.int64)
        for row, (ids, types) in zip(rows, encoded, strict=True):
            row[:, : len(ids)] = ids, np.add(types, 1)
        return torch.from_numpy(rows)

    def cuts(self, sentence: Sentence) -> bool:
        # A token takes a byte or more, so most sentences need not be tokenised for this.
        could = (
            len(f"{2 * self.record.prompt}{sentence.text}{sentence.second}".encode()) + _MOST_SPECIAL_TOKENS
            > self.max_tokens
        )
        return could and len(self._encoded(sentence, self.max_tokens + 1)[0]) > self.max_tokens

    def portable_tokenizers(self) -> list[str | None]:
        return [self._tokenizer.portable(self.max_tokens, self.record.prompt, self.record.lower_case)]

    def _encoded(self, sentence: Sentence, limit: int) -> tuple[list[int], list[int]]:
        def text(raw: str) -> str:
            cut = self.record.prompt + tidy(raw[: limit * _MOST_CHARACTERS_A_TOKEN])
            cut = cut.lower() if self.record.lower_case else cut
            return cut.replace(MASK, self.record.mask_token).replace(UNKNOWN, self._tokenizer.unknown_token or UNKNOWN)

        return self._tokenizer.encode(
            text(sentence.text), text(sentence.second) if sentence.second.strip() else None, limit
        )

    def forward(self, inputs: Tensor) -> Tensor:
        """Sentences of like length go through together, each group with just the padding that it needs."""
        if torch.compiler.is_compiling():  # an exported graph cannot depend on the lengths
            return self._pooled(*inputs.unbind(1))
        lengths, order = (inputs[:, 1] > 0).sum(-1).sort(descending=True, stable=True)
        groups = _groups(lengths.tolist(), *_TOKENS_AT_ONCE[kind_of(inputs.device)])
        features = [self._pooled(*inputs[order[group], :, :length].unbind(1)) for group, length in groups]
        return torch.cat(features)[order.argsort()]

    def parameter_blocks(self) -> list[list[nn.Parameter]]:
        """The embeddings, then each layer. What follows the layers goes with the last."""
        blocks: list[list[nn.Parameter]] = [[], *([] for _ in self._layers())]
        homes = {value: place for place, layer in enumerate(self._layers(), 1) for value in layer.parameters()}
        place = 0
        for parameter in self.parameters():
            place = homes.get(parameter, place)
            blocks[place].append(parameter)
        return blocks

    def feed_forward_parameters(self) -> list[nn.Parameter]:
        named = (pair for layer in self._layers() for pair in layer.named_parameters())
        return [parameter for name, parameter in named if not _OF_ATTENTION.search(name)]

    def _pooled(self, ids: Tensor, segments: Tensor) -> Tensor:
        present = segments > 0
        types = {"token_type_ids": (segments == 2).long()} if self._config.get("type_vocab_size", 0) > 1 else {}
        states = self.network(input_ids=ids, attention_mask=present.long(), **types)[0]
        if self._unpooled:
            present = present & (torch.arange(ids.shape[1], device=ids.device) >= self._unpooled)
        pooled = _pool(states, present[..., None], self.record.pooling)
        return F.normalize(pooled, dim=-1) if self.record.unit_length else pooled

    def _layers(self) -> nn.ModuleList:
        return next(module for module in self.network.modules() if isinstance(module, nn.ModuleList))

    def _of_the_library(self) -> nn.Module:
        from transformers import AutoConfig, AutoModel

        with quietly():
            return _without_pooler(AutoModel.from_config(AutoConfig.for_model(**self._config), **PLAIN))


def _without_pooler(network: Any) -> nn.Module:
    if hasattr(network, "pooler"):
        network.pooler = None
    return network


def _pool(states: Tensor, present: Tensor, pooling: Pooling) -> Tensor:
    """[sentences, tokens, features] -> [sentences, features]"""
    if pooling == "cls":
        return states[:, 0].clone()  # or a view of the first token would keep all the others in memory
    if pooling == "max":
        return states.masked_fill(~present, -torch.inf).amax(1)
    places = present * torch.arange(1, states.shape[1] + 1, device=states.device)[:, None]
    shares = {"weighted_mean": places, "last": places == places.amax(1, keepdim=True)}.get(pooling, present)
    total = shares.sum(1, keepdim=True)
    return (states * (shares / (total.sqrt() if pooling == "root_length_mean" else total))).sum(1)


def _groups(lengths: list[int], fewest: int, most: int) -> Iterator[tuple[slice, int]]:
    """Runs of the falling `lengths`, each with its longest."""
    start = 0
    for end, length in enumerate(lengths):
        longest = lengths[start]
        tokens = (end - start) * longest
        if tokens >= most or (tokens >= fewest and length < _LEAST_FILLED * longest):
            yield slice(start, end), longest
            start = end
    yield slice(start, None), lengths[start]


@contextmanager
def quietly() -> Iterator[None]:
    """The library lists the pretraining head's unused weights as a warning."""
    from transformers.utils import logging

    level, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(level)
        if had_bars:
            logging.enable_progress_bar()
