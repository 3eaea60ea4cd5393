"""Any image model of the timm library (Wightman 2019), without its classifier."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from logging.handlers import BufferingHandler
from typing import Any

from torch import Tensor, nn

from fewshot import weights
from fewshot.backbones.base import Backbone
from fewshot.data.dataset import ImageSize
from fewshot.data.preprocessing import Preprocessing
from fewshot.errors import UsageError, did_you_mean

# timm's tags name the data, or else the self-supervised method, whose published weights were trained on ImageNet.
# The mixtures behind DINOv2, DINOv3 (LVD) and EVA (m30m, m38m) include it.
_IMAGENET = re.compile(r"inw?(1|12|21|22)k|imagenet|lvd\d+m|m3[08]m|[._ ](dino|(fc)?mae)\b")
_IMAGENET_CLASS_COUNTS = (1000, 1001, 11821, 21841, 21843)


class TimmNetwork(Backbone):
    network: Any

    def forward(self, inputs: Tensor) -> Tensor:
        return self.network(inputs)

    def feature_map(self, inputs: Tensor) -> Tensor:
        if not hasattr(self.network, "forward_intermediates"):
            raise NotImplementedError
        return self.network.forward_intermediates(inputs, indices=1, norm=True, intermediates_only=True)[0]

    def parameter_blocks(self) -> list[list[nn.Parameter]]:
        """The stem, then each residual or transformer block."""
        from timm.models import group_parameters

        groups = group_parameters(self.network, self.network.group_matcher(coarse=False), return_values=True)
        return [groups[number] for number in sorted(groups)]


class Timm(TimmNetwork):
    """`name` is one of timm's (resnet18.a1_in1k), a repository of the hub, or a folder with its files.

    Unless it is `pretrained`, the network starts at random and reads the data set's images as any other backbone.
    """

    def __init__(
        self,
        example_shape: tuple[int, ...],
        *,
        name: str,
        image_size: ImageSize | None = None,  # null: the size that it was trained at
        pretrained: bool = True,  # false: the network alone, to train from scratch
    ) -> None:
        super().__init__()
        weights.require_extra()
        import timm

        name = weights.without_prefix(name)
        self.name, self._options = name, {"num_classes": 0}
        self._address = f"local-dir:{name}" if weights.is_folder(name) else f"hf-hub:{name}" if "/" in name else name
        if self._address == name and not timm.is_model(name):
            advice = did_you_mean(name, timm.list_pretrained())
            raise UsageError(f"backbone.name={name} is neither a model of timm nor a folder.{advice}")
        self._create(pretrained=False)
        config = self.network.pretrained_cfg
        self.built_from = weights.packed_files(name, "config.json") if self._address != name else {}
        if not pretrained:
            if image_size:
                raise UsageError("A network that is not pretrained reads images at dataset.image_size. Set that.")
            self._options |= {"in_chans": example_shape[0]}
            self._options |= {"img_size": example_shape[1]} if config.get("fixed_input_size") else {}
            self._create(pretrained=False)
            return
        if image_size and config.get("fixed_input_size"):
            self._options["img_size"] = image_size
            self._create(pretrained=False)

        self.pretrained = name
        self.saw_imagenet = saw_imagenet(name, config)
        self.preprocessing = _preprocessing(name, timm.data.resolve_model_data_config(self.network), image_size)

    def load_pretrained(self) -> None:
        if not self.pretrained:
            return
        with _unloaded_keys() as keys:
            self._create(pretrained=True)
        weights.require_all_loaded(self.name, keys["Missing"], keys["Unexpected"])
        if self._address == self.name:  # one of timm's own names stands for a repository
            self.revision = weights.commit_of(self.network.pretrained_cfg.get("hf_hub_id") or "")

    def _create(self, pretrained: bool) -> None:
        import timm

        with weights.loading(self.name):
            self.network = timm.create_model(self._address, pretrained=pretrained, **self._options)  # type: ignore[arg-type]


def saw_imagenet(name: str, config: dict[str, Any]) -> bool:
    tag = config.get("tag")
    return bool(_IMAGENET.search(f"{name} {tag}")) or (not tag and config.get("num_classes") in _IMAGENET_CLASS_COUNTS)


@contextmanager
def _unloaded_keys() -> Iterator[dict[str, list[str]]]:
    """Without a classifier timm loads whatever fits, and tells of the rest only in its log."""
    keys: dict[str, list[str]] = {"Missing": [], "Unexpected": []}
    logger, heard = logging.getLogger("timm"), BufferingHandler(1000)
    level, propagated = logger.level, logger.propagate
    logger.setLevel(logging.INFO)
    logger.propagate = False
    logger.addHandler(heard)
    try:
        yield keys
    finally:
        logger.removeHandler(heard)
        logger.setLevel(level)
        logger.propagate = propagated
    for record in heard.buffer:
        if told := re.match(r"(Missing|Unexpected) keys \((.*?)\) ", record.getMessage()):
            keys[told[1]] += told[2].split(", ")


def _preprocessing(name: str, config: dict[str, Any], image_size: int | None) -> Preprocessing:
    _, height, width = config["input_size"]
    if height != width or config["crop_mode"] not in ("center", "squash"):
        raise UsageError(f"backbone.name={name} expects padded or oblong inputs, and only square crops are supported.")
    return Preprocessing(
        size=image_size or height,
        mean=tuple(config["mean"]),
        std=tuple(config["std"]),
        crop=min(config["crop_pct"], 1.0),
        keep_aspect=config["crop_mode"] == "center",
        filter=config["interpolation"],
    )
