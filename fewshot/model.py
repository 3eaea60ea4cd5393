"""A method on its backbone, on the device: all of a job that needs no data.

The backbone is built first, as it may decide how the data is decoded. The data then sizes the method's layers.
"""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass
from functools import partial
from itertools import chain
from pathlib import Path

import torch
from torch import Tensor, nn

from fewshot.backbones.base import Backbone
from fewshot.backbones.freezing import freeze
from fewshot.config.component import Component, backbone_use, component, own_options
from fewshot.config.schema import Settings
from fewshot.data import cache
from fewshot.data.base import Dataset, SetupFields
from fewshot.data.loader import Loader
from fewshot.engine.devices import place
from fewshot.engine.features import FeatureLoader, checked_folder
from fewshot.engine.probing import sketch
from fewshot.engine.step import seed_torch
from fewshot.errors import UsageError, first_few, is_out_of_memory
from fewshot.foreign.checkpoint import ForeignCheckpoint
from fewshot.hashing import DIGITS, fingerprint
from fewshot.logs import log
from fewshot.methods.base import Method, Setup
from fewshot.modalities import modality_of
from fewshot.modalities.base import Modality
from fewshot.runs.checkpoints import Checkpoint
from fewshot.runs.code_identity import built_in_fingerprint, is_from_outside, source_fingerprint
from fewshot.runs.data_record import DataRecord
from fewshot.runs.layout import CONFIG, DATA
from fewshot.runs.run import Run
from fewshot.tasks import Task
from fewshot.weights import commit_of

_STATISTICS = ("running_mean", "running_var", "num_batches_tracked")
_NO_STATISTICS = "The run of backbone.init_from normalises within each task, and keeps no statistics for batch norm."


@dataclass(frozen=True)
class EarlierRun:
    """The run or saved classifier that is being read, or the run that `backbone.init_from` or `pretrain` names."""

    dataset: str
    source: str | None
    data_fingerprint: str
    record: DataRecord
    held_out: int = 0

    @staticmethod
    def of(run: Run) -> "EarlierRun":
        stored = run.config
        settings, record = stored.settings, run.data_record
        # Older runs did not record it.
        held_out = settings.train.held_out * (not settings.has_parent) if record.held_out is None else record.held_out
        return EarlierRun(settings.data_name, settings.source_name, stored.data_fingerprint, record, held_out)


@dataclass(frozen=True)
class LoadedBackbone:
    backbone: Backbone
    modality: Modality
    task: Task
    earlier: EarlierRun | None
    weights_id: str | None  # of the weights that were loaded into it
    without_statistics: frozenset[nn.Module]  # batch norms that MAML or Reptile trained
    parent: Run | None = None  # that the weights were just copied from
    load_head: Callable[[Method], bool] | None = None  # with the rest of `weights=`


@dataclass(frozen=True)
class Model:
    settings: Settings
    method: Method
    modality: Modality
    device: torch.device
    earlier: EarlierRun | None = None
    checkpoint: Checkpoint | None = None  # of the run that is being read
    weights_id: str | None = None  # of the weights that were loaded into the backbone from elsewhere
    frozen_features: int | None = None  # their size, where the method can be handed features in place of inputs
    lacks_statistics: bool = False
    parent: Run | None = None
    trial_features: Sequence[float] = ()  # a sketch of what the backbone makes of the trial inputs
    has_foreign_head: bool = False  # whether `weights=` had some for the method, beside the backbone's

    @property
    def has_random_weights(self) -> bool:
        """Whether the backbone has, before any training."""
        backbone = self.method.backbone
        return not (backbone.pretrained or self.settings.has_parent) and bool(list(backbone.parameters()))

    @property
    def untrained_note(self) -> str | None:
        return None if self.has_foreign_head else self.method.traits.untrained_note

    def require_usable_untrained(self, hint: str) -> None:
        if self.method.traits.has_learned_head and not self.has_foreign_head:
            name = self.settings.choices.method
            raise UsageError(f"method={name} scores with a learned head, which would be untrained. {hint}")
        if self.lacks_statistics:
            raise UsageError(f"{_NO_STATISTICS} {hint}")

    def require_only_test_options(self, overridden: frozenset[str]) -> None:
        changeable = [f"method.{name}" for name in self.method.traits.test_options]
        if fixed := sorted(key for key in overridden if key.startswith("method.") and key not in changeable):
            advice = f"you can change {', '.join(changeable)}." if changeable else "you can change no option."
            raise UsageError(f"'{fixed[0]}' is fixed by the run. Of this method, {advice}")

    def with_stored_features(self, inputs: Loader) -> Loader:
        """A loader of the frozen backbone's features where the method can take them, and else `inputs` itself."""
        if not self.frozen_features:
            return inputs
        return FeatureLoader(inputs, self.method.backbone, self.frozen_features, self.features_folder())

    def features_folder(self) -> Path:
        """In the cache. It stands for the backbone as it is now, the preprocessing and the arithmetic."""
        settings, backbone = self.settings, self.method.backbone
        kind = component("backbone", settings.backbone, Backbone)
        network = [kind.name, kind.options, self.weights_id or weights_id(backbone)]
        cls: type = kind.cls
        network += (
            [] if kind.given else [source_fingerprint(cls) if is_from_outside(cls) else built_in_fingerprint(cls)]
        )
        [reading] = self.modality.record_fields.values()
        key = fingerprint([cache.FORMAT, network, astuple(reading), self.device.type, settings.precision])
        return checked_folder(settings.cache_dir / "features" / key, self.trial_features)


