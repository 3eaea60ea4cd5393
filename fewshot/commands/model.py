"""A method on its backbone, on the device: all of a job that needs no data."""

from dataclasses import dataclass
from pathlib import Path

import torch

from fewshot.backbones.base import TextBackbone
from fewshot.backbones.freezing import let_features_through
from fewshot.commands.origin import Origin
from fewshot.config.component import Component, backbone_use, component
from fewshot.config.schema import Settings
from fewshot.data.base import Sizes
from fewshot.data.text.sentences import Sentence
from fewshot.engine.allocator import reuse_freed_memory
from fewshot.engine.devices import place
from fewshot.errors import UsageError
from fewshot.methods.base import Method, Setup
from fewshot.runs.checkpoints import Checkpoint
from fewshot.runs.folder import checkpoints_of
from fewshot.runs.layout import CONFIG
from fewshot.runs.results import is_finished

_NO_STATISTICS = "The run of backbone.init_from normalises within each task, and keeps no statistics for batch norm."


@dataclass(frozen=True)
class Model:
    settings: Settings
    origin: Origin
    method: Method
    device: torch.device
    checkpoint: Checkpoint | None  # of the run that is being read
    frozen_features: int | None  # their size, where the method can be handed features in place of inputs

    @property
    def starts_from_weights(self) -> bool:
        return bool(self.method.backbone.pretrained or backbone_use(self.settings.backbone).init_from)

    def require_usable_untrained(self, cure: str) -> None:
        if self.method.has_learned_head:
            name = self.settings.choices.method
            raise UsageError(f"method={name} scores with a learned head, which would be untrained. {cure}")
        if self.origin.without_statistics:
            raise UsageError(f"{_NO_STATISTICS} {cure}")


def build_model(
    settings: Settings, origin: Origin, device: torch.device, sizes: Sizes, run: Path | None = None
) -> Model:
    kind: Component[Method] = component("method", settings.method, Method)
    backbone, as_maps = origin.backbone, kind.cls.needs_feature_maps
    if origin.without_statistics & backbone.frozen_modules:
        raise UsageError(
            f"{_NO_STATISTICS} So the blocks that it trained cannot be frozen: train them again, with "
            "backbone.frozen=false or its backbone.trained_blocks."
        )
    if run and origin.earlier:
        sizes = origin.earlier.record.sizes
    _require_fitting_shot(settings, kind.cls)
    reuse_freed_memory()

    feature_shape = _feature_shape(origin, as_maps, settings)
    episode = settings.episode
    inputs = origin.preprocessing.shape if origin.preprocessing else ()
    shot = episode.train_shot or episode.shot
    method = kind.build(backbone, Setup(feature_shape, episode.way, train_shot=shot, input_shape=inputs, **vars(sizes)))
    if not any(parameter.requires_grad for parameter in method.parameters()):
        method.trains_on = "nothing"
    checkpoint = _checkpoint(run, settings) if run else None
    if checkpoint:
        checkpoint.restore(method, built_from=CONFIG)
    place(method, device, settings.precision)
    takes_features = backbone.is_frozen and not as_maps and not method.needs_inputs
    if takes_features:
        let_features_through(backbone)
    return Model(settings, origin, method, device, checkpoint, feature_shape[0] if takes_features else None)


def _require_fitting_shot(settings: Settings, method: type[Method]) -> None:
    name, has_support = settings.choices.method, method.classes_from == "support"
    if has_support != bool(settings.episode.shot):
        wanted = "at least 1" if has_support else "0"
        raise UsageError(f"'episode.shot' must be {wanted} for method={name}, not {settings.episode.shot}.")


def _checkpoint(run: Path, settings: Settings) -> Checkpoint:
    checkpoints, which = checkpoints_of(run), settings.eval.checkpoint
    if not is_finished(run) and not checkpoints.has(which):
        other = ", or pass eval.checkpoint=last" if checkpoints.has("last") else ""
        raise UsageError(f"{run} has no {which} checkpoint yet. Let it train on{other}.")
    return checkpoints.load(which)


@torch.no_grad()
def _feature_shape(origin: Origin, as_maps: bool, settings: Settings) -> tuple[int, ...]:
    names, backbone = settings.choices, origin.backbone.eval()
    if isinstance(backbone, TextBackbone):
        trial = backbone.tokenize([Sentence("a"), Sentence("a", "b")])
    else:
        assert origin.preprocessing
        trial = torch.zeros(2, *origin.preprocessing.shape)
    try:
        features = (backbone.feature_map if as_maps else backbone)(trial)
    except NotImplementedError:
        raise UsageError(
            f"method={names.method} needs feature maps, and backbone={names.backbone} gives only vectors."
        ) from None
    except (RuntimeError, AssertionError) as error:
        if origin.preprocessing is None:
            raise UsageError(f"backbone.name={backbone.pretrained} cannot read a sentence: {error}") from error
        raise UsageError(
            f"backbone={names.backbone} cannot take inputs of shape {list(trial.shape[1:])}: {error}\n"
            f"Raise {'backbone' if backbone.preprocessing else 'dataset'}.image_size, or choose another backbone."
        ) from error
    if features.ndim != (4 if as_maps else 2):
        wanted = "[examples, channels, height, width]" if as_maps else "[examples, features]"
        raise UsageError(f"backbone={names.backbone} must return {wanted}, not {list(features.shape)}.")
    return tuple(features.shape[1:])
