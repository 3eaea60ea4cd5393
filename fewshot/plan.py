"""What a training job says before it starts: where its settings come from, and what it will do."""

from collections.abc import Sequence

from fewshot.config.schema import RecipeRecord
from fewshot.experiment import Experiment

_KINDS = {
    "paper": "the paper's",
    "adapted": "adapted from a paper's",
    "own": "no paper's",
    "short": "a short one, and not the paper's",
    "smoke": "a smoke run, whose figures mean nothing",
}


def plan_of(stages: Sequence[Experiment]) -> str:
    last = stages[-1].settings
    lines = [f"Plan: {last.choices.method} on {last.choices.dataset}, with {last.choices.backbone}"]
    for number, stage in enumerate(stages, start=1):
        named = f" (pretrain={last.pretrain})" * (number < len(stages))
        lines.append(f"  {number}. {stage.settings.choices.method}{named}: {_work_of(stage)}")
        lines.append(f"     Its recipe is {_origin(stage.settings.recipe)}")
    return "\n".join([*lines, f"  {len(stages) + 1}. the test, on the {last.eval.split} split"])


def _work_of(stage: Experiment) -> str:
    train = stage.settings.train
    if not (stage.trains and train.steps):
        return "no training"
    return f"{train.steps:,} steps" + f", which are {train.epochs} epochs" * bool(train.epochs)


def _origin(recipe: RecipeRecord) -> str:
    return f"{_KINDS[recipe.kind]} ({recipe.source})" + f", with other {', '.join(recipe.changed)}" * bool(
        recipe.changed
    )
