"""Small settings and helpers that many tests share."""

import csv
import itertools
import pkgutil
import re
import zlib
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
import torch
import yaml
from PIL import Image

from fewshot.backbones.base import Backbone
from fewshot.config.catalog import Catalog
from fewshot.config.compose import compose_job
from fewshot.data.cache import Decoded
from fewshot.data.dataset import load
from fewshot.data.episode import Episode
from fewshot.data.split import Split
from fewshot.engine.trainer import Trainer
from fewshot.experiment import Experiment

ROOT = Path(__file__).resolve().parents[1]
PRETRAINED_BACKBONES = [
    "audio",
    "detector",
    "dinov2",
    "image_text",
    "multilingual",
    "timm",
    "transformer",
    "vit",
]  # tested in backbones/test_pretrained.py and in text/
# Those named after a width are another one, narrower.
BACKBONES = [
    name
    for name in Catalog().files("backbone")
    if name not in (*PRETRAINED_BACKBONES, "pixels", "none", "mlp", "log_mel", "encoder")
]
BACKBONES = [name for name in BACKBONES if not re.search(r"^conv.*_\d+$", name)]

SMALL_DATA = ("dataset.image_size=16", "dataset.train_classes=24", "dataset.val_classes=6", "dataset.test_classes=8")
SMALL_EVAL = ("episode.query=3", "eval.episodes=6", "eval.shots=[1]", "device=cpu")
SMALL_TRAINING = ("train.steps=6", "train.val_every=3", "train.val_episodes=4")
TINY = (*SMALL_DATA, "backbone.width=8", *SMALL_EVAL, *SMALL_TRAINING)
ON_A_RUN = TINY[1:]  # a run that is started from brings its own image size


@dataclass(frozen=True)
class Needs:
    """What the tests that run over all methods must know of one. A method without a row gets these defaults."""

    brief: str = ""  # options for a shorter inner loop, where a test is not about how well it does
    steps_to_learn: int = 80
    learns_when_brief: bool = False
    variants: tuple[str, ...] = ()  # options that change it enough to be held to the contract on their own
    image_size: int | None = None  # where a backbone's usual last map is too small
    only_images: bool = False  # beyond what its class declares
    only_conv_blocks: bool = False


FEW_EPOCHS, FEW_STEPS = "inner_epochs=3", "inner_steps=2"
METHOD_TABLE = {
    "alpha_tim": Needs("inner_steps=20 inner_lr=1e-2"),
    "class_names": Needs(steps_to_learn=200),
    "deepbdc": Needs(image_size=32),
    "distribution_calibration": Needs("samples=10"),
    "tip_adapter": Needs(steps_to_learn=200),
    "tip_adapter_f": Needs(FEW_EPOCHS, steps_to_learn=200, learns_when_brief=True),
    "clip_adapter": Needs(FEW_EPOCHS, steps_to_learn=200, learns_when_brief=True),
    "lp_pp": Needs("inner_steps=10", steps_to_learn=200, learns_when_brief=True),
    "linear_probe": Needs("iterations=10", learns_when_brief=True),
    "pmf": Needs(FEW_STEPS, only_images=True),
    "proto_maml": Needs(FEW_STEPS, learns_when_brief=True),
    "baseline": Needs(FEW_EPOCHS),
    "baseline_pp": Needs(FEW_EPOCHS),
    "conservative": Needs(FEW_STEPS),
    "covamnet": Needs(
        image_size=32, variants=("unit_length=query_channels dropout=0.5 class_batches=true",)
    ),  # a covariance needs several positions
    "dann": Needs(steps_to_learn=200),
    "devise": Needs(steps_to_learn=200),
    "finetune": Needs(variants=("classifier=cosine", "entropy=1", f"tune_backbone=true {FEW_EPOCHS}")),
    "layer_transfer": Needs(FEW_STEPS),
    "learned_optimizer": Needs("inner_steps=4 unroll=2 units=3"),
    "leopard": Needs(f"{FEW_STEPS} test_inner_steps=3"),
    "maml": Needs(variants=("first_order=true", "transductive=false")),
    "maml_pp": Needs(FEW_STEPS),
    "mann": Needs(steps_to_learn=350),
    "matching": Needs(variants=("fce=true",)),
    "meta_lstm": Needs(f"{FEW_STEPS} units=2"),
    "mtl": Needs(FEW_STEPS),
    "multitask": Needs(FEW_EPOCHS),
    "progressive": Needs(FEW_STEPS, steps_to_learn=200, only_images=True, only_conv_blocks=True),
    "dn4": Needs(variants=("class_batches=true",)),
    "relation": Needs(steps_to_learn=200, variants=("transductive=true class_map=sum small_start=true",)),
    "reptile": Needs(f"{FEW_STEPS} test_inner_steps=3", variants=("transductive=false",)),
    "setfit": Needs("rounds=1 inner_lr=1e-3", learns_when_brief=True),
    "self_taught": Needs(steps_to_learn=200, only_images=True),
    "source_only": Needs(steps_to_learn=200),
    "subspace_alignment": Needs(steps_to_learn=300),
    "transductive_finetune": Needs(
        FEW_EPOCHS, variants=("tune_backbone=true on_logits=true inner_epochs=1 inner_lr=1e-4",)
    ),
}


