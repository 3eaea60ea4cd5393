"""A vision transformer as transformers publishes it: ViT, DeiT, DINO, and DINOv2 at any size."""

import json
from typing import Any

from torch import Tensor, nn

from fewshot import weights
from fewshot.backbones.base import Backbone
from fewshot.backbones.hub_models import config_of, layer_blocks, preprocessing_of, pretrained_model
from fewshot.backbones.transformer import PLAIN, quietly
from fewshot.errors import UsageError

KINDS = ("vit", "deit", "dinov2", "dinov2_with_registers")


class ViT(Backbone):
    """The features are the class token after the last norm."""

    saw_imagenet = True

    def __init__(self, example_shape: tuple[int, ...], *, name: str) -> None:
        super().__init__()
        weights.require_extra("transformers")
        from transformers import AutoModel

        self.pretrained: str = name
        with quietly(), weights.loading(name):
            if (config := config_of(name)).model_type not in KINDS:
                raise UsageError(f"backbone.name={name} is a {config.model_type}, and not one of {', '.join(KINDS)}.")
            self._adopt(AutoModel.from_config(config, **PLAIN))
            self.built_from = weights.packed_files(name, "config.json", "preprocessor_config.json")
            stated = json.loads(weights.weights_file(name, "preprocessor_config.json").read_bytes())
            self.preprocessing = preprocessing_of(stated, config.image_size)

    def load_pretrained(self) -> None:
        self._adopt(pretrained_model(self.pretrained, unneeded=("pooler", "classifier")))

    def forward(self, inputs: Tensor) -> Tensor:
        return self.network(pixel_values=inputs).last_hidden_state[:, 0]

    def parameter_blocks(self) -> list[list[nn.Parameter]]:
        return layer_blocks(self)

    def _adopt(self, network: Any) -> None:
        self.network, network.pooler = network, None
        if getattr(network.embeddings, "mask_token", None) is not None:  # only pretraining reads it
            network.embeddings.mask_token.requires_grad_(False)
