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


@torch.no_grad()
def embed_texts(texts: Sequence[str], name: str) -> Tensor:
    from transformers import AutoTokenizer

    model = pretrained_model(name).eval()
    with quietly(), weights.loading(name):
        tokenizer: Any = AutoTokenizer.from_pretrained(**weights.address(name), trust_remote_code=False)
    # SigLIP reads the last position, and was trained with all of them filled and none masked.
    length = model.config.text_config.max_position_embeddings
    ids = tokenizer(
        list(texts), padding="max_length", truncation=True, max_length=length, return_tensors="pt"
    ).input_ids
    pooled = torch.cat([model.text_model(input_ids=part).pooler_output for part in ids.split(_TEXTS_AT_ONCE)])
    return getattr(model, "text_projection", nn.Identity())(pooled)
