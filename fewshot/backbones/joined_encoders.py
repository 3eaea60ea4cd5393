"""A multilingual sentence encoder, beside one that knows a single language better."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fewshot import weights
from fewshot.backbones.base import TextBackbone
from fewshot.backbones.transformer import TokenCount, Transformer
from fewshot.data.text.encoder import EncoderRecord, Pooling
from fewshot.data.text.sentences import Sentence
from fewshot.errors import UsageError

BETWEEN_NAMES = " + "


class JoinedEncoders(TextBackbone):
    """The features of both, each at the same length. Each reads its own tokens, as [examples, 2 + 2, tokens]."""

    def __init__(
        self,
        record: EncoderRecord | None,
        *,
        name: str,
        pooling: Pooling | None = None,  # of both; null: each one's own
        max_tokens: TokenCount | None = 128,
    ) -> None:
        super().__init__()
        if len(names := name.split(BETWEEN_NAMES)) != 2:
            raise UsageError(f"backbone.name must be 'MULTILINGUAL{BETWEEN_NAMES}OTHER', two encoders, and not {name}.")
        self.first, self.second = (
            Transformer(own, name=each, pooling=pooling, max_tokens=max_tokens)
            for own, each in zip((record, record and record.second), names, strict=True)
        )
        self.pretrained, self.record = name, replace(self.first.record, second=self.second.record)
        self.features_of_any_language = self.first.width
        self.most_tokens = min(self.first.most_tokens, self.second.most_tokens)
        self.max_tokens = min(self.first.max_tokens, self.second.max_tokens)

    @property
    def _parts(self) -> tuple[Transformer, Transformer]:
        self.first.max_tokens = self.second.max_tokens = self.max_tokens
        return self.first, self.second

    def load_pretrained(self) -> None:
        for part in self._parts:
            part.load_pretrained()
        commits = [weights.commit_of(part.pretrained) for part in self._parts]
        self.revision = BETWEEN_NAMES.join(map(str, commits)) if all(commits) else None

    def tokenize(self, sentences: Sequence[Sentence]) -> Tensor:
        return side_by_side([part.tokenize(sentences) for part in self._parts])

    def cuts(self, sentence: Sentence) -> bool:
        return any(part.cuts(sentence) for part in self._parts)

    def portable_tokenizers(self) -> list[str | None]:
        return [each for part in self._parts for each in part.portable_tokenizers()]

    def forward(self, inputs: Tensor) -> Tensor:
        features = [F.normalize(part(own), dim=-1) for part, own in zip(self._parts, inputs.split(2, 1), strict=True)]
        return torch.cat(features, -1) / 2**0.5

    def parameter_blocks(self) -> list[list[nn.Parameter]]:
        """The two networks' last layers make the last block, and so on backwards."""
        short, long = sorted((part.parameter_blocks() for part in self._parts), key=len)
        return [one + other for one, other in zip([[]] * (len(long) - len(short)) + short, long, strict=True)]

    def feed_forward_parameters(self) -> list[nn.Parameter]:
        return [each for part in self._parts for each in part.feed_forward_parameters()]


def side_by_side(tokens: Sequence[Tensor]) -> Tensor:
    """Those of each tokenizer, padded to one length."""
    length: Any = tokens[0].shape[-1] if len(tokens) == 1 else torch.sym_max(*(each.shape[-1] for each in tokens))
    return torch.cat([F.pad(each, (0, length - each.shape[-1])) for each in tokens], 1)
