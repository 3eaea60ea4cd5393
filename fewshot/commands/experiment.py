"""Builds a job's parts from its settings. `train` and `eval` both start here."""

from dataclasses import astuple, dataclass
from pathlib import Path

from fewshot.backbones.base import Backbone
from fewshot.commands.model import Model, build_model
from fewshot.commands.origin import Origin, origin_of, weights_id
from fewshot.config.component import component
from fewshot.config.schema import Settings
from fewshot.data.cache import FORMAT
from fewshot.data.dataset import Data, ImageDataset, load
from fewshot.data.loader import Loader
from fewshot.engine.devices import pick_device
from fewshot.engine.features import FeatureLoader
from fewshot.hashing import fingerprint
from fewshot.methods.base import Method


@dataclass(frozen=True)
class Experiment(Model):
    data: Data
    images: Loader
    loader: Loader  # `images`, or their features where the backbone is frozen


def dataset_of(settings: Settings) -> ImageDataset:
    return component("dataset", settings.dataset, ImageDataset).build()


def origin_and_data(settings: Settings, run: Path | None = None) -> tuple[Origin, Data]:
    """The backbone comes first, as it may decide how the images are decoded."""
    dataset = dataset_of(settings)
    origin = origin_of(settings, dataset, run)
    return origin, load(dataset, origin.preprocessing, settings.data_dir, settings.cache_dir)


def build_experiment(settings: Settings, run: Path | None = None) -> Experiment:
    # What can be checked without the data comes first: loading it may mean a download.
    component("method", settings.method, Method)
    device = pick_device(settings.device, settings.precision)
    origin, data = origin_and_data(settings, run)
    train_classes = len(data.splits["train"].classes) if "train" in data.splits else 0
    model = build_model(settings, origin, device, train_classes, run)
    loader = images = Loader(data, device)
    if model.frozen_features:
        loader = FeatureLoader(images, origin.backbone, model.frozen_features, _features_folder(model))
    return Experiment(**vars(model), data=data, images=images, loader=loader)


def _features_folder(model: Model) -> Path:
    settings, origin = model.settings, model.origin
    kind = component("backbone", settings.backbone, Backbone)
    network = [kind.cls.__name__, kind.options, origin.weights_id or weights_id(origin.backbone)]
    key = fingerprint([FORMAT, network, astuple(origin.preprocessing), model.device.type, settings.precision])
    return settings.cache_dir / "features" / key
