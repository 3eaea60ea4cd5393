"""Keys that exist, and would change nothing in this job. Each table maps a key pattern to the reason.

A protocol, a modality, a method and a data set each add their own.
"""

from collections.abc import Collection
from typing import TYPE_CHECKING

from fewshot.config.component import component
from fewshot.data.base import Dataset
from fewshot.engine.step import batch_norms
from fewshot.model import Model
from fewshot.protocols.base import Protocol

if TYPE_CHECKING:  # `predict` need not import the trainer
    from fewshot.experiment import Experiment

_TRAINING = ("train.*", "optimizer.*", "schedule.*", "augment.*", "episode.train_*")


def in_training(experiment: "Experiment") -> dict[str, str]:
    settings, data, method = experiment.settings, experiment.data, experiment.method
    name = f"method={settings.choices.method}"
    unused = of_data(experiment) | of_model(experiment.model, type(experiment.protocol))
    if not experiment.trains:
        unused |= dict.fromkeys(("train.[!v]*", "source*", *_TRAINING[1:]), _why_untrained(experiment))
    elif not settings.train.steps:
        of_the_loss = [f"method.{option}" for option in method.traits.training_options]
        of_steps = ("train.[!vsc]*", "train.compile", *_TRAINING[1:], *of_the_loss)
        unused |= dict.fromkeys(of_steps, "train.steps is 0. A first stage's keys are set as first_stage.KEY")
    elif method.traits.trains_on in ("examples", "unlabelled"):
        of_episodes = ("train.tasks_per_*", "episode.train_*", "dataset.ways")
        unused |= dict.fromkeys(of_episodes, f"{name} trains on plain batches")
    else:
        of_batches = ("train.batch_size", "train.epochs")
        unused |= dict.fromkeys(of_batches, f"{name} trains on episodes, train.tasks_per_step at a time")
        if method.traits.trains_on == "support_sets":
            unused["episode.train_query"] = f"{name} trains without queries"
    if data.mixture:
        unused["train.tasks_per_chunk"] = "tasks that differ in way are computed one at a time"
        if method.traits.fixed_way or settings.episode.train_way:
            unused["dataset.ways"] = "episode.train_way, or the method's fixed head, sets the way of every task"
    counted = {"step": "every", "milestones": "milestones"}.get(settings.schedule.name)
    used = (counted, "factor", "length") if counted else ()
    idle = [f"schedule.{name}" for name in ("every", "factor", "milestones", "length") if name not in used]
    unused |= dict.fromkeys(idle, f"schedule.name is {settings.schedule.name}")
    if settings.optimizer.name != "sgd":
        unused["optimizer.nesterov"] = f"optimizer.name is {settings.optimizer.name}"
    else:
        unused["optimizer.beta2"] = "optimizer.name is sgd"
    if not settings.optimizer.clip_norm:
        unused["optimizer.clip_each_part"] = "there is no optimizer.clip_norm"
    if not settings.pretrain:
        unused["first_stage*"] = "this job has no first stage (see pretrain)"
    if not batch_norms(method):
        unused["train.frozen_norm_after"] = "the network has no batch norm with running statistics"
    if "val" not in data.splits and settings.train.val_every:
        unused["train.val_*"] = "this split has no validation classes"
    if not settings.train.val_every:
        unused["train.val_episodes"] = "train.val_every is 0"
    return unused


def without_training() -> dict[str, str]:
    return dict.fromkeys(
        (*_TRAINING, "pretrain", "first_stage*", "source*", "eval.checkpoint", "tracker"),
        "without run=RUN, nothing is or was trained",
    )


def on_trained_run() -> dict[str, str]:
    unused = dict.fromkeys(
        (*_TRAINING, "pretrain", "first_stage*", "seed", "tracker", "weights"),
        "the run is trained already (eval.seed picks the episodes)",
    )
    of_training = ("episode.way", "episode.shot", "episode.query", "episode.sampler")
    return unused | dict.fromkeys(of_training, "eval.ways, eval.shots, eval.query and eval.sampler set the episodes")


def of_episodes(experiment: "Experiment") -> dict[str, str]:
    unused = dict.fromkeys(_TRAINING, "these are the episodes of evaluation, which are never augmented")
    unused["seed"] = "eval.seed picks the episodes"
    return unused | of_data(experiment) | of_model(experiment.model, type(experiment.protocol))


def in_prediction(overridden: Collection[str]) -> dict[str, str]:
    of_tests = [key for key in overridden if key.startswith(("eval.", "episode", "dataset.", "source"))]
    keys = {*of_tests, "run_dir", "restart"} - {"eval.checkpoint", "dataset.image_size"}
    return dict.fromkeys(keys, "predict reads support= and query=, and writes out=")


def of_data(experiment: "Experiment") -> dict[str, str]:
    unused = {f"dataset.{name}": reason for name, reason in experiment.data.dataset.idle_options().items()}
    if not experiment.settings.source:
        return unused | {"source.*": "there is no source="}
    source = component("source", experiment.settings.source, Dataset).build()
    return unused | experiment.model.modality.unused_source_keys(source, experiment.method.traits)


def of_model(model: Model, protocol: type[Protocol]) -> dict[str, str]:
    unused = {f"method.{name}": reason for name, reason in model.method.idle_options().items()}
    if protocol.has_episodes:
        of_draws = ("eval.draws", "eval.validation_shots", "eval.base_classes", "eval.sessions")
        unused |= dict.fromkeys(of_draws, "it is for eval.protocol=all_classes, base_to_new or incremental")
    return unused | protocol.unused_keys(model.settings) | model.modality.unused_keys()


def _why_untrained(experiment: "Experiment") -> str:
    names = experiment.settings.choices
    if experiment.only_tests:
        return f"{experiment.only_tests} is only a test"
    if experiment.method.backbone.is_frozen:
        keys = "backbone.frozen and backbone.trained_blocks"
        return f"method={names.method} has nothing to train while the backbone is frozen (see {keys})"
    return f"method={names.method} is not trained"