def needs_of(case):
    """A case is a method's name, perhaps with options after it, as in "maml first_order=true"."""
    return METHOD_TABLE.get(case.split()[0], Needs())


def overrides_of(case, brief=False):
    name, *options = case.split()
    shorter = needs_of(case).brief.split() if brief else []
    return f"method={name}", *(f"method.{option}" for option in (*shorter, *options))


def class_of(name):
    """Without Hydra, which is slow: a preset has the class of the first method in its defaults."""
    config = yaml.safe_load(Catalog().files("method")[name].read_bytes())
    target = (config.get("method") or config).get("_target_")
    return pkgutil.resolve_name(target) if target else class_of(config["defaults"][0])


# Policies classify nothing, and are tested in methods/test_bandits.py. Those that need a text encoder have no episodes,
# and are tested in methods/test_adaptation.py and commands/test_all_classes.py.
METHODS = [name for name in Catalog().files("method") if "classes" in class_of(name).traits.targets]
METHODS = [name for name in METHODS if class_of(name).traits.classes_from != "support and names"]
CASES = [*METHODS, *(f"{name} {variant}" for name in METHODS for variant in needs_of(name).variants)]
BRIEF = {name: overrides_of(name, brief=True)[1:] for name in METHODS}
_CLASSES = {name: class_of(name) for name in METHODS}
WITH_SUPPORT = [name for name in METHODS if _CLASSES[name].classes_from == "support"]
SAME_CLASS_METHODS = [name for name in METHODS if _CLASSES[name].classes_from == "training"]
ZERO_SHOT_METHODS = [name for name in METHODS if _CLASSES[name].classes_from in ("vectors", "attributes")]
DESCRIBED = [name for name in METHODS if name in ZERO_SHOT_METHODS or "vectors" in _CLASSES[name].classes_from]
FOR_IMAGES = [
    name
    for name in METHODS
    if _CLASSES[name].needs_feature_maps or name in SAME_CLASS_METHODS or needs_of(name).only_images
]


def mostly_slow(cases):
    """As a test's parameters. The quick tier takes one method of each kind, and the whole suite all."""
    quick = ("protonet", "maml", "finetune", "devise")
    return [pytest.param(case, marks=[] if case in quick else pytest.mark.slow) for case in cases]


def tiny_command(case):
    """Of the run that the fixture `tiny_run` shares: with a change of learning rate, and with augmentation."""
    more = ("schedule.name=step", "schedule.every=5", "augment.affine=0.1", "eval.shots=[2,1]", "eval.per_query=true")
    return fitting(*overrides_of(case, brief=True), *TINY, *more)


def settings_of(*overrides):
    return compose_job(overrides, Catalog()).settings


def fitting(method, *words):
    """Without the words about episodes that would have no effect on this method."""
    idle = ()
    if method.removeprefix("method=") in ZERO_SHOT_METHODS:
        idle = ("eval.shots", "episode.train_")
    if method.removeprefix("method=") in SAME_CLASS_METHODS:
        idle = ("episode.", "eval.ways", "eval.shots", "eval.episodes", "train.val_episodes")
    return method, *(word for word in words if not word.startswith(idle))


def experiment_of(*overrides):
    return Experiment.from_settings(settings_of(*overrides))


def checkpoint_of(run, which="last"):
    return torch.load(Path(run, "checkpoints", f"{which}.pt"), weights_only=True)


def assert_identical(left, right):
    torch.testing.assert_close(left, right, rtol=0, atol=0)


