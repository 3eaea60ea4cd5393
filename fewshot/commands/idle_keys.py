"""Keys that exist, and would change nothing in this job. Each table maps a key pattern to the reason."""

from collections.abc import Collection

from fewshot.commands.experiment import Experiment
from fewshot.commands.job_data import dataset_of, has_own_source_inputs
from fewshot.commands.model import Model

_TRAINING = ("train.*", "optimizer.*", "schedule.*", "augment.*", "episode.train_*")


def idle_in_training(experiment: Experiment) -> dict[str, str]:
    settings, data, trains_on = experiment.settings, experiment.data, experiment.method.trains_on
    method = f"method={settings.choices.method}"
    idle = idle_in_data(experiment) | _idle_options(experiment)
    if trains_on == "nothing":
        frozen = "has nothing to train while the backbone is frozen (see backbone.frozen and backbone.trained_blocks)"
        reason = frozen if experiment.method.backbone.is_frozen else "is not trained"
        reason = (
            f"dataset={settings.choices.dataset} is only a test" if data.dataset.only_tests else f"{method} {reason}"
        )
        idle |= dict.fromkeys(("train.[!v]*", "source*", *_TRAINING[1:]), reason)
    elif trains_on in ("examples", "unlabelled"):
        idle |= dict.fromkeys(
            ("train.tasks_per_*", "episode.train_*", "dataset.ways"), f"{method} trains on plain batches"
        )
    else:
        idle["train.batch_size"] = f"{method} trains on episodes, train.tasks_per_step at a time"
    if experiment.origin.preprocessing is None:
        idle["augment.*"] = "it is for images"
    if data.mixture:
        idle["train.tasks_per_chunk"] = "tasks that differ in way are computed one at a time"
        if experiment.method.fixed_way or settings.episode.train_way:
            idle["dataset.ways"] = "episode.train_way, or the method's fixed head, sets the way of every task"
    if trains_on == "support_sets":
        idle["episode.train_query"] = f"{method} trains without queries"
    if settings.schedule.name != "step":
        idle |= dict.fromkeys(("schedule.every", "schedule.factor"), f"schedule.name is {settings.schedule.name}")
    if "val" not in data.splits and settings.train.val_every:
        idle["train.val_*"] = "this split has no validation classes"
    if not settings.train.val_every:
        idle["train.val_episodes"] = "train.val_every is 0"
    return idle


def idle_without_training(model: Model) -> dict[str, str]:
    idle = dict.fromkeys((*_TRAINING, "source*", "eval.checkpoint"), "without run=RUN, nothing is or was trained")
    return idle | _idle_options(model)


def idle_on_trained_run(model: Model) -> dict[str, str]:
    idle = dict.fromkeys((*_TRAINING, "seed"), "the run is trained already (eval.seed picks the episodes)")
    idle["episode.*"] = "eval.ways, eval.shots and eval.query set the episodes to test"
    return idle | _idle_options(model)


def idle_in_data(experiment: Experiment) -> dict[str, str]:
    idle = {f"dataset.{name}": reason for name, reason in experiment.data.dataset.idle_options().items()}
    source = getattr(experiment.data, "source", None)
    if source is None:
        idle["source.*"] = "there is no source="
    elif not has_own_source_inputs(type(experiment.method), experiment.origin):
        own = [*source.dataset.preprocessing_options, *["image_size"] * (not experiment.method.backbone.preprocessing)]
        idle |= {f"source.{name}": "the source's images get the target's preprocessing" for name in own}
    if experiment.method.classes_from == "training":
        keys = (
            "episode*",
            "eval.ways",
            "eval.query",
            "eval.episodes",
            "eval.seed",
            "eval.tasks_*",
            "train.val_episodes",
        )
        idle |= dict.fromkeys(keys, "the method is tested on all test images, and not on episodes")
    if experiment.data.fixed_tasks:
        of_tasks = ("eval.ways", "eval.query", "eval.tasks_per_chunk")
        idle |= dict.fromkeys(of_tasks, "each task has its own classes, training draws and test sentences")
    return idle


def idle_in_prediction(model: Model, typed: Collection[str]) -> dict[str, str]:
    used = {"eval.checkpoint", "dataset.image_size"}
    unused = [key for key in typed if key.startswith(("eval.", "episode", "dataset.", "source")) and key not in used]
    return dict.fromkeys([*unused, "run_dir", "restart"], "predict reads support= and query=, and writes out=")


def _idle_options(model: Model) -> dict[str, str]:
    idle = {f"method.{name}": reason for name, reason in model.method.idle_options().items()}
    name = f"method={model.settings.choices.method}"
    if model.method.classes_from in ("support", "training"):
        idle["class_vectors.*"] = f"{name} is not zero-shot"
    if model.method.classes_from != "support":
        idle |= dict.fromkeys(("episode", "eval.shots"), f"{name} has no support set")
    preprocessing = [f"dataset.{option}" for option in dataset_of(model.settings).preprocessing_options]
    if model.method.backbone.preprocessing:  # dataset.image_size is then the size in which the images are held
        return idle | dict.fromkeys(preprocessing, "the pretrained backbone brings its own preprocessing")
    if model.origin.earlier:
        return idle | dict.fromkeys(["dataset.image_size", *preprocessing], "the run's own preprocessing is kept")
    return idle
