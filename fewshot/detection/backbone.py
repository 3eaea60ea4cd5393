"""An open-vocabulary detector, whose regions a method classifies."""

import json
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from fewshot import weights
from fewshot.backbones.base import Backbone
from fewshot.backbones.hub_models import FILTERS, config_of
from fewshot.backbones.precision import in_its_precision
from fewshot.backbones.transformer import PLAIN_WEIGHTS, quietly
from fewshot.data.preprocessing import Preprocessing
from fewshot.errors import UsageError


class OwlViT(Backbone):
    """Minderer et al. 2022 (arXiv 2205.06230). Each patch of an image gives a region: a box, and a token.

    An example is a region's token. Its features are those that the detector compares with names, at unit length.
    """

    modality = "boxes"
    preprocessing: Preprocessing

    def __init__(self, example_shape: tuple[int, ...], *, name: str) -> None:
        super().__init__()
        weights.require_extra("transformers", "detection", "Boxes")
        from transformers import OwlViTForObjectDetection

        self.pretrained: str = name
        with quietly(), weights.loading(name):
            if (config := config_of(name)).model_type != "owlvit":
                raise UsageError(f"backbone.name={name} is a {config.model_type}, and not an OWL-ViT.")
            config.text_config.num_hidden_layers = 0  # only to be dropped
            config = type(config).from_dict(config.to_dict(), attn_implementation="eager")
            self._adopt(OwlViTForObjectDetection(config))
            self.built_from = weights.packed_files(name, "config.json", "preprocessor_config.json")
            stated = json.loads(weights.weights_file(name, "preprocessor_config.json").read_bytes())
            mean, std, resample = tuple(stated["image_mean"]), tuple(stated["image_std"]), stated.get("resample", 3)
        self.preprocessing = Preprocessing(
            size=config.vision_config.image_size, mean=mean, std=std, filter=FILTERS[resample]
        )
        self.width: int = config.vision_config.hidden_size

    def load_pretrained(self) -> None:
        self._adopt(self._published())

    def forward(self, inputs: Tensor) -> Tensor:
        return F.normalize(self.network.class_head.dense0(inputs), dim=-1)

    def regions(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """[images, regions, 4] as left, top, right and bottom in shares of the sides; and [images, regions, width]."""
        grid = self._tokens(images)
        centres, sizes = self.network.box_predictor(tokens := grid.flatten(1, 2), grid).chunk(2, -1)
        return torch.cat([centres - sizes / 2, centres + sizes / 2], -1).clamp(0, 1), tokens

    def name_logits(self, tokens: Tensor, name_vectors: Tensor) -> Tensor:
        """The detector's own answer: [regions, names]"""
        return self.network.class_head(tokens[None], name_vectors[None], None)[0][0]

    @torch.no_grad()
    def name_vectors(self, texts: Sequence[str]) -> Tensor:
        from transformers import AutoTokenizer

        model = self._published().owlvit
        with quietly(), weights.loading(self.pretrained):
            tokenizer: Any = AutoTokenizer.from_pretrained(**weights.address(self.pretrained), trust_remote_code=False)
        most = model.config.text_config.max_position_embeddings
        words = tokenizer(list(texts), padding="max_length", truncation=True, max_length=most, return_tensors="pt")
        return model.text_projection(model.text_model(words.input_ids, words.attention_mask).pooler_output)

    @in_its_precision
    def _tokens(self, images: Tensor) -> Tensor:
        return self.network.image_embedder(images)[0]

    def _published(self) -> Any:
        from transformers import OwlViTForObjectDetection

        with quietly(), weights.loading(self.pretrained):
            loaded: Any = OwlViTForObjectDetection.from_pretrained(**weights.address(self.pretrained), **PLAIN_WEIGHTS)
        model, told = loaded
        weights.require_all_loaded(self.pretrained, told["missing_keys"], ())
        return model

    def _adopt(self, network: Any) -> None:
        self.network = network
        del network.owlvit.text_model, network.owlvit.text_projection, network.owlvit.visual_projection
