"""Models of `transformers` that embed images and text in one space: CLIP and SigLIP."""

import json
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from fewshot import weights
from fewshot.backbones.base import Backbone
from fewshot.backbones.hub_models import FILTERS, config_of, layer_blocks, pretrained_model
from fewshot.backbones.transformer import PLAIN, quietly
from fewshot.data.preprocessing import Preprocessing
from fewshot.errors import UsageError

KINDS = ("clip", "siglip")
_TEXTS_AT_ONCE = 64


class ImageText(Backbone):
    """The image half. `class_vectors.encoder`, with the same name, reads class names with the other."""

    def __init__(self, example_shape: tuple[int, ...], *, name: str) -> None:
        super().__init__()
        weights.require_extra("transformers")
        from transformers import AutoModel

        self.pretrained: str = name
        if not is_image_text(name):
            raise UsageError(f"backbone.name={name} is neither a CLIP nor a SigLIP model.")
        with quietly(), weights.loading(name):
            config = config_of(name)
            self._adopt(AutoModel.from_config(config, **PLAIN))
            self.built_from = weights.packed_files(name, "config.json", "preprocessor_config.json")
            stated = json.loads(weights.weights_file(name, "preprocessor_config.json").read_bytes())
            self.preprocessing = Preprocessing(
                size=config.vision_config.image_size,
                mean=tuple(stated["image_mean"]),
                std=tuple(stated["image_std"]),
                keep_aspect=config.model_type == "clip",  # SigLIP stretches an image to a square
                filter=FILTERS[stated.get("resample", 3)],
            )

    def load_pretrained(self) -> None:
        self._adopt(pretrained_model(self.pretrained))

    def forward(self, inputs: Tensor) -> Tensor:
        return self.projection(self.network(pixel_values=inputs).pooler_output)

    def parameter_blocks(self) -> list[list[nn.Parameter]]:
        return layer_blocks(self)

    def _adopt(self, model: Any) -> None:
        self.network, self.projection = model.vision_model, getattr(model, "visual_projection", nn.Identity())


def is_image_text(name: str) -> bool:
    weights.require_extra("transformers")
    with quietly(), weights.loading(name):
        return config_of(name).model_type in KINDS


class TextEncoder(nn.Module):
    """The text half, frozen."""

    def __init__(self, name: str) -> None:
        super().__init__()
        from transformers import AutoTokenizer

        model = pretrained_model(name).eval().requires_grad_(False)
        self.network, self.projection = model.text_model, getattr(model, "text_projection", nn.Identity())
        with quietly(), weights.loading(name):
            self._tokenizer: Any = AutoTokenizer.from_pretrained(**weights.address(name), trust_remote_code=False)
        self.width, self._length = (
            model.config.text_config.hidden_size,
            model.config.text_config.max_position_embeddings,
        )
        # SigLIP reads the last position, and was trained with all of them filled and none masked.
        self._fills_all = model.config.model_type == "siglip"
        self._first_word = len(self._tokenizer("").input_ids) - 1  # CLIP has a token before it

    def tokenize(self, texts: Sequence[str], room: int = 0) -> Tensor:
        """With `room` for so many vectors of context before the first word."""
        if self._length - room < self._first_word + 2:
            raise UsageError(f"The text encoder reads {self._length} tokens, so the context leaves no room for a name.")
        rows = self._tokenizer(list(texts), truncation=True, max_length=self._length - room).input_ids
        ids = [[*row[: self._first_word], *[0] * room, *row[self._first_word :]] for row in rows]
        length = self._length if self._fills_all else max(map(len, ids))
        return torch.tensor([row + [self._tokenizer.pad_token_id] * (length - len(row)) for row in ids])

    def forward(self, ids: Tensor, context: Tensor | None = None) -> Tensor:
        def with_context(_layer: nn.Module, _ids: object, words: Tensor) -> Tensor:
            if context is None:
                return words
            before, _, after = words.tensor_split([self._first_word, self._first_word + len(context)], 1)
            return torch.cat([before, context.expand(len(words), -1, -1), after], 1)

        with self.network.embeddings.token_embedding.register_forward_hook(with_context):
            pooled = [self.network(input_ids=part).pooler_output for part in ids.split(_TEXTS_AT_ONCE)]
        return self.projection(torch.cat(pooled))


@torch.no_grad()
def embed_texts(texts: Sequence[str], name: str) -> Tensor:
    encoder = TextEncoder(name)
    return encoder(encoder.tokenize(texts))
