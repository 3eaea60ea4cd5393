"""`fewshot list`: what the config folders offer."""

from collections.abc import Iterator

from fewshot.config.catalog import Catalog
from fewshot.config.papers import paper_names, recipes_of
from fewshot.config.recipes import Recipes
from fewshot.terminal import aligned

_FITS = """\
What fits what
  Any method runs on any backbone and data set, but one marked "feature maps" needs a backbone that gives maps.
  A data set marked "text" goes with backbone=transformer, and the others with all other backbones.
  A method marked "fixed way" is tested only at the way that it was trained for.
  source=NAME trains on one image data set for another. A method marked "same classes" needs both to share theirs.
  A method marked "zero-shot" knows a class by a vector (class_vectors.*), and by no example.
  The budget, the method, the data set and the backbone pick a recipe. `fewshot train ... --cfg job` shows it."""


def listing(catalog: Catalog) -> str:
    sections = [
        f"{group}=\n{aligned(list(summaries.items()), indent='  ')}"
        for group in ("method", "dataset", "backbone", "episode", "budget", "experiment")
        if (summaries := catalog.summaries(group))
    ]
    recipes = [
        (dataset, ", ".join(_named(dataset, method, recipe) for method, recipe in own.items()))
        for dataset, own in Recipes(catalog).files().items()
        if own
    ]
    return "\n\n".join(
        [
            *sections,
            _FITS,
            f"The papers' recipes\n{aligned(list(_papers()), indent='  ')}",
            f"Short recipes (in brackets, the one that a method falls back to)\n{aligned(recipes, indent='  ')}",
        ]
    )


def _papers() -> Iterator[tuple[str, str]]:
    for name in paper_names():
        if pairs := [f"{each.dataset}/{each.backbone}" for each in recipes_of(name) if not each.adapted]:
            yield name, ", ".join(pairs)


def _named(dataset: str, method: str, recipe: str) -> str:
    return method if recipe == f"{dataset}/{method}" else f"{method} ({recipe.removeprefix(f'{dataset}/')})"
