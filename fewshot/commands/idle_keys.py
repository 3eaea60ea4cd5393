"""Keys that exist, and would change nothing in this job. Each table maps a key pattern to the reason."""

from fewshot.commands.experiment import Experiment

_TRAINING = ("train.*", "optimizer.*", "schedule.*", "augment.*", "episode.train_*")


def idle_in_training(experiment: Experiment) -> dict[str, str]:
    settings, trains_on = experiment.settings, experiment.method.trains_on
    method = f"method={settings.choices.method}"
    idle = _idle_options(experiment)
    if trains_on == "nothing":
        idle |= dict.fromkeys(_TRAINING, f"{method} is not trained")
    elif trains_on == "examples":
        idle |= dict.fromkeys(("train.tasks_per_*", "episode.train_*"), f"{method} trains on plain batches")
    else:
        idle["train.batch_size"] = f"{method} trains on episodes, train.tasks_per_step at a time"
    if trains_on == "support_sets":
        idle["episode.train_query"] = f"{method} trains without queries"
    if settings.schedule.name != "step":
        idle |= dict.fromkeys(("schedule.every", "schedule.factor"), f"schedule.name is {settings.schedule.name}")
    if "val" not in experiment.data.splits and settings.train.val_every:
        idle["train.val_*"] = "this split has no validation classes"
    if not settings.train.val_every:
        idle["train.val_episodes"] = "train.val_every is 0"
    return idle


def idle_without_training(experiment: Experiment) -> dict[str, str]:
    idle = dict.fromkeys((*_TRAINING, "eval.checkpoint"), "without run=RUN, eval tests untrained weights")
    return idle | _idle_options(experiment)


def idle_on_trained_run(experiment: Experiment) -> dict[str, str]:
    idle = dict.fromkeys((*_TRAINING, "seed"), "the run is trained already (eval.seed picks the episodes)")
    idle["episode.*"] = "eval.ways, eval.shots and eval.query set the episodes to test"
    return idle | _idle_options(experiment)


def _idle_options(experiment: Experiment) -> dict[str, str]:
    return {f"method.{name}": reason for name, reason in experiment.method.idle_options().items()}
