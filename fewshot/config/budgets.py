"""What follows when a job is not its recipe as written: a record of the changes, a scaled schedule, a smoke run."""

from collections.abc import Collection, Mapping
from fnmatch import fnmatchcase
from typing import Any

from fewshot.config.catalog import GROUPS
from fewshot.config.flat import WHERE_AND_HOW, flattened, leaves
from fewshot.errors import UsageError

# These choose the recipe, or the seed of a run, or how much of it is measured.
_NO_CHANGE = {
    *WHERE_AND_HOW,
    *GROUPS,
    "source",
    "seed",
    "episode.way",
    "episode.shot",
    "train.compile",
    "precision",
    "deterministic",
} - {*("weights", "backbone.weights", "eval.episodes_from", "first_stage")}
_NO_CHANGE |= {f"eval.{key}" for key in ("ways", "shots", "episodes", "split", "seed", "per_query", "protocol")}
_MOST_IN_A_SMOKE_RUN = {
    **{"train.steps": 2, "train.val_every": 2, "train.tasks_per_step": 2, "train.batch_size": 8},
    **{"train.val_episodes": 2, "eval.episodes": 2, "episode.*query": 2, "eval.query": 2, "episode.train_shot": 2},
    **{"method.*_steps": 2, "method.*_epochs": 1, "method.rounds": 1, "eval.draws": 2},
}
_SMOKE_IMAGES = 8  # of each class: enough for 5 shots and the queries


def may_change_a_recipe(key: str) -> bool:
    return key not in _NO_CHANGE and not key.startswith(("hydra", "recipe."))


def within_budget(values: dict[str, Any], recipe: Mapping[str, Any], typed: Collection[str]) -> dict[str, Any]:
    """`recipe` is what `values` would be had the command and its experiment set no key."""
    asked, written = flattened(values), flattened(recipe)
    changed = {key for key in asked if may_change_a_recipe(key) and asked[key] != written.get(key)} - {"first_stage"}
    changed |= set(leaves({"first_stage": values["first_stage"] or {}}))
    record, episode = values["recipe"], values["episode"]
    episodes = record.pop("episodes", ())
    if record["kind"] == "paper" and f"{episode['way']}w{episode['shot']}s" not in episodes:
        record["kind"] = "adapted"
    record["changed"] = sorted(changed)

    train, is_smoke = values["train"], record["budget"] == "smoke"
    if {"train.steps", "train.epochs"} <= set(typed) and train["epochs"]:
        raise UsageError("train.steps and train.epochs both say how long to train. Leave one out.")
    if "train.epochs" not in changed and (is_smoke or "train.steps" in {*changed, *typed}):
        train["epochs"] = None
    if is_smoke:
        record["kind"] = "smoke"
        _cut_to_a_smoke_run(values, keep={*changed, *typed})
    _scale_schedule(values, written["train.epochs"] or written["train.steps"], {*changed, *typed})
    return values


def _scale_schedule(values: dict[str, Any], length: int, own: Collection[str]) -> None:
    """The recipe's milestones keep their places within the run. Those that the user sets are meant as they are."""
    schedule = values["schedule"]
    counts = {"step": "schedule.every", "milestones": "schedule.milestones"}.get(schedule["name"])
    is_the_recipes = counts and counts not in own and "schedule.name" not in own and not schedule["length"]
    if is_the_recipes and length not in (0, values["train"]["epochs"] or values["train"]["steps"]):
        schedule["length"] = length


def _cut_to_a_smoke_run(values: dict[str, Any], keep: Collection[str]) -> None:
    episode = values["episode"]
    limits = _MOST_IN_A_SMOKE_RUN | {"episode.train_way": 2 * episode["way"]}
    for key, value in flattened(values).items():
        section, _, name = key.partition(".")
        for pattern, most in limits.items():
            if key not in keep and type(value) is int and fnmatchcase(key, pattern):
                values[section][name] = min(value, most)
    examples = max(episode["shot"], episode["train_shot"] or 0, *(values["eval"]["shots"] or ()), 5)
    examples += max(episode["query"], episode["train_query"] or 0, values["eval"]["query"] or 0) + episode["unlabelled"]
    for data in ("dataset", "source"):
        if values[data] and "image_size" in values[data] and f"{data}.max_images" not in keep:
            values[data]["max_images"] = max(examples, _SMOKE_IMAGES)