def assert_same_run(left, right):
    for which in ("best", "last"):
        one, other = checkpoint_of(left, which), checkpoint_of(right, which)
        assert (one["step"], one["validations"]) == (other["step"], other["validations"])
        assert_identical(one["weights"], other["weights"])
    assert_identical(one["optimizer"]["state"], other["optimizer"]["state"])
    assert Path(left, "episodes.csv").read_bytes() == Path(right, "episodes.csv").read_bytes()


class Crash(BaseException):
    """Ends a run as a kill would: nothing catches it, so nothing is saved."""


@contextmanager
def before_step(step, action):
    """Calls `action(trainer)` when `step` steps are done and the next is about to begin."""
    take_step = Trainer.take_step

    def hooked(trainer):
        if trainer.step == step:
            action(trainer)
        return take_step(trainer)

    with patch.object(Trainer, "take_step", hooked):
        yield


def crash(*_):
    raise Crash


def split_of(sizes, name="test", rotations=False):
    """A split with classes of these sizes, and no pixels."""
    ends = np.cumsum(sizes)
    rows = {f"class{n:03}": list(range(end - size, end)) for n, (size, end) in enumerate(zip(sizes, ends, strict=True))}
    return Split(name, Decoded(np.empty(0), rows, dict.fromkeys(rows, ""), {}), list(rows), rotations)


def noise(seed, size=8, channels=3):
    pixels = np.random.default_rng(seed).integers(0, 256, (size, size, channels), dtype=np.uint8)
    return pixels if channels == 3 else pixels[..., 0]


def save_image(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)


def coloured_classes(root, classes, images=6, size=16):
    """A folder a class: noise around a colour of the class's own. `images` is a number, or one for each class."""
    for number, name in enumerate(classes):
        colour = np.random.default_rng(zlib.crc32(name.encode())).integers(0, 192, 3, dtype=np.uint8)
        for place in range(images if isinstance(images, int) else images[number]):
            seed = zlib.crc32(f"{Path(root).name}/{name}/{place}".encode())
            save_image(Path(root, name, f"{place}.png"), colour + noise(seed, size) // 4)
    return Path(root)


def csv_rows(path):
    with Path(path).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


class Unchanged(Backbone):
    """The examples are their own features."""

    def forward(self, inputs):
        return inputs

    feature_map = forward


def random_episode(*example_shape, tasks=2, way=3, shot=2, query=2):
    """An episode of float64 noise, and its query labels."""

    def labels(each):
        return torch.stack([torch.randperm(way * each) % way for _ in range(tasks)])

    def examples(each):
        return torch.randn(tasks, way * each, *example_shape, dtype=torch.float64)

    return Episode(examples(shot), labels(shot), examples(query), way), labels(query)


def in_float64(episode):
    """Rounding then cannot pass for an effect, nor hide one."""
    examples = {name: getattr(episode, name) for name in ("support", "query", "unlabelled")}
    return replace(episode, **{name: value.double() for name, value in examples.items() if value is not None})


def hand_episode(support, labels, query):
    support, query = (torch.tensor([values], dtype=torch.float64) for values in (support, query))
    return Episode(support, torch.tensor([labels]), query, max(labels) + 1)


def assert_close(actual, expected):
    torch.testing.assert_close(actual, torch.as_tensor(expected, dtype=actual.dtype))


def loaded(dataset, folder):
    return load(dataset, dataset.preprocessing(), folder / "no data here", folder / "cache")


def assert_holds(data, images):
    """`data` has just the splits, classes and pixels of `images`, {split: {class: [pixels]}}."""
    assert {name: split.classes for name, split in data.splits.items()} == {s: sorted(c) for s, c in images.items()}
    for name, split in data.splits.items():
        for label, class_name in enumerate(split.classes):
            found = sorted(image.tobytes() for image in data.pixels[split.rows[split.labels == label]])
            assert found == sorted(image.tobytes() for image in images[name][class_name])


def table_of(output):
    """The rows of the aligned table that a sweep prints, by its column names."""
    head, *lines = output.splitlines()
    starts = [match.start() for match in re.finditer(r"(?<!\S)(?<!\S )\S", head)]
    spans = list(zip(starts, [*starts[1:], None], strict=True))
    rows = itertools.takewhile(lambda line: re.match(r"job\d+  ", line), lines)
    return [{head[start:end].strip(): row[start:end].strip() for start, end in spans} for row in rows]


def states_of(output):
    return [row["state"] for row in table_of(output)]
