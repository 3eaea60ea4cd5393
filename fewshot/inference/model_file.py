"""A classifier or a detector as one file of tensors and plain values. Opening it needs no network and no data."""

import io
import math
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import torch

from fewshot import weights
from fewshot.config.catalog import Catalog
from fewshot.config.job import Job, plain_values, settings_from
from fewshot.config.limits import require_within_limits
from fewshot.config.options import checked_options
from fewshot.config.overrides import key_of, value_of
from fewshot.data.base import WITHOUT_DATA
from fewshot.engine.devices import pick_device
from fewshot.errors import UsageError, is_out_of_memory
from fewshot.inference.class_names import NameEvidence
from fewshot.inference.classifier import Classifier
from fewshot.inference.confidence import KINDS
from fewshot.inference.encoder import Encoder
from fewshot.inference.held_out import HeldOut
from fewshot.inference.loading import dataset_of
from fewshot.inference.options import Options
from fewshot.inference.privacy import without_examples, without_folders
from fewshot.inference.support import Known, SupportSet
from fewshot.library.objects import Objects
from fewshot.model import EarlierRun, Model, build_model, load_backbone
from fewshot.runs.checkpoints import Checkpoint, read_tensors
from fewshot.runs.data_record import DataRecord, Seen
from fewshot.runs.layout import FORMAT, require_known_format
from fewshot.runs.overwriting import publishing
from fewshot.runs.stored_config import require_known_targets
from fewshot.runs.upgrades import upgraded_classifier

_KIND = "classifier"
_WHERE = ("device", "precision")
_FIXED = {"separator", "class_names"}


def write_model(model: Model, kind: str, own: Mapping[str, Any], path: Path, overwrite: bool) -> None:
    """With the entries of its `kind`."""
    backbone = model.method.backbone
    of_training = model.earlier.record if model.checkpoint and model.earlier else None
    record = DataRecord(
        **model.modality.record_fields,
        **(of_training.setup_fields if of_training else WITHOUT_DATA),
        vector_space=of_training.vector_space if of_training else None,
        pretrained=without_folders(backbone.pretrained),
        revision=backbone.revision,
        train=Seen(),
    )
    content = {
        "format": FORMAT,
        "kind": kind,
        "settings": without_folders(plain_values(model.settings))
        | {"device": "auto", "data_dir": ".", "cache_dir": ".", "run_dir": None},
        "data": {key: value for key, value in asdict(record).items() if key != "train"},
        "backbone_files": dict(backbone.built_from),
        "weights": model.method.state_dict(),
    }
    torch.save(content | dict(own), buffer := io.BytesIO())  # torch's own writer makes a riddle of a full disk
    with publishing(path, overwrite) as partial:
        partial.write_bytes(buffer.getbuffer())


def is_of_kind(path: Path, kind: str) -> bool:
    """By its first bytes, as checking all of it takes a while."""
    if not (path.is_file() and os.access(path, os.R_OK)):
        return False
    with path.open("rb") as file:
        return bool(re.search(rb"kind.{1,16}" + kind.encode(), file.read(256), re.DOTALL))


@contextmanager
def reading_model(
    path: Path, kind: str, overrides: Sequence[str], catalog: Catalog, objects: Objects
) -> Iterator[tuple[Model, dict[str, Any]]]:
    """With all entries of the file. One that is missing or wrong is told as damage."""
    if fixed := [key for key in map(key_of, overrides) if key not in (*_WHERE, "model")]:
        raise UsageError(f"'{fixed[0]}' is fixed by {path}. To change it, fit anew.")
    if not path.is_file():
        hint = " A run's folder is named by run=." if path.is_dir() else ""
        raise UsageError(f"There is no file {path}. model= names what `fewshot fit` wrote.{hint}")
    content = read_tensors(path, kind, "model= names what `fewshot fit` wrote.", mapped=True)
    if not isinstance(content, dict) or content.get("kind") != kind:
        raise UsageError(f"{path} holds no {kind}. model= names what `fewshot fit` wrote, and run= a run's folder.")
    require_known_format(content, path)
    try:
        content = upgraded_classifier(content)
        where = {key: value for key in _WHERE if (value := value_of(key, overrides))}
        yield _model(content, where, path, catalog, objects), content
    except (KeyError, TypeError, ValueError, AttributeError, IndexError, RuntimeError) as error:
        if is_out_of_memory(error):
            raise
        raise UsageError(f"The {kind} {path} is damaged ({type(error).__name__}: {error!s:.200}).") from error


