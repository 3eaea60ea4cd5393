"""What a text backbone is, apart from its weights. A run stores this, and so opens without the hub."""

from dataclasses import dataclass
from typing import Literal

Pooling = Literal["cls", "mean", "max", "last", "weighted_mean", "root_length_mean"]


@dataclass(frozen=True, kw_only=True)
class EncoderRecord:
    config: str  # of the network, as JSON
    tokenizer: str  # as JSON; see `backbones.tokenizer`
    mask_token: str
    pooling: Pooling
    unit_length: bool
    most_tokens: int | None = None  # that the model was made to read, where its files say
    lower_case: bool = False
    prompt: str = ""  # that stands before every sentence
    pools_prompt: bool = True
    second: "EncoderRecord | None" = None  # whose features are joined to this one's
