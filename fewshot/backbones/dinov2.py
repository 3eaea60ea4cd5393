"""DINOv2 (Oquab et al. 2024, arXiv 2304.07193): its authors' weights, in timm's vision transformer."""

from collections.abc import Mapping
from typing import Literal

import torch
from torch import Tensor
from torch.nn import functional as F

from fewshot import weights
from fewshot.backbones.timm_model import TimmNetwork
from fewshot.data.dataset import ImageSize
from fewshot.data.preprocessing import Preprocessing
from fewshot.errors import UsageError

_PATCH = 14
# Parts of a name in timm -> in the published file.
_OUTSIDE_BLOCKS = {
    "cls_token": "embeddings.cls_token",
    "patch_embed.proj": "embeddings.patch_embeddings.projection",
    "norm": "layernorm",
}
_IN_A_BLOCK = {
    "attn.proj": "attention.output.dense",
    "ls1.gamma": "layer_scale1.lambda1",
    "ls2.gamma": "layer_scale2.lambda1",
}


class DINOv2(TimmNetwork):
    """The features are the class token after the last norm."""

    saw_imagenet = True

    def __init__(
        self,
        example_shape: tuple[int, ...],
        *,
        size: Literal["small", "base", "large"] = "small",
        name: str | None = None,
        image_size: ImageSize = 224,
    ) -> None:
        super().__init__()
        weights.require_extra()
        import timm

        if image_size % _PATCH:
            raise UsageError(f"DINOv2 reads patches of {_PATCH} px: backbone.image_size must be a multiple of that.")
        self.network = timm.create_model(f"vit_{size}_patch14_dinov2", img_size=image_size, num_classes=0)
        self.pretrained: str = name or f"facebook/dinov2-{size}"
        self.preprocessing = Preprocessing(
            size=image_size,
            mean=(0.485, 0.456, 0.406),
            std=(0.229, 0.224, 0.225),
            crop=224 / 256,
            keep_aspect=True,
            filter="bicubic",
        )

    def load_pretrained(self) -> None:
        from safetensors.torch import load_file

        with weights.loading(self.pretrained):
            published = load_file(weights.weights_file(self.pretrained, "model.safetensors"))
            if published["embeddings.cls_token"].shape != self.network.cls_token.shape:
                raise UsageError(f"{self.pretrained} has another width than this backbone.size. Set that to match.")
            self.network.load_state_dict({name: self._published(name, published) for name in self.network.state_dict()})

    def _published(self, name: str, published: Mapping[str, Tensor]) -> Tensor:
        if name == "pos_embed":
            return _resampled(published["embeddings.position_embeddings"], self.network.patch_embed.grid_size)
        renamed = _IN_A_BLOCK if name.startswith("blocks.") else _OUTSIDE_BLOCKS
        name = name.replace("blocks.", "encoder.layer.")
        for ours, theirs in renamed.items():
            name = name.replace(ours, theirs)
        if "attn.qkv" in name:
            parts = (name.replace("attn.qkv", f"attention.attention.{part}") for part in ("query", "key", "value"))
            return torch.cat([published[part] for part in parts])
        return published[name]


def _resampled(positions: Tensor, grid: tuple[int, int]) -> Tensor:
    """The weights are for 518 px. [1, 1 + patches, width], the class token's first."""
    of_class, of_patches = positions.tensor_split([1], dim=1)
    side = round(of_patches.shape[1] ** 0.5)
    resampled = F.interpolate(of_patches.mT.unflatten(2, (side, side)), grid, mode="bicubic")
    return torch.cat([of_class, resampled.flatten(2).mT], dim=1)
