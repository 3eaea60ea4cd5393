"""Builds a job's parts from its settings. `train` and `eval` both start here."""

from dataclasses import astuple, dataclass
from pathlib import Path

from fewshot.backbones.base import Backbone, TextBackbone
from fewshot.commands.job_data import origin_and_data
from fewshot.commands.model import Model, build_model
from fewshot.commands.origin import weights_id
from fewshot.config.component import component
from fewshot.config.schema import Settings
from fewshot.data.base import Data
from fewshot.data.cache import FORMAT
from fewshot.data.dataset import ImageData
from fewshot.data.loader import ImageLoader, Loader
from fewshot.data.text.base import TokenLoader
from fewshot.engine.devices import pick_device
from fewshot.engine.features import FeatureLoader
from fewshot.hashing import fingerprint
from fewshot.methods.base import Method


@dataclass(frozen=True)
class Experiment(Model):
    data: Data
    inputs: Loader  # of images or tokens
    loader: Loader  # `inputs`, or their features where the backbone is frozen


def build_experiment(settings: Settings, run: Path | None = None) -> Experiment:
    # What can be checked without the data comes first: loading it may mean a download.
    component("method", settings.method, Method)
    device = pick_device(settings.device, settings.precision)
    origin, data = origin_and_data(settings, run)
    model = build_model(settings, origin, device, data.sizes, run)
    if data.dataset.only_tests:
        model.method.trains_on = "nothing"
    loader = inputs = _loader(data, model)
    if model.frozen_features:
        loader = FeatureLoader(inputs, origin.backbone, model.frozen_features, _features_folder(model))
    return Experiment(**vars(model), data=data, inputs=inputs, loader=loader)


def _loader(data: Data, model: Model) -> Loader:
    if isinstance(model.origin.backbone, TextBackbone):
        return TokenLoader(model.origin.backbone.tokenize, model.device)
    assert isinstance(data, ImageData)
    return ImageLoader(data, model.device)


def _features_folder(model: Model) -> Path:
    settings, origin = model.settings, model.origin
    kind = component("backbone", settings.backbone, Backbone)
    network = [kind.cls.__name__, kind.options, origin.weights_id or weights_id(origin.backbone)]
    reading = origin.backbone.record if isinstance(origin.backbone, TextBackbone) else origin.preprocessing
    assert reading
    key = fingerprint([FORMAT, network, astuple(reading), model.device.type, settings.precision])
    return settings.cache_dir / "features" / key
