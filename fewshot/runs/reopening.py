"""Makes a run's stored settings the config that a command with run=RUN starts from."""

import os
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Any

from hydra.core.config_store import ConfigStore

from fewshot.config.catalog import GROUPS, Catalog
from fewshot.config.compose import PRIMARY_CONFIG
from fewshot.config.flat import DATA_PLACES, WHERE_AND_HOW
from fewshot.config.job import plain_values
from fewshot.config.options import user_path
from fewshot.config.overrides import escaped, key_of, value_of
from fewshot.errors import UsageError
from fewshot.runs.layout import CONFIG
from fewshot.runs.stored_config import read_config, require_known_targets

_STORED_RUN = "stored_run"
_FIXED = (*GROUPS, "source", "backbone.*", "*._target_", "choices*", "class_vectors.encoder", "class_vectors.prompt")
_FREE_IN_RESUMING = {"run", "device", "data_dir", "cache_dir", "overwrite", "tracker", *DATA_PLACES}
_FREE_IN_RESUMING |= {
    "train.checkpoint_seconds",
    "train.cuda_graph",
    "episode.sampler",
    "eval.sampler",
    "eval.protocol",
}


def config_name_for(overrides: Sequence[str], catalog: Catalog, verb: str = "eval") -> str:
    """Of the config that Hydra should apply the overrides to: with run=RUN, that run's stored settings."""
    run = value_of("run", overrides)
    if run is None:
        return PRIMARY_CONFIG
    folder = user_path(run)
    stored = read_config(folder)
    if stored.verb != "train":
        raise UsageError(f"{folder} holds the results of `fewshot {stored.verb}`. run= names a training run.")
    require_known_targets(stored.settings, catalog, folder / CONFIG)
    keys = [key for key in map(key_of, overrides) if not key.startswith("hydra")]
    if verb == "train" and (fixed := [key for key in keys if key not in _FREE_IN_RESUMING]):
        raise UsageError(
            f"'{fixed[0]}' is fixed by the run, which `train run=RUN` goes on with. To train anew from its backbone, "
            "use backbone.init_from=RUN."
        )
    is_cross_domain = value_of("dataset", overrides) is not None
    for key in map(key_of, overrides):
        is_of_new_data = is_cross_domain and key.partition(".")[0] == "dataset" and key != "dataset._target_"
        if is_of_new_data or key == "dataset.image_size":  # whether that has an effect depends on the backbone
            continue
        # Splitting the data anew could turn training classes into test classes.
        is_of_data = key.startswith(("dataset.", "source.")) or (key == "class_vectors.partial" and not is_cross_domain)
        changes_data = is_of_data and key not in WHERE_AND_HOW
        if changes_data or any(fnmatchcase(key, pattern) for pattern in _FIXED):
            hint = " Name other data by dataset=NAME." if changes_data else ""
            if key == "episode":
                hint = " Choose the episodes by eval.ways and eval.shots."
            raise UsageError(f"'{key}' is fixed by the run.{hint}")

    values = plain_values(stored.settings)
    values |= {"run": run, "run_dir": None, "restart": False, "overwrite": False, "tracker": None}
    values["eval"]["export"] = None
    values["cache_dir"] = None  # the run may be a colleague's, and a job writes to its cache
    if values["device"] != "cpu":
        values["device"] = "auto"
    if is_cross_domain:
        del values["dataset"]
        values["source"] = None
    # On another machine the folders that the run used are gone or closed to us, and that machine's defaults apply.
    for place in ("data_dir", *DATA_PLACES):
        group, _, key = place.rpartition(".")
        section = (values.get(group) or {}) if group else values
        # In place of missing class vectors there would be others, which the weights have never seen.
        if isinstance(section.get(key), str) and group != "class_vectors" and not os.access(section[key], os.R_OK):
            section[key] = None
    defaults = ["base", *[{"dataset": None}] * is_cross_domain, "_self_"]
    ConfigStore.instance().store(name=_STORED_RUN, node={"defaults": defaults, **_as_text(values)})
    return _STORED_RUN


def _as_text(value: Any) -> Any:
    """Stored values are resolved already: what looks like an interpolation in them is plain text."""
    if isinstance(value, dict):
        return {key: _as_text(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_as_text(item) for item in value]
    return escaped(value) if isinstance(value, str) else value
