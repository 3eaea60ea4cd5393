"""What the image models of transformers have in common."""

from collections.abc import Mapping, Sequence
from typing import Any

from torch import nn

from fewshot import weights
from fewshot.backbones.transformer import PLAIN_WEIGHTS, quietly
from fewshot.data.preprocessing import Filter, Preprocessing

FILTERS: dict[int, Filter] = {0: "nearest", 1: "lanczos", 2: "bilinear", 3: "bicubic"}  # Pillow's numbers


def config_of(name: str) -> Any:
    from transformers import AutoConfig

    return AutoConfig.from_pretrained(**weights.address(name), trust_remote_code=False)


def pretrained_model(name: str, unneeded: tuple[str, ...] = ()) -> Any:
    """The weights whose names have one of the words in `unneeded` may be missing or left over."""
    from transformers import AutoModel

    with quietly(), weights.loading(name):
        model, told = AutoModel.from_pretrained(**weights.address(name), **PLAIN_WEIGHTS)
    missing, unused = (
        [key for key in told[kind] if not any(word in key for word in unneeded)]
        for kind in ("missing_keys", "unexpected_keys")
    )
    weights.require_all_loaded(name, missing, unused)
    return model


def preprocessing_of(stated: Mapping[str, Any], default_size: int) -> Preprocessing:
    """From preprocessor_config.json, where a size is a number, a height and a width, or the shorter side."""

    def side(size: Any) -> int:
        return int(next(iter(size.values())) if isinstance(size, dict) else size)

    resized = stated.get("size", default_size)
    size = side(stated["crop_size"] if stated.get("do_center_crop") else resized)
    return Preprocessing(
        size=size,
        mean=tuple(stated.get("image_mean", [0.5] * 3)),
        std=tuple(stated.get("image_std", [0.5] * 3)),
        crop=min(size / side(resized), 1),
        keep_aspect=isinstance(resized, dict) and "shortest_edge" in resized,
        filter=FILTERS[stated.get("resample", 2)],
    )


def layer_blocks(backbone: nn.Module) -> list[list[nn.Parameter]]:
    """What comes before the layers, then each layer. What follows them goes with the last."""
    stack: Sequence[nn.Module] = list(next(part for part in backbone.modules() if isinstance(part, nn.ModuleList)))
    layers, ordered = [list(layer.parameters()) for layer in stack], list(backbone.parameters())
    first = next(place for place, parameter in enumerate(ordered) if parameter is layers[0][0])
    return [ordered[:first], *layers[:-1], ordered[first + sum(map(len, layers[:-1])) :]]
