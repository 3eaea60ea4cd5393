"""The papers' figures. Each stands only beside a run of the recipe that it belongs to."""

from fewshot.config.papers import PaperRecipe, recipes_of
from fewshot.report.gather import Condition
from fewshot.report.pooling import Configuration


def paper_recipe(method: str, dataset: str, backbone: str) -> PaperRecipe | None:
    own = (recipe for recipe in recipes_of(method) if (recipe.dataset, recipe.backbone) == (dataset, backbone))
    return next(own, None)


def figures_for(recipe: PaperRecipe, trained_for: str) -> dict[str, float]:
    """Most papers train a model for each way and shot, and the others' figures say nothing of this one."""
    return {name: figure for name, figure in recipe.published.items() if recipe.one_model or name == trained_for}


def published(configuration: Configuration, condition: Condition) -> float | None:
    values, runs = configuration.values, configuration.estimates[condition].runs
    is_as_published = all(run.follows_its_paper for run in runs) and condition.split == "test" and not condition.sampler
    if (
        not is_as_published
        or condition.task
        or not (recipe := paper_recipe(values["method"], values["dataset"], values["backbone"]))
    ):
        return None
    figures = figures_for(recipe, f"{values['episode.way']}w{values['episode.shot']}s")
    figure = figures.get(f"{condition.way}w{condition.shot}s")
    return None if figure is None else round(figure / condition.metric.scale, 6)
