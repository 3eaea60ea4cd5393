"""What the config folders offer, read without Hydra or torch."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import yaml

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries the configs inside the package; a checkout has them beside it.
CONFIG_DIR = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"
GROUPS = ("method", "dataset", "backbone", "episode", "experiment", "recipe")
GENERAL_RECIPE = "general"


class Catalog:
    def __init__(self, user_dirs: Iterable[Path] = ()) -> None:
        self.user_dirs = [folder.absolute() for folder in user_dirs]
        self.dirs = [CONFIG_DIR, *self.user_dirs]

    def files(self, group: str) -> dict[str, Path]:
        # As in Hydra, the first folder that has a name wins.
        found = {path.stem: path for folder in reversed(self.dirs) for path in (folder / group).glob("*.yaml")}
        return dict(sorted(found.items()))

    def summaries(self, group: str) -> dict[str, str]:
        """Each option with the first comment line of its file."""
        return {name: _summary(path) for name, path in self.files(group).items()}

    def recipe(self, dataset: str, method: str) -> str:
        return f"{dataset}/{method}" if method in self.files(f"recipe/{dataset}") else GENERAL_RECIPE

    def targets(self, group: str) -> set[str]:
        """The classes that the group's files name."""
        configs: list[dict[str, Any]] = [yaml.safe_load(path.read_bytes()) or {} for path in self.files(group).values()]
        return {target for config in configs if (target := (config.get(group) or config).get("_target_"))}


def _summary(path: Path) -> str:
    lines = path.read_text(encoding="utf-8-sig", errors="replace").splitlines()
    return next((line.lstrip("# ") for line in lines if line.startswith("#") and "@package" not in line), "")
