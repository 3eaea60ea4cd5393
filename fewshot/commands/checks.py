"""What fits what. Everything here is decided before the first step."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from fewshot.commands.experiment import Experiment
from fewshot.commands.exposure import require_unmet_tasks
from fewshot.commands.model import Model
from fewshot.data.sampling import FixedTask, Shape
from fewshot.data.split import Split
from fewshot.errors import UsageError, first_few
from fewshot.logs import log


@dataclass(frozen=True)
class ShapeKeys:
    """The keys that a shape came from, for the message to name."""

    way: str = "episode.way"
    shot: str = "episode.shot"
    query: str = "episode.query"


def split_named(experiment: Experiment, name: str) -> Split:
    splits = experiment.data.splits
    if name not in splits:
        dataset = experiment.settings.choices.dataset
        cure = (
            " `fewshot eval` tests without training." * (name == "train")
            + experiment.data.dataset.cure_for_few_classes()
        )
        raise UsageError(f"As it is split here, {dataset} has no '{name}' classes, only {' and '.join(splits)}.{cure}")
    return splits[name]


def require_fit(experiment: Experiment, split: Split, shape: Shape, keys: ShapeKeys) -> None:
    fixed_way = experiment.method.fixed_way
    if fixed_way not in (None, shape.way):
        raise UsageError(
            f"method={experiment.settings.choices.method} has a fixed head of {fixed_way} classes, so it cannot do the "
            f"{shape.way} ways of {keys.way}. Train one run for each way, with episode.way={shape.way}."
        )
    if len(split.classes) < shape.way:
        raise UsageError(
            f"The {split.name} split has {len(split.classes)} classes, too few for {shape.way} ways. Lower {keys.way}."
            + experiment.data.dataset.cure_for_few_classes()
        )
    needed = shape.shot + shape.query
    if small := sorted((size, name) for size, name in zip(split.sizes, split.classes, strict=True) if size < needed):
        queries, or_query = (f" and {shape.query} queries", f" or {keys.query}") if shape.query else ("", "")
        named = first_few([f"'{name}' has {size} examples" for size, name in small])
        raise UsageError(
            f"Some {split.name} classes are too small for {shape.shot} shots{queries}: {named}. "
            f"Lower {keys.shot}{or_query}." + experiment.data.dataset.cure_for_small_classes(needed)
        )


def require_only_test_options(model: Model, typed: Collection[str]) -> None:
    changeable = [f"method.{name}" for name in model.method.test_options]
    if fixed := sorted(key for key in typed if key.startswith("method.") and key not in changeable):
        advice = f"you can change {', '.join(changeable)}." if changeable else "you can change no option."
        raise UsageError(f"'{fixed[0]}' is fixed by the run. Of this method, {advice}")


def evaluation_grid(experiment: Experiment) -> Sequence[Shape]:
    """What was asked for must fit. Of the data set's usual grid, what does not fit is left out."""
    asked, episode, dataset = experiment.settings.eval, experiment.settings.episode, experiment.data.dataset
    split = split_named(experiment, asked.split)
    if experiment.data.fixed_tasks:
        return _fixed_grid(experiment)
    if experiment.method.classes_from == "training":  # tested on whole sets
        known = (
            experiment.origin.earlier.record.labelled_classes
            if experiment.checkpoint and experiment.origin.earlier
            else split.classes
        )
        if others := sorted(set(split.classes) - set(known)):
            raise UsageError(f"The run names only the classes that it was trained on, and not {first_few(others)}.")
        return []
    usual_shots = dataset.usual_shots if episode.shot and not asked.shots else ()
    ways, shots = asked.ways or [episode.way], asked.shots or [episode.shot]
    keys = ShapeKeys(*(f"eval.{own}" if getattr(asked, own) else f"episode.{general}" for own, general in _GRID_KEYS))
    grid = []
    for way in sorted({*ways, *(() if asked.ways else dataset.usual_ways)}):
        for shot in sorted({*shots, *usual_shots}):
            shape = Shape(way, shot, asked.query or episode.query)
            try:
                require_fit(experiment, split, shape, keys)
                grid.append(shape)
            except UsageError as misfit:
                if way in ways and shot in shots:
                    raise
                log.info("Leaving out %s: %s", shape, str(misfit).partition(". ")[0])
    return grid


def fitting_tasks(experiment: Experiment, split: str) -> list[FixedTask]:
    """Of a benchmark's fixed tasks, those that the method can do."""
    names, way = experiment.settings.choices, experiment.method.fixed_way
    if not (tasks := experiment.data.fixed_tasks.get(split)):
        raise UsageError(f"dataset={names.dataset} has no {split} tasks with training draws to test on.")
    if others := sorted({task.task for task in tasks if way not in (None, task.way)}):
        why = f"method={names.method} has a fixed head of {way} classes (episode.way)"
        if not (tasks := [task for task in tasks if task.way == way]):
            raise UsageError(f"{why}, and no {split} task has that many.")
        log.info("Leaving out %s: %s", ", ".join(others), why)
    return tasks


def _fixed_grid(experiment: Experiment) -> list[FixedTask]:
    asked = experiment.settings.eval
    tasks = fitting_tasks(experiment, asked.split)
    names, drawn = {task.task for task in tasks}, {(task.task, task.shot) for task in tasks}
    if asked.split == "test":
        require_unmet_tasks(experiment, names)
    if absent := sorted({(name, shot) for name in names for shot in asked.shots or ()} - drawn):
        name, shot = absent[0]
        offered = sorted(shots for task, shots in drawn if task == name)
        raise UsageError(f"The task {name} has no draws of {shot} shots. Choose eval.shots from {offered}.")
    return [task for task in tasks if task.shot in (asked.shots or experiment.data.dataset.usual_shots)] or tasks


_GRID_KEYS = (("ways", "way"), ("shots", "shot"), ("query", "query"))
