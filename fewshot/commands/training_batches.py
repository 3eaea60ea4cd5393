"""What a job trains on, checked against its data."""

from dataclasses import replace

from fewshot.commands.checks import ShapeKeys, require_fit, split_named
from fewshot.commands.experiment import Experiment
from fewshot.data.transfer import UNLABELLED
from fewshot.engine.batches import Batches, training_shape
from fewshot.errors import UsageError


def training_batches(experiment: Experiment) -> Batches | None:
    """None where there is nothing to train."""
    settings, method, mixture = experiment.settings, experiment.method, experiment.data.mixture
    if experiment.data.dataset.only_tests:
        experiment.require_usable_untrained(f"dataset={settings.choices.dataset} has nothing to train it on.")
    if settings.train.steps == 0:
        experiment.require_usable_untrained("Raise train.steps.")
    if method.trains_on == "nothing":
        return None
    if not (split := split_named(experiment, "train")).classes:
        raise UsageError(f"This copy of {settings.choices.dataset} has none of the training classes.")
    if UNLABELLED in split.classes and method.trains_on != "unlabelled":
        raise UsageError(f"method={settings.choices.method} needs labels to train on. method=self_taught does not.")
    if settings.train.compile and not experiment.loader.example_shape:
        raise UsageError("A step on text cannot be compiled, as sentences differ in length. Leave train.compile out.")
    if shape := training_shape(settings, method):
        way, shot, query = (
            f"episode.train_{name}" if getattr(settings.episode, f"train_{name}") else f"episode.{name}"
            for name in ("way", "shot", "query")
        )
        if mixture and (method.fixed_way or settings.episode.train_way):
            mixture = replace(mixture, ways=[shape.way])
        for part in mixture.parts if mixture else [split]:
            most = min(max(mixture.ways), len(part.classes)) if mixture and not method.fixed_way else shape.way
            require_fit(experiment, part, replace(shape, way=most), ShapeKeys(way, shot, query))
    loader = experiment.inputs if settings.augment.is_on else experiment.loader
    return Batches(loader, split, shape, settings, method, mixture, experiment.data.splits.get("target"))