def load_backbone(
    settings: Settings, dataset: Dataset, run: Run | EarlierRun | None = None, first_stage: Run | None = None
) -> LoadedBackbone:
    """Fresh, pretrained elsewhere, or another run's. With `run`, the weights are left for its checkpoint to fill."""
    kind: Component[Backbone] = component("backbone", settings.backbone, Backbone)
    use, reads, names = backbone_use(settings.backbone), modality_of(kind.cls), settings.choices
    if reads is not (holds := modality_of(dataset)):
        raise UsageError(
            f"backbone={names.backbone} reads {reads.name}, and dataset={names.dataset} holds {holds.name}. "
            + holds.hint_for_backbone
        )
    parent = Run(use.init_from) if use.init_from and not run else first_stage
    if parent:
        _require_same_backbone(parent, settings)
    earlier = EarlierRun.of(stored) if isinstance(stored := run or parent, Run) else stored
    record = earlier.record if earlier else None
    if record and not reads.is_described_in(record):
        raise UsageError(f"The {DATA} of {stored} is damaged: it does not say what the backbone reads.")

    seed_torch("weights", settings.seed)
    backbone = kind.build(reads.backbone_argument(dataset, record))
    load_head = None
    if run and record and (use.weights or settings.weights):  # it has its own copy
        backbone.pretrained = record.pretrained
    elif foreign := ForeignCheckpoint.named_in(settings):
        load_head = _load_foreign(foreign, backbone, is_whole=bool(settings.weights))
    elif not earlier and not (kind.given and kind.given.is_built):
        backbone.load_pretrained()
        if backbone.pretrained and not backbone.revision:
            backbone.revision = commit_of(backbone.pretrained)
    if record:
        backbone.revision = record.revision
    without_statistics = _copy_weights(parent, backbone) if parent else frozenset()
    freezes_parent = settings.has_parent and component("method", settings.method, Method).cls.traits.freezes_parent
    if use.frozen or use.trained_blocks or freezes_parent:
        freeze(backbone, use.trained_blocks or 0)
    modality = reads(backbone, dataset, record)
    loaded_id = weights_id(backbone) if not run and (parent or backbone.pretrained) else None
    if loaded_id and not parent:  # a model's other files say what its weights compute
        loaded_id = fingerprint([loaded_id, dict(backbone.built_from), *map(astuple, modality.record_fields.values())])
    if not run:
        modality.apply_keys(settings)
    return LoadedBackbone(backbone, modality, dataset.task, earlier, loaded_id, without_statistics, parent, load_head)


