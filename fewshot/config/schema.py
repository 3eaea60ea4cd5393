"""The typed settings of one job, with the value that each has when no recipe sets it.

Stored runs hold every key. A key that is added needs a migration, unless its default behaves as before.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from fewshot.config.options import AtLeastTwo, Count, Fraction, Natural, NonNegative, Positive, Way, defaults_of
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

    init_from: Path | None = None  # a run whose backbone and preprocessing to start from
    frozen: bool = False  # keep its weights, and its batch norm's statistics, as they are
    # train this many of its last blocks and freeze the rest, whatever `frozen` says
    trained_blocks: Count | None = None
    weights: Path | None = None  # or a file with a plain state dict of this backbone


@dataclass(frozen=True, kw_only=True)
class EpisodeSettings:
    way: Count = 5  # the setting to train for and to select on
    shot: Natural = 1
    query: Count = 15  # queries of each class
    train_way: Way | None = None  # where training differs; null follows the three above
    train_shot: Count | None = None
    train_query: Count | None = None
    sampler: str = BALANCED  # of training and validation: balanced, dirichlet, meta_dataset, or your own module.Class
    concentration: Positive = 2.0  # of dirichlet; the lower, the less balanced
    unlabelled: Natural = 0  # further examples of each class, without their labels
    distractors: Natural = 0  # further classes that give equally many unlabelled examples


@dataclass(frozen=True, kw_only=True)
class TrainSettings:
    steps: Natural = 10000  # optimiser steps
    tasks_per_step: Count = 1  # the meta-batch, for methods that train on episodes
    tasks_per_chunk: Count | None = None  # tasks computed at once; null suits their size and the device
    batch_size: AtLeastTwo = 64  # for methods that train on ordinary mini-batches
    val_every: Natural = 500  # steps between validations; 0 keeps the last step unvalidated
    val_episodes: AtLeastTwo = 500
    checkpoint_seconds: NonNegative = 60.0  # between saves, besides those after each validation and on a signal
    compile: bool = False  # compile the step, which takes minutes once; it pays for MAML
    cuda_graph: bool = False  # on a GPU, record the step once and replay it
    held_out: Natural = 0  # never train on this many examples of each training class, or on half of the smallest
    epochs: Count | None = None  # in place of steps, for methods that train on ordinary mini-batches
    # after this share of the steps, batch norm uses its running statistics and keeps them
    frozen_norm_after: Fraction | None = None


@dataclass(frozen=True, kw_only=True)
class OptimizerSettings:
    name: Literal["adam", "adamw", "muon", "sgd"] = "adam"
    lr: Positive = 0.001
    momentum: Fraction = 0.9  # beta1, for Adam and Muon
    weight_decay: NonNegative = 0.0
    clip_norm: Positive | None = None
    clip_value: Positive | None = None
    nesterov: bool = False  # for sgd
    decay_vectors: bool = True  # false: no decay on biases and on the weights of norms
    rates: dict[str, Positive] | None = None  # multiples of lr for parts of the method, such as {backbone: 0.1}
    beta2: Fraction = 0.999  # for Adam
    clip_each_part: bool = False  # clip the norm of the backbone's gradient and that of the rest apart


@dataclass(frozen=True, kw_only=True)
class ScheduleSettings:
    # constant, step, milestones, inverse, or linear or cosine down to 0
    name: Literal["constant", "step", "milestones", "linear", "cosine", "inverse"] = "constant"
    warmup: Fraction = 0.0  # the share of the steps over which the learning rate first rises
    every: Count = 2000  # step: multiply the learning rate by `factor` after each `every` steps
    factor: Positive | list[Positive] = 0.5  # or a list, with one for each milestone
    milestones: list[Count] | None = None  # milestones: likewise, after each of these steps
    # every and milestones are for a run this long, and scale with it; null: its steps or epochs
    length: Count | None = None
    floor: Fraction = 0.0  # the learning rate never falls below this share of optimizer.lr

    def __post_init__(self) -> None:
        counted = len(self.milestones or ()) if self.name == "milestones" else 1
        if self.name in ("step", "milestones") and isinstance(self.factor, list) and len(self.factor) != counted:
            raise UsageError(
                "'schedule.factor' must be one number, or a list with one for each of schedule.milestones."
            )


@dataclass(frozen=True, kw_only=True)
class AugmentSettings:
    crop: Natural = 0  # pad by this many pixels, then crop at random
    flip: bool = False  # mirror half of the images
    jitter: Fraction = 0.0  # brightness, contrast and saturation each change by up to this share
    affine: Fraction = 0.0  # each entry of the 2x3 matrix moves by up to this much
    zoom: Fraction = 0.0  # crop a random square whose side is shorter by up to this share, and enlarge it
    # such as [32, 48, 84]: train at each of these sizes in turn, for an equal number of steps
    sizes: list[Count] | None = None
    # crop at least this share of the area, in a shape from 3:4 to 4:3, and resize it; papers take 0.08
    resized_crop: Fraction = 0.0

    @property
    def is_on(self) -> bool:
        return any(vars(self).values())


@dataclass(frozen=True, kw_only=True)
class PreprocessingSettings:
    """Each replaces that of the data set, the backbone or the checkpoint."""

    mean: list[float] | None = None  # inputs are (pixel - mean) / std, for pixels from 0 to 1
    std: list[float] | None = None
    crop: Positive | None = None  # the share of the side that a central crop keeps
    keep_aspect: bool | None = None  # resize the shorter side, where otherwise the image is stretched to a square
    filter: Literal["lanczos", "bicubic", "bilinear", "nearest"] | None = None


@dataclass(frozen=True, kw_only=True)
class EvalSettings:
    ways: list[Way] | None = None  # null: the data set's usual ones and episode.way, less what cannot be done
    shots: list[Count] | None = None  # likewise
    query: Count | None = None  # null follows episode.query
    episodes: AtLeastTwo = 2000
    split: Literal["train", "val", "test"] = "test"
    seed: Natural = 0  # picks the validation and test episodes, whatever `seed` is
    checkpoint: Literal["best", "last"] = "best"
    tasks_per_chunk: Count | None = None
    per_query: bool = False  # write a row for each query to queries.csv
    sampler: str | None = None  # null follows episode.sampler
    export: Path | None = None  # a file to write the test episodes to, by file name
    episodes_from: Path | None = None  # such a file, to test on in place of drawn episodes
    # joint, open_set, clustering, calibrated_stacking, all_classes, base_to_new, incremental, or your own module.Class
    protocol: str | None = None
    draws: AtLeastTwo = 3  # of the examples to learn from, under all_classes, base_to_new and incremental
    validation_shots: Natural = 4  # a draw has as many validation examples as shots, up to this many of a class
    base_classes: AtLeastTwo | None = None  # of incremental; null: about 60%
    sessions: Path | None = None  # or a folder with the published lists of each session's images


@dataclass(frozen=True, kw_only=True)
class ClassVectorSettings:
    attributes: Path | None = None  # a CSV with a row a class, or a folder with the Animals with Attributes files
    words: Path | None = None  # word vectors as text, in GloVe's or word2vec's format
    encoder: str | None = None  # a text model, of the hub or in a folder
    prompt: str | list[str] = "{}"  # what the encoder reads, with {} for the name; of several, the mean is taken
    names: Path | None = None  # a CSV with the columns class and name, where classes go by other names
    partial: bool = False  # leave out the classes that have no vector


@dataclass(frozen=True, kw_only=True)
class Settings:
    choices: Choices
    # A `_target_` and its options, which the class's own signature types (see `component.py`).
    method: dict[str, Any]
    dataset: dict[str, Any]
    backbone: dict[str, Any]
    episode: EpisodeSettings = EpisodeSettings()
    train: TrainSettings = TrainSettings()
    optimizer: OptimizerSettings = OptimizerSettings()
    schedule: ScheduleSettings = ScheduleSettings()
    augment: AugmentSettings = AugmentSettings()
    eval: EvalSettings = EvalSettings()
    seed: Natural = 0  # initial weights, training episodes, augmentation
    device: str = "auto"  # auto, cpu, cuda, cuda:N or mps
    precision: Literal["fp32", "tf32", "bf16"] = "fp32"
    data_dir: Path  # null: $FEWSHOT_DATA, else the user's cache folder
    cache_dir: Path  # null: $FEWSHOT_CACHE, else the user's cache folder
    run_dir: Path | None = None  # null: outputs/<readable name>-<fingerprint>
    restart: bool = False  # set the old run aside and start anew
    overwrite: bool = False  # replace result files in the run folder that were edited since they were written
    deterministic: bool = False  # on a GPU, repeat bit for bit; a CPU always does
    source: dict[str, Any] | None = None  # as `dataset`
    class_vectors: ClassVectorSettings = ClassVectorSettings()
    # an experiment or a paper's recipe to train first, or to find again; this run starts from its backbone
    pretrain: str | None = None
    tracker: str | None = None  # module.function, which is sent the scalars of a training run
    recipe: RecipeRecord = RecipeRecord()
    first_stage: dict[str, Any] | None = None  # keys for that run, as in first_stage.train.epochs=100
    weights: list[Path] | None = None  # for eval: the files of another code base's checkpoint of the whole method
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


def general_defaults() -> dict[str, Any]:
    """What `configs/base.yaml` leaves out."""
    return {key: value for key, value in defaults_of(Settings).items() if key != "recipe"} | {
        "backbone": defaults_of(BackboneUse)
    }


def _named(choice: str, options: dict[str, Any]) -> str:
    """A user's own data says nothing without its root, nor PACS without its domain."""
    is_own = choice in (
        "folder",
        "manifest",
        "unlabelled",
        "text_table",
        "split_file",
        "recordings",
        "boxes",
        "parallel",
    )
    return f"{choice} {options.get('root')}" if is_own else f"{choice} {options.get('domain', '')}".strip()
