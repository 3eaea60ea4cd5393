"""The typed settings of one job. `configs/base.yaml` explains each key and holds its default.

A key added later gets a default here too: the behaviour before it existed. Stored configs then load
unchanged and keep their fingerprints.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from fewshot.config.options import AtLeastTwo, Count, Fraction, Natural, NonNegative, Positive, Way
from fewshot.errors import UsageError

BALANCED = "balanced"
SAMPLERS = (BALANCED, "dirichlet", "meta_dataset")
RecipeKind = Literal["paper", "adapted", "own", "short", "smoke"]


@dataclass(frozen=True, kw_only=True)
class Choices:
    """The names that were picked from the config groups."""

    method: str
    dataset: str
    backbone: str
    source: str | None = None


@dataclass(frozen=True, kw_only=True)
class RecipeRecord:
    """Where the settings came from."""

    budget: Literal["paper", "short", "smoke"] | None = None
    kind: RecipeKind = "own"
    source: str | None = None
    changed: tuple[str, ...] = ()  # the keys that the command, or its experiment, set to other values


@dataclass(frozen=True, kw_only=True)
class BackboneUse:
    """The `backbone.*` keys that every backbone has, and that its class never sees."""

    init_from: Path | None = None
    frozen: bool = False
    trained_blocks: Count | None = None
    weights: Path | None = None


@dataclass(frozen=True, kw_only=True)
class EpisodeSettings:
    way: Way
    shot: Natural
    query: Count
    train_way: Way | None
    train_shot: Count | None
    train_query: Count | None
    sampler: str = BALANCED
    concentration: Positive = 2.0
    unlabelled: Natural = 0
    distractors: Natural = 0


@dataclass(frozen=True, kw_only=True)
class TrainSettings:
    steps: Natural
    tasks_per_step: Count
    tasks_per_chunk: Count | None
    batch_size: AtLeastTwo
    val_every: Natural
    val_episodes: AtLeastTwo
    checkpoint_seconds: NonNegative
    compile: bool = False
    cuda_graph: bool = False
    held_out: Natural = 0
    epochs: Count | None = None
    frozen_norm_after: Fraction | None = None


@dataclass(frozen=True, kw_only=True)
class OptimizerSettings:
    name: Literal["adam", "adamw", "muon", "sgd"]
    lr: Positive
    momentum: Fraction
    weight_decay: NonNegative
    clip_norm: Positive | None
    clip_value: Positive | None
    nesterov: bool = False
    decay_vectors: bool = True
    rates: dict[str, Positive] | None = None
    beta2: Fraction = 0.999
    clip_each_part: bool = False


@dataclass(frozen=True, kw_only=True)
class ScheduleSettings:
    name: Literal["constant", "step", "milestones", "linear", "cosine", "inverse"]
    warmup: Fraction
    every: Count
    factor: Positive | list[Positive]
    milestones: list[Count] | None = None
    length: Count | None = None
    floor: Fraction = 0.0

    def __post_init__(self) -> None:
        counted = len(self.milestones or ()) if self.name == "milestones" else 1
        if self.name in ("step", "milestones") and isinstance(self.factor, list) and len(self.factor) != counted:
            raise UsageError(
                "'schedule.factor' must be one number, or a list with one for each of schedule.milestones."
            )


@dataclass(frozen=True, kw_only=True)
class AugmentSettings:
    crop: Natural
    flip: bool
    jitter: Fraction
    affine: Fraction
    zoom: Fraction = 0.0
    sizes: list[Count] | None = None
    resized_crop: Fraction = 0.0

    @property
    def is_on(self) -> bool:
        return any(vars(self).values())


@dataclass(frozen=True, kw_only=True)
class PreprocessingSettings:
    """Each replaces that of the data set, the backbone or the checkpoint."""

    mean: list[float] | None = None
    std: list[float] | None = None
    crop: Positive | None = None
    keep_aspect: bool | None = None
    filter: Literal["lanczos", "bicubic", "bilinear", "nearest"] | None = None


@dataclass(frozen=True, kw_only=True)
class EvalSettings:
    ways: list[Way] | None
    shots: list[Count] | None
    query: Count | None
    episodes: AtLeastTwo
    split: Literal["train", "val", "test"]
    seed: Natural
    checkpoint: Literal["best", "last"]
    tasks_per_chunk: Count | None
    per_query: bool = False
    sampler: str | None = None
    export: Path | None = None
    episodes_from: Path | None = None
    protocol: Literal["joint", "open_set", "clustering", "calibrated_stacking"] | None = None


@dataclass(frozen=True, kw_only=True)
class ClassVectorSettings:
    attributes: Path | None = None
    words: Path | None = None
    encoder: str | None = None
    prompt: str = "{}"
    names: Path | None = None
    partial: bool = False


@dataclass(frozen=True, kw_only=True)
class Settings:
    choices: Choices
    # A `_target_` and its options, which the class's own signature types (see `component.py`).
    method: dict[str, Any]
    dataset: dict[str, Any]
    backbone: dict[str, Any]
    episode: EpisodeSettings
    train: TrainSettings
    optimizer: OptimizerSettings
    schedule: ScheduleSettings
    augment: AugmentSettings
    eval: EvalSettings
    seed: Natural
    device: str
    precision: Literal["fp32", "tf32", "bf16"]
    data_dir: Path
    cache_dir: Path
    run_dir: Path | None
    restart: bool
    overwrite: bool = False
    deterministic: bool = False
    source: dict[str, Any] | None = None  # as `dataset`
    class_vectors: ClassVectorSettings = ClassVectorSettings()
    pretrain: str | None = None
    tracker: str | None = None
    recipe: RecipeRecord = RecipeRecord()
    first_stage: dict[str, Any] | None = None
    weights: list[Path] | None = None
    preprocessing: PreprocessingSettings = PreprocessingSettings()

    @property
    def test_sampler(self) -> str:
        return self.eval.sampler or self.episode.sampler

    @property
    def has_parent(self) -> bool:
        """Whether the backbone starts from that of another run."""
        return bool(self.pretrain or self.backbone.get("init_from"))

    @property
    def data_name(self) -> str:
        return _named(self.choices.dataset, self.dataset)

    @property
    def source_name(self) -> str | None:
        return _named(self.choices.source or "", self.source) if self.source else None


def _named(choice: str, options: dict[str, Any]) -> str:
    """A user's own data says nothing without its root."""
    return f"{choice} {options.get('root')}" if choice in ("folder", "manifest", "unlabelled", "text_table") else choice