def build_model(
    settings: Settings, loaded: LoadedBackbone, device: torch.device, of_data: SetupFields, run: Run | None = None
) -> Model:
    kind: Component[Method] = component("method", settings.method, Method)
    backbone, as_maps, episode = loaded.backbone, kind.cls.traits.needs_feature_maps, settings.episode
    features = _trial_features(loaded, as_maps, settings)
    setup = Setup(
        tuple(features.shape[1:]),
        episode.way,
        train_shot=episode.train_shot or episode.shot,
        input_shape=loaded.modality.input_shape,
        vectors_are_features=bool(backbone.pretrained) and settings.class_vectors.encoder == backbone.pretrained,
        unlabelled=episode.unlabelled,
        has_parent=settings.has_parent,
        task=loaded.task,
        **of_data,
    )
    method = kind.build(backbone, setup)
    if loaded.without_statistics & backbone.frozen_modules:
        raise UsageError(
            f"{_NO_STATISTICS} So the blocks that it trained cannot be frozen: train them again, with "
            "backbone.frozen=false or its backbone.trained_blocks."
        )
    if loaded.parent:
        method.take_over(loaded.parent.checkpoints.load("best").weights)
    has_foreign_head = bool(loaded.load_head and loaded.load_head(method))
    checkpoint = run.checkpoint(settings.eval.checkpoint) if run else None
    if checkpoint:
        checkpoint.restore(method, built_from=CONFIG)
        features = _trial_features(loaded, as_maps, settings)
    place(method, device, settings.precision)
    stays_as_it_is = backbone.is_frozen or (
        settings.has_parent and not settings.train.steps and method.traits.embeds_once
    )
    takes_features = loaded.modality.stores_features and not as_maps and not method.traits.needs_inputs
    backbone.lets_features_through = stays_as_it_is and takes_features
    return Model(
        settings,
        method,
        loaded.modality,
        device,
        loaded.earlier,
        checkpoint,
        weights_id(method) if has_foreign_head else loaded.weights_id,
        frozen_features=setup.features if backbone.lets_features_through else None,
        lacks_statistics=bool(loaded.without_statistics),
        parent=loaded.parent,
        trial_features=sketch(features),
        has_foreign_head=has_foreign_head,
    )


@torch.no_grad()
def _trial_features(loaded: LoadedBackbone, as_maps: bool, settings: Settings) -> Tensor:
    names, backbone, trial = settings.choices, loaded.backbone.eval(), loaded.modality.trial_inputs()
    # Models may share a backbone, which the first has then moved.
    trial = trial.to(next(chain(backbone.parameters(), backbone.buffers()), trial).device)
    try:
        features = (backbone.feature_map if as_maps else backbone)(trial)
    except NotImplementedError:
        raise UsageError(
            f"method={names.method} needs feature maps, and backbone={names.backbone} gives only vectors."
        ) from None
    except (RuntimeError, AssertionError) as error:
        if is_out_of_memory(error):
            raise
        raise UsageError(loaded.modality.trial_failure(names.backbone, error)) from error
    if features.ndim != (4 if as_maps else 2):
        wanted = "[examples, channels, height, width]" if as_maps else "[examples, features]"
        raise UsageError(f"backbone={names.backbone} must return {wanted}, not {list(features.shape)}.")
    return features


def weights_id(module: nn.Module) -> str:
    digest = hashlib.sha256()
    for name, tensor in module.state_dict().items():
        digest.update(name.encode())
        digest.update(tensor.cpu().reshape(-1).view(torch.uint8).numpy().data)
    return digest.hexdigest()[:DIGITS]


def _load_foreign(foreign: ForeignCheckpoint, backbone: Backbone, is_whole: bool) -> Callable[[Method], bool] | None:
    """Nothing says what the weights have seen, so results count them as pretrained."""
    rest = foreign.load_backbone(backbone)
    backbone.pretrained = f"{foreign} ({weights_id(backbone)[:8]})"
    if rest and not is_whole:
        log.warning("The backbone has no place for these weights of %s: %s.", foreign, first_few([*rest], 3))
    return partial(foreign.load_head, rest=rest) if is_whole else None


def _require_same_backbone(run: Run, settings: Settings) -> None:
    stored = run.config
    if stored.verb != "train" or not run.is_finished:
        raise UsageError(f"backbone.init_from names a finished training run, and {run} is not one.")
    theirs = own_options("backbone", stored.settings.backbone)
    if theirs != own_options("backbone", settings.backbone):
        options = [
            f"backbone.{key}={value}" for key, value in theirs.items() if key != "_target_" and value is not None
        ]
        words = " ".join([f"backbone={stored.settings.choices.backbone}", *options])
        raise UsageError(f"{run} has another backbone. To start from it, add: {words}")


def _copy_weights(run: Run, backbone: Backbone) -> frozenset[nn.Module]:
    """Returns the batch norms whose statistics were missing."""
    stored = run.checkpoints.load("best").weights
    weights = {name.removeprefix("backbone."): value for name, value in stored.items() if name.startswith("backbone.")}
    statistics = {name: value for name, value in backbone.state_dict().items() if name.endswith(_STATISTICS)}
    try:
        backbone.load_state_dict(statistics | weights)
    except RuntimeError as error:
        raise UsageError(f"The weights of {run} do not fit: {str(error).splitlines()[-1].strip()[:300]}") from error
    return frozenset(backbone.get_submodule(name.rpartition(".")[0]) for name in statistics.keys() - weights.keys())
