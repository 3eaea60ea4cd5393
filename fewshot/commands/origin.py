"""Where a job's backbone comes from: fresh, pretrained elsewhere, another run's, or the run that is being read."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import nn

from fewshot.backbones.base import Backbone
from fewshot.backbones.freezing import freeze
from fewshot.config.component import Component, backbone_use, component, own_options
from fewshot.config.schema import Settings
from fewshot.data.dataset import ImageDataset
from fewshot.data.preprocessing import Preprocessing
from fewshot.engine.trainer import seed_torch
from fewshot.errors import UsageError
from fewshot.hashing import DIGITS
from fewshot.runs.data_record import DataRecord, read_data_record
from fewshot.runs.folder import checkpoints_of
from fewshot.runs.results import is_finished
from fewshot.runs.stored_config import read_config

_STATISTICS = ("running_mean", "running_var", "num_batches_tracked")


@dataclass(frozen=True)
class EarlierRun:
    dataset: str
    record: DataRecord


@dataclass(frozen=True)
class Origin:
    backbone: Backbone
    preprocessing: Preprocessing
    earlier: EarlierRun | None = None
    weights_id: str | None = None  # of the weights that were loaded into the backbone
    lacks_statistics: bool = False  # of batch norm: MAML and Reptile keep none


def origin_of(settings: Settings, dataset: ImageDataset, run: Path | None = None) -> Origin:
    """With `run`, the weights are left for its checkpoint to fill."""
    kind: Component[Backbone] = component("backbone", settings.backbone, Backbone)
    use = backbone_use(settings.backbone)
    if use.init_from and not run:
        _require_same_backbone(use.init_from, settings)
    folder = run or use.init_from
    earlier = EarlierRun(read_config(folder).settings.choices.dataset, read_data_record(folder)) if folder else None
    preprocessing = earlier.record.preprocessing if earlier else dataset.preprocessing()

    seed_torch("weights", settings.seed)
    backbone, lacks_statistics = kind.build(preprocessing.shape), False
    if not earlier:
        backbone.load_pretrained()
        if backbone.preprocessing:
            preprocessing = backbone.preprocessing.of_images_at(dataset.image_size)
    elif use.init_from and not run:
        lacks_statistics = _copy_weights(use.init_from, backbone)
    if use.frozen or use.trained_blocks:
        freeze(backbone, use.trained_blocks or 0)
    is_loaded = not run and (earlier or backbone.pretrained)
    return Origin(backbone, preprocessing, earlier, weights_id(backbone) if is_loaded else None, lacks_statistics)


def weights_id(module: nn.Module) -> str:
    digest = hashlib.sha256()
    for name, tensor in module.state_dict().items():
        digest.update(name.encode())
        digest.update(tensor.cpu().reshape(-1).view(torch.uint8).numpy().data)
    return digest.hexdigest()[:DIGITS]


def _require_same_backbone(run: Path, settings: Settings) -> None:
    stored = read_config(run)
    if stored.verb != "train" or not is_finished(run):
        raise UsageError(f"backbone.init_from names a finished training run, and {run} is not one.")
    theirs = own_options("backbone", stored.settings.backbone)
    if theirs != own_options("backbone", settings.backbone):
        options = [
            f"backbone.{key}={value}" for key, value in theirs.items() if key != "_target_" and value is not None
        ]
        words = " ".join([f"backbone={stored.settings.choices.backbone}", *options])
        raise UsageError(f"{run} has another backbone. To start from it, add: {words}")


def _copy_weights(run: Path, backbone: Backbone) -> bool:
    """Returns whether batch norm's statistics were missing."""
    stored = checkpoints_of(run).load("best").weights
    weights = {name.removeprefix("backbone."): value for name, value in stored.items() if name.startswith("backbone.")}
    statistics = {name: value for name, value in backbone.state_dict().items() if name.endswith(_STATISTICS)}
    try:
        backbone.load_state_dict(statistics | weights)
    except RuntimeError as error:
        raise UsageError(f"The weights of {run} do not fit: {str(error).splitlines()[-1].strip()[:300]}") from error
    return not statistics.keys() <= weights.keys()
