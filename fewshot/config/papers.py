"""The published recipes: a file in `configs/paper/` for each paper, as docs/recipes.md describes it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from omegaconf import OmegaConf

from fewshot.config.catalog import CONFIG_DIR, read_yaml

PAPER_DIR = CONFIG_DIR / "paper"


@dataclass(frozen=True, kw_only=True)
class PaperRecipe:
    """What one paper does on one data set with one backbone."""

    paper: str
    method: str
    source: str
    dataset: str
    backbone: str
    settings: dict[str, Any]
    episodes: Sequence[str] = ("5w1s", "5w5s")  # those that the paper has settings for
    adapted: bool = False  # whether we carried the settings over from the paper's own data or network
    departures: Sequence[str] = ()
    published: dict[str, float] = field(default_factory=dict)  # in percent, by episode
    one_model: bool = False  # whether all of those are figures of one trained model


@cache
def paper_names() -> list[str]:
    return sorted(path.stem for path in PAPER_DIR.glob("*.yaml"))


@cache
def recipes_of(paper: str) -> list[PaperRecipe]:
    if paper not in paper_names():
        return []
    content, recipes = read_yaml(PAPER_DIR / f"{paper}.yaml"), []
    for entry in content["recipes"]:
        own = {"paper": paper, "method": paper} | content | entry
        own["settings"] = merged(content.get("settings", {}), entry.get("settings", {}))
        own["departures"] = [*content.get("departures", ()), *entry.get("departures", ())]
        del own["recipes"]
        recipes.append(PaperRecipe(**own))
    return recipes


def nearest(paper: str, datasets: Sequence[str], backbone: str | None) -> PaperRecipe | None:
    """Of the paper's recipes for these data sets, of which the first is the nearest.

    A plain network and a residual one want different optimisers, so that difference counts for more than the data's.
    Any other backbone, such as a pretrained one, gets the paper's main recipe.
    """

    def distance(recipe: PaperRecipe) -> tuple[bool, int, bool]:
        wanted = backbone or recipe.backbone
        is_other_kind = {_kind_of(wanted), _kind_of(recipe.backbone)} == {"plain", "residual"}
        return is_other_kind, datasets.index(recipe.dataset), wanted != recipe.backbone

    return min((recipe for recipe in recipes_of(paper) if recipe.dataset in datasets), key=distance, default=None)


def _kind_of(backbone: str) -> str | None:
    return "plain" if backbone.startswith("conv") else "residual" if backbone.startswith(("resnet", "wrn")) else None


def merged(*settings: dict[str, Any]) -> dict[str, Any]:
    """Key by key at every depth, as Hydra merges. Later ones win."""
    return OmegaConf.to_container(OmegaConf.merge(*settings))  # type: ignore[return-value]
