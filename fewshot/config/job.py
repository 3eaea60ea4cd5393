"""One job: its checked settings, and which keys the user overrode."""

import json
import os
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from fewshot.config.flat import DATA_PLACES
from fewshot.config.limits import require_within_limits
from fewshot.config.options import checked_options, user_path
from fewshot.config.schema import Settings
from fewshot.errors import UsageError
from fewshot.placement import is_started_again


@dataclass(frozen=True)
class Job:
    settings: Settings
    overridden: frozenset[str]
    run: Path | None = None  # the finished run that `eval` reads
    outputs: Path = Path("outputs")  # where the run folder goes, unless `run_dir` names it
    config_dirs: tuple[Path, ...] = ()  # the user's own
    restarts_first_stage: bool = True  # false where a sweep has seen to that, once for all of its jobs

    def refuse_unused(self, unused: Mapping[str, str]) -> None:
        """Refuse an override that would change nothing. `unused` maps key patterns to the reason."""
        for key in sorted(self.overridden):
            for pattern, reason in unused.items():
                if fnmatchcase(key, pattern):
                    raise UsageError(f"'{key}' has no effect here: {reason}. Leave it out.")


def job_of(values: dict[str, Any], overridden: frozenset[str], run: str | None, config_dirs: Iterable[Path]) -> Job:
    """From a composed config. With `run`, that is the stored config of a run."""
    for key, variable, folder in (("data_dir", "FEWSHOT_DATA", "data"), ("cache_dir", "FEWSHOT_CACHE", "decoded")):
        if values.get(key) is None:
            values[key] = os.environ.get(variable) or str(user_cache_path("fewshot") / folder)
    if values.get("restart") is True and is_started_again():
        values["restart"] = False  # or a requeued job would never get past its first time limit
    if not run and isinstance(encoder := values["class_vectors"].get("encoder"), str) and user_path(encoder).is_dir():
        values["class_vectors"]["encoder"] = str(user_path(encoder).absolute())
    if not run and "pretrain" not in overridden and (values.get("weights") or _has_weights(values)):
        values["pretrain"] = None  # the recipe's is for a backbone that has none
    values["first_stage"] = values.get("first_stage") or None
    require_within_limits(values)
    settings = settings_from(values)
    _make_paths_absolute(settings, is_stored=bool(run))
    return Job(settings, overridden, user_path(run) if run else None, config_dirs=tuple(config_dirs))


def _has_weights(values: Mapping[str, Any]) -> bool:
    """A user who freezes a backbone takes it to have some. A recipe may freeze what its first stage trains."""
    backbone, changed = values["backbone"], values["recipe"].get("changed", ())
    is_published = backbone.get("name") or str(backbone.get("_target_")).endswith(".DINOv2")
    keys = ["init_from", "weights", *(key for key in ("frozen", "trained_blocks") if f"backbone.{key}" in changed)]
    return bool(is_published and backbone.get("pretrained", True)) or any(map(backbone.get, keys))


def _make_paths_absolute(settings: Settings, is_stored: bool) -> None:
    """`eval` may start in another folder."""
    sections = {"dataset": settings.dataset, "source": settings.source or {}}
    places = [(sections.get(group, {}), key) for group, _, key in (place.partition(".") for place in DATA_PLACES)]
    places += [(settings.backbone, "init_from"), (settings.backbone, "weights")]
    if not is_stored and isinstance(name := settings.backbone.get("name"), str) and user_path(name).is_dir():
        places.append((settings.backbone, "name"))
    for section, key in places:
        if isinstance(path := section.get(key), str) and path:
            section[key] = str(user_path(path).absolute())


def settings_from(values: Mapping[str, Any]) -> Settings:
    return Settings(**checked_options(Settings, values))


def plain_values(settings: Settings) -> dict[str, Any]:
    """The inverse of `settings_from`: nothing but JSON's types."""
    return json.loads(json.dumps(asdict(settings), default=str))