def write_classifier(classifier: Classifier, path: Path, overwrite: bool) -> None:
    is_scored = classifier.options.calibrate or classifier.options.reject  # a slow method is not held out for nothing
    held_out, classifier = vars(classifier.held_out) if is_scored else None, without_examples(classifier)
    content = {
        "reader": classifier.encoder.reader.rule,
        "options": classifier.options.portable,
        "classes": classifier.classes,
        "class_vectors": classifier.class_vectors,
        "examples": [tuple(example) for example in classifier.support.examples],
        "support": classifier.support.encoded,
        "support_is_blank": classifier.support.is_blank,
        "names": classifier.names and vars(classifier.names),
        "corrections": dict(classifier.corrections),
        "solutions": classifier.solutions,
        "held_out": held_out,
        "confidence": {"kind": type(classifier.confidence).__name__, **vars(classifier.confidence)},
        "threshold": None if math.isinf(classifier.threshold) else classifier.threshold,
    }
    write_model(classifier.encoder.model, _KIND, content, path, overwrite)


def read_classifier(
    path: Path, overrides: Sequence[str], options: Options, catalog: Catalog, objects: Objects
) -> Classifier:
    with reading_model(path, _KIND, [*overrides, *options.values.keys() & _FIXED], catalog, objects) as (
        model,
        content,
    ):
        classifier = _classifier(content, model, options)
    options.require_read_by(classifier.encoder.reader, classifier.encoder.model.modality)
    if options.values.keys() & {"calibrate", "reject"}:
        classifier.calibrate()
    return classifier


def _model(content: dict[str, Any], where: dict[str, str], path: Path, catalog: Catalog, objects: Objects) -> Model:
    require_within_limits(content["settings"])
    settings = settings_from(content["settings"] | where)
    require_known_targets(settings, catalog, path)
    settings = objects.given_again(Job(settings, frozenset())).settings
    record = DataRecord(**checked_options(DataRecord, content["data"] | {"train": {}}))
    with weights.unpacked(content["backbone_files"]) as folder, torch.random.fork_rng(devices=[]):
        unpacked = replace(
            settings, backbone=settings.backbone | ({"name": folder} if content["backbone_files"] else {})
        )
        loaded = load_backbone(unpacked, dataset_of(settings), EarlierRun(settings.data_name, None, "", record))
        loaded.backbone.pretrained = record.pretrained
        model = build_model(settings, loaded, pick_device(settings.device, settings.precision), record.setup_fields)
    (checkpoint := Checkpoint(0, content["weights"])).restore(model.method, built_from=f"the settings in {path}")
    return replace(model, checkpoint=replace(checkpoint, weights={}))


def _classifier(content: dict[str, Any], model: Model, options: Options) -> Classifier:
    encoder = Encoder(model, model.modality.reader(model.device).with_rule(content["reader"]))
    encoded, vectors, solutions = on_device(
        model.device, tuple(map(content.get, ("support", "class_vectors", "solutions")))
    )
    support = SupportSet(
        [Known(*example) for example in content["examples"]], encoded, is_blank=content["support_is_blank"]
    )
    classifier = Classifier(encoder, support, Options(content["options"]) | options, content["classes"], vectors)
    confidence = dict(content["confidence"])
    classifier.confidence, classifier.solutions = KINDS[confidence.pop("kind")](**confidence), solutions
    classifier.threshold = -math.inf if content["threshold"] is None else content["threshold"]
    classifier.corrections = dict(content["corrections"])
    classifier.names = content["names"] and NameEvidence(**on_device(model.device, content["names"]))
    if content["held_out"]:
        classifier.held_out = HeldOut(**on_device(torch.device("cpu"), content["held_out"]))
    return classifier


def on_device(device: torch.device, value: Any) -> Any:
    if isinstance(value, dict):
        return {key: on_device(device, each) for key, each in value.items()}
    if isinstance(value, tuple):
        return tuple(on_device(device, each) for each in value)
    return value.to(device, copy=True) if isinstance(value, torch.Tensor) else value
