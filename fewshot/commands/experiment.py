"""Builds a job's parts from its settings. `train` and `eval` both start here."""

from dataclasses import dataclass

import torch

from fewshot.backbones.base import Backbone
from fewshot.config.component import Component, component
from fewshot.config.schema import Settings
from fewshot.data.dataset import Data, ImageDataset, load
from fewshot.data.loader import Loader
from fewshot.engine.allocator import reuse_freed_memory
from fewshot.engine.devices import pick_device, place
from fewshot.engine.trainer import seed_torch
from fewshot.errors import UsageError
from fewshot.methods.base import Method, Setup


@dataclass(frozen=True)
class Experiment:
    settings: Settings
    data: Data
    loader: Loader
    method: Method


def load_data(settings: Settings) -> Data:
    return load(component("dataset", settings.dataset, ImageDataset).build(), settings.data_dir, settings.cache_dir)


def build_experiment(settings: Settings) -> Experiment:
    # What can be checked without the data comes first: loading it may mean a download.
    method_kind: Component[Method] = component("method", settings.method, Method)
    backbone_kind: Component[Backbone] = component("backbone", settings.backbone, Backbone)
    device = pick_device(settings.device, settings.precision)
    data = load_data(settings)
    reuse_freed_memory()

    seed_torch("weights", settings.seed)
    backbone = backbone_kind.build(data.example_shape)
    feature_shape = _feature_shape(backbone, data, method_kind.cls.needs_feature_maps, settings)
    training_classes = len(data.splits["train"].classes) if "train" in data.splits else 0
    method = method_kind.build(backbone, Setup(feature_shape, settings.episode.way, training_classes))
    place(method, device, settings.precision)
    return Experiment(settings, data, Loader(data, device), method)


@torch.no_grad()
def _feature_shape(backbone: Backbone, data: Data, as_maps: bool, settings: Settings) -> tuple[int, ...]:
    names, trial = settings.choices, torch.zeros(2, *data.example_shape)
    backbone.eval()
    try:
        features = backbone.feature_map(trial) if as_maps else backbone(trial)
    except NotImplementedError:
        raise UsageError(
            f"method={names.method} needs feature maps, and backbone={names.backbone} gives only vectors."
        ) from None
    except RuntimeError as error:
        raise UsageError(
            f"backbone={names.backbone} cannot take inputs of shape {list(data.example_shape)}: {error}\n"
            "Raise dataset.image_size, or choose another backbone."
        ) from error
    if features.ndim != (4 if as_maps else 2):
        wanted = "[examples, channels, height, width]" if as_maps else "[examples, features]"
        raise UsageError(f"backbone={names.backbone} must return {wanted}, not {list(features.shape)}.")
    return tuple(features.shape[1:])
