"""DINOv2 (Oquab et al. 2024, arXiv 2304.07193): its authors' weights, in timm's vision transformer."""

from typing import Literal

import torch
from torch import Tensor
from torch.nn import functional as F

from fewshot import weights
from fewshot.backbones.timm_model import TimmNetwork
from fewshot.config.options import Natural
from fewshot.data.dataset import ImageSize
from fewshot.data.preprocessing import Preprocessing
from fewshot.errors import UsageError, first_few

_PATCH = 14
_REGISTERS = "embeddings.register_tokens"
# Parts of a name in timm -> in the published file.
_OUTSIDE_BLOCKS = {
    "cls_token": "embeddings.cls_token",
    "reg_token": _REGISTERS,
    "patch_embed.proj": "embeddings.patch_embeddings.projection",
    "norm": "layernorm",
}
_IN_A_BLOCK = {
    "attn.proj": "attention.output.dense",
    "ls1.gamma": "layer_scale1.lambda1",
    "ls2.gamma": "layer_scale2.lambda1",
}


class DINOv2(TimmNetwork):
    """The features are the class token after the last norm.

    `registers` are the extra tokens of Darcet et al. 2024 (arXiv 2309.16588). Left unset, the name tells their number.
    """

    saw_imagenet = True

    def __init__(
        self,
        example_shape: tuple[int, ...],
        *,
        size: Literal["small", "base", "large"] = "small",
        name: str | None = None,  # null: facebook/dinov2-<size>; or another repository, or a folder
        image_size: ImageSize = 224,
        registers: Natural | None = None,  # null: 4 if the name says with-registers, else 0
    ) -> None:
        super().__init__()
        weights.require_extra()
        import timm

        if image_size % _PATCH:
            raise UsageError(f"DINOv2 reads patches of {_PATCH} px: backbone.image_size must be a multiple of that.")
        self.registers = registers_by_name(name) if registers is None else registers
        self.network = timm.create_model(
            f"vit_{size}_patch14_dinov2",
            img_size=image_size,
            num_classes=0,
            reg_tokens=self.registers,
            no_embed_class=self.registers > 0,
        )
        self.pretrained: str = name or f"facebook/dinov2-{'with-registers-' * (self.registers > 0)}{size}"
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
            if (registers := published[_REGISTERS].shape[1] if _REGISTERS in published else 0) != self.registers:
                raise UsageError(f"{self.pretrained} has {registers} registers. Set backbone.registers={registers}.")
            names = [name for name in self.network.state_dict() if name != "pos_embed"]
            state = {name: torch.cat([published.pop(part) for part in _published_names(name)]) for name in names}
            of_class, of_patches = published.pop("embeddings.position_embeddings").tensor_split([1], dim=1)
            state["pos_embed"] = self._resampled(of_patches)
            if registers:  # timm then has positions for the patches alone
                state["cls_token"] += of_class
            else:
                state["pos_embed"] = torch.cat([of_class, state["pos_embed"]], dim=1)
            self.network.load_state_dict(state)
        if unused := sorted(published.keys() - {"embeddings.mask_token"}):  # which only pretraining reads
            raise UsageError(
                f"{self.pretrained} has weights that this DINOv2 has no place for: {first_few(unused, 3)}."
            )

    def _resampled(self, positions: Tensor) -> Tensor:
        """[1, patches, width]. The weights are for 518 px, and those with registers expect antialiasing."""
        side, grid = round(positions.shape[1] ** 0.5), self.network.patch_embed.grid_size
        square = positions.mT.unflatten(2, (side, side))
        return F.interpolate(square, grid, mode="bicubic", antialias=self.registers > 0).flatten(2).mT


def registers_by_name(name: str | None) -> int:
    return 4 if "with-registers" in (name or "") else 0


def _published_names(name: str) -> list[str]:
    """Of the tensors that, joined, are timm's tensor of this name."""
    renamed = _IN_A_BLOCK if name.startswith("blocks.") else _OUTSIDE_BLOCKS
    name = name.replace("blocks.", "encoder.layer.")
    for ours, theirs in renamed.items():
        name = name.replace(ours, theirs)
    if "attn.qkv" in name:
        return [name.replace("attn.qkv", f"attention.attention.{part}") for part in ("query", "key", "value")]
    return [name]
