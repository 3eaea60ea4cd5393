"""Which recipe a job gets: its paper's, the nearest paper's, or one of the files under `recipe/`."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from fewshot.config.catalog import CONFIG_DIR, TEXT, Catalog, read_yaml
from fewshot.config.papers import PaperRecipe, merged, nearest
from fewshot.config.schema import RecipeKind

GENERAL = "general"
_NEW_METHOD = "new_method"  # the recipe of a user's method that has none of its own


@dataclass(frozen=True)
class Recipe:
    kind: RecipeKind
    source: str
    defaults: Sequence[Any]  # entries of a Hydra defaults list, which come before the settings
    settings: dict[str, Any] = field(default_factory=dict)
    paper: PaperRecipe | None = None


@dataclass(frozen=True)
class Recipes:
    catalog: Catalog

    def chosen(self, budget: str, dataset: str, source: str | None, method: str, backbone: str | None = None) -> Recipe:
        """Without a `backbone`, for the one that the recipe itself prefers."""
        name = self.file(source or dataset, method)  # a recipe is for the data that is trained on
        is_ours = self._path(name).is_relative_to(CONFIG_DIR)
        if budget != "short" and is_ours:
            for paper in self.catalog.lenders("method", method, beside=source or dataset):
                if recipe := self.published(paper, dataset, source, method, backbone):
                    return recipe
        kind: RecipeKind = "short" if budget == "short" and is_ours else "own"
        if self.catalog.is_built_in("method", method) or name.endswith((f"/{method}", GENERAL)):
            return Recipe(kind, f"recipe/{name}", [f"/recipe/{name}"])
        defaults, settings = self._unfolded(name)
        return Recipe(kind, f"recipe/{name}", defaults, self._lent_to(method, name.partition("/")[2], settings))

    def published(
        self, paper: str, dataset: str, source: str | None, method: str, backbone: str | None
    ) -> Recipe | None:
        datasets = self.catalog.paper_lenders(source or dataset)
        if not (found := nearest(paper, datasets, backbone)):
            return None
        left_out = [*self._unsuited(datasets[: datasets.index(found.dataset)])]
        left_out += ["dataset", "preprocessing"] * (found.dataset != dataset or bool(source))
        left_out += ["backbone"] * (backbone not in (None, found.backbone))
        settings = self._lent_to(method, found.method, _without(found.settings, left_out))
        is_exact = found.method == method and not left_out and not found.adapted
        words = f"{found.source}: {found.method} on {found.dataset} with {found.backbone}"
        return Recipe("paper" if is_exact else "adapted", words, [{"/backbone": found.backbone}], settings, found)

    def file(self, dataset: str, method: str) -> str:
        """The pair's own, or else that of a method that it falls back to; failing that, the next data set's."""
        catalog = self.catalog
        datasets = catalog.lenders("dataset", dataset, beside=method)
        is_built_in = catalog.is_built_in("method", method)
        pairs = [(data, name) for data in datasets for name in catalog.lenders("method", method, beside=data)]
        for data, name in [*pairs, *((data, GENERAL) for data in datasets)]:
            path = catalog.files(f"recipe/{data}").get(name)
            # What a user adds never changes a built-in method's recipe, unless it bears that method's name.
            if path and (name == method or not is_built_in or path.is_relative_to(CONFIG_DIR)):
                return f"{data}/{name}"
        return GENERAL if is_built_in else self._for_a_new_method(datasets)

    def file_for_a_class(self, dataset: str) -> str:
        """For a method that has no config."""
        found = self.file(dataset, GENERAL)
        return self._for_a_new_method(self.catalog.lenders("dataset", dataset, "")) if found == GENERAL else found

    def files(self) -> dict[str, dict[str, str]]:
        """By data set and method, wherever there is more than a general recipe."""
        catalog = self.catalog
        found = {
            dataset: {method: self.file(dataset, method) for method in catalog.files("method")}
            for dataset in [*catalog.files("dataset"), TEXT]
            if catalog.files(f"recipe/{dataset}") or catalog.borrowing("dataset", dataset).of not in (None, TEXT)
        }
        return {
            dataset: {method: recipe for method, recipe in own.items() if not recipe.endswith((GENERAL, _NEW_METHOD))}
            for dataset, own in found.items()
        }

    def _for_a_new_method(self, datasets: Sequence[str]) -> str:
        found = (f"{data}/{_NEW_METHOD}" for data in datasets if _NEW_METHOD in self.catalog.files(f"recipe/{data}"))
        return next(found, GENERAL)

    def _unsuited(self, borrowers: Sequence[str]) -> Iterator[str]:
        for dataset in borrowers:
            yield from self.catalog.borrowing("dataset", dataset).without

    def _lent_to(self, method: str, lender: str, settings: dict[str, Any]) -> dict[str, Any]:
        """A method keeps its options. The recipe sets only those that its config inherits from the lender's."""
        if method == lender:
            return settings
        inherited = self.catalog.inherited_options(method, lender)
        return settings | {
            "method": {key: value for key, value in settings.get("method", {}).items() if key in inherited}
        }

    def _unfolded(self, name: str) -> tuple[list[Any], dict[str, Any]]:
        """A file's settings with those of the recipes that it includes, and the rest of their defaults lists."""
        content = read_yaml(self._path(name))
        entries, own = list(content.get("defaults", ())), _without(content, ["defaults"])
        defaults: list[Any] = []
        settings: dict[str, Any] = {}
        for entry in entries + ["_self_"] * ("_self_" not in entries):
            if entry == "_self_":
                settings = merged(settings, own)
            elif isinstance(entry, str) and (entry.startswith("/recipe/") or not entry.startswith("/")):
                included = (Path("/recipe", name).parent / entry).relative_to("/recipe").as_posix()
                its_defaults, its_settings = self._unfolded(included)
                defaults, settings = defaults + its_defaults, merged(settings, its_settings)
            else:
                defaults.append(entry)
        return defaults, settings

    def _path(self, name: str) -> Path:
        dataset, _, method = name.rpartition("/")
        own = self.catalog.files(f"recipe/{dataset}").get(method)
        return own or self._path(self.file(dataset, method))


def _without(settings: dict[str, Any], sections: Collection[str]) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if key not in sections}
