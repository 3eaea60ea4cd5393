"""Hydra's side of a job: composing its config, and rewording what Hydra refuses."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import fields, is_dataclass, replace
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import hydra
import yaml
from hydra import compose, initialize_config_dir
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from fewshot import compat
from fewshot.config.budgets import may_change_a_recipe, within_budget
from fewshot.config.catalog import BORROWING_KEY, CONFIG_DIR, GROUPS, Catalog
from fewshot.config.job import Job, job_of
from fewshot.config.overrides import SOURCE_GROUP, escaped, for_hydra, in_quotes, key_of
from fewshot.config.recipes import Recipe, Recipes
from fewshot.config.schema import Settings, general_defaults
from fewshot.errors import UsageError, did_you_mean
from fewshot.hashing import fingerprint

HYDRA_VERSION = "1.3"
PRIMARY_CONFIG = "config"
_SELECTING = "chosen"  # the folder of the recipes that no one named
_BORROWING_KEYS = [f"{group}.{BORROWING_KEY}" for group in ("method", "dataset", "source")]
_PLUGINS = {
    "joblib": "hydra_joblib_launcher",
    "optuna": "hydra_optuna_sweeper",
    "submitit_local": "hydra_submitit_launcher",
    "submitit_slurm": "hydra_submitit_launcher",
}


def compose_job(overrides: Sequence[str], catalog: Catalog, config_name: str = PRIMARY_CONFIG) -> Job:
    """A job without Hydra's command line, for Python callers."""
    config = compose_config(overrides, catalog, config_name)
    require_no_sweep(config.hydra.runtime.choices)
    return job_from(config, config.hydra.runtime, overrides)


def job_from(config: DictConfig, runtime: Any, overrides: Iterable[str]) -> Job:
    """`runtime` is Hydra's record of how it composed `config`."""
    values, choices, overridden = _resolved(config), runtime.choices, frozenset(map(key_of, overrides))
    if filled_in := sorted(key for key in overridden if key.startswith("recipe.") or key in _BORROWING_KEYS):
        raise UsageError(f"'{filled_in[0]}' cannot be typed. Choose the settings by budget= or recipe=.")
    sources: Any = OmegaConf.to_container(runtime.config_sources)  # unresolved: a folder may be named ${x
    folders = (Path(source["path"]) for source in sources if source["schema"] == "file")
    own_folders = tuple(folder for folder in folders if folder != CONFIG_DIR)
    # Only the stored config of a run brings its own choices, and names the run.
    run = values.pop("run", None) if "choices" in values else None
    if run is None:
        job_of(deepcopy(values) | _as_chosen(choices) | {"recipe": {}}, overridden, None, own_folders)  # types first
        values = within_budget(values, _as_the_recipe_has_it(values, choices, overridden, own_folders), overridden)
        values |= _as_chosen(choices)
    else:
        changes = {*values["recipe"]["changed"], *filter(may_change_a_recipe, overridden - {"run", "episode.sampler"})}
        values["recipe"]["changed"] = sorted(changes | overridden & {"dataset"})
        if choices.get("dataset"):
            values["choices"] |= {"dataset": choices["dataset"], "source": None}
    return job_of(values, overridden, run, own_folders)


def _resolved(config: DictConfig) -> dict[str, Any]:
    try:
        values: Any = OmegaConf.to_container(without_hydra(config), resolve=True, throw_on_missing=True)
    except OmegaConfBaseException as error:
        raise UsageError(f"Cannot resolve '{error.full_key}': {str(error).splitlines()[0]}") from error
    for group in ("method", "dataset", "source"):
        if isinstance(values.get(group), dict):
            values[group].pop(BORROWING_KEY, None)
    if not (isinstance(values.get("source"), dict) and "_target_" in values["source"]):
        values["source"] = None
    return values


def _as_chosen(choices: Mapping[str, Any]) -> dict[str, Any]:
    names = {group: choices.get(group) for group in ("method", "dataset", "backbone")}
    return {"choices": names | {"source": choices.get(SOURCE_GROUP)}}


def _as_the_recipe_has_it(
    values: dict[str, Any], choices: Mapping[str, Any], overridden: frozenset[str], folders: tuple[Path, ...]
) -> dict[str, Any]:
    """The same job without the keys that the command and its experiment set."""
    recipe = str(choices.get("recipe"))
    if values["recipe"]["kind"] is None:  # the command or its experiment named a file
        is_short = values["recipe"]["budget"] == "short" and not folders
        values["recipe"] |= {"kind": "short" if is_short else "own", "source": f"recipe/{recipe}"}
    if not choices.get("experiment") and not any(map(may_change_a_recipe, overridden)):
        return values
    words = [f"{group}={choices[group]}" for group in ("budget", SOURCE_GROUP, "dataset", "method") if choices[group]]
    words += [f"recipe={in_quotes(recipe)}"] * (not recipe.startswith(_SELECTING))
    words += [f"backbone={choices['backbone']}"] * bool(choices.get("backbone"))
    words += [f"episode.{key}={values['episode'][key]}" for key in ("way", "shot")]
    try:
        return _resolved(compose_config(words, Catalog(folders))) if folders else _built_in_values(*words)
    except UsageError:  # a user's files may be complete only with what the command adds
        return values


@cache
def _built_in_values(*overrides: str) -> dict[str, Any]:
    return _resolved(compose_config(overrides, Catalog()))


def compose_config(overrides: Sequence[str], catalog: Catalog, config_name: str = PRIMARY_CONFIG) -> DictConfig:
    literal = [for_hydra(override, sweeping=False) for override in overrides]
    search_path = [f"hydra.searchpath=[{','.join(in_quotes(f'file://{folder}') for folder in catalog.user_dirs)}]"]
    with composing(catalog), _running_hydra_aside(), initialize_config_dir(str(CONFIG_DIR), version_base=HYDRA_VERSION):
        return compose(config_name, literal + search_path, return_hydra_config=True)


@contextmanager
def _running_hydra_aside() -> Iterator[None]:
    """A process has one Hydra, and a job that it has started may need to compose another."""
    running = GlobalHydra.instance().hydra
    GlobalHydra.instance().clear()
    try:
        yield
    finally:
        if running:
            GlobalHydra.instance().initialize(running)


def run_with_hydra(
    arguments: Sequence[str], catalog: Catalog, config_name: str, task: Callable[[DictConfig], None]
) -> None:
    """Hands a command line, from the program's name on, to Hydra, which composes each job and calls `task`."""
    failures: list[Exception] = []

    @hydra.main(version_base=HYDRA_VERSION, config_path=str(CONFIG_DIR), config_name=config_name)
    def run_job(config: DictConfig) -> None:
        try:
            task(config)
        except Exception as error:
            failures.append(error)  # raised past Hydra, which would first repeat the whole command

    with composing(catalog), compat.hydra_command_line(arguments):
        run_job()
    if failures:
        raise failures[0]


def without_hydra(config: DictConfig) -> DictConfig:
    return OmegaConf.masked_copy(config, [str(key) for key in config if key != "hydra"])


def require_no_sweep(choices: Mapping[str, Any]) -> None:
    """Hydra would ignore them, and a job meant for the cluster would train on the login node."""
    for group in ("hydra/launcher", "hydra/sweeper"):
        if choices.get(group) != "basic":
            raise UsageError(f"{group}={choices.get(group)} acts only in a sweep. Add -m, even for a single job.")


@contextmanager
def composing(catalog: Catalog) -> Iterator[None]:
    """Let the defaults list look up recipes, and turn Hydra's errors into usage errors."""
    recipes = Recipes(catalog)

    def recipe(*names: object) -> str:
        budget, dataset, source, method = (None if name is None else str(name) for name in names)
        found = recipes.chosen(str(budget), str(dataset), source, str(method))
        if not found.paper:
            return as_option(found, _SELECTING)
        # The user may choose another backbone, on which the paper's settings depend in turn.
        settings = {"/recipe/settings": "${fewshot.paper:${budget},${dataset},${dataset@source},${method},${backbone}}"}
        return _stored({"defaults": [*found.defaults, settings]}, _SELECTING)

    def paper(*names: object) -> str:
        budget, dataset, source, method, backbone = (None if name is None else str(name) for name in names)
        found = recipes.chosen(str(budget), str(dataset), source, str(method), backbone)
        return as_option(replace(found, defaults=()), "settings").partition("/")[2]

    def missing_from(config: str) -> dict[str, Any]:
        """Each default stands once, in its class."""
        group, _, name = config.partition("/")
        return general_defaults() if config == "base" else catalog.class_defaults(group, name, as_in_its_file=True)

    _name_fallback_recipes()
    OmegaConf.register_new_resolver("fewshot.recipe", recipe, replace=True)
    OmegaConf.register_new_resolver("fewshot.paper", paper, replace=True)
    OmegaConf.register_new_resolver("fewshot.by_shot", _by_shot, replace=True)
    OmegaConf.register_new_resolver("fewshot.by_way", _by_way, replace=True)
    OmegaConf.register_new_resolver("fewshot.if_validated", _if_validated, replace=True)
    OmegaConf.register_new_resolver("fewshot.max", lambda *numbers: max(numbers), replace=True)
    OmegaConf.register_new_resolver("fewshot.if_tuned", _if_tuned, replace=True)
    OmegaConf.register_new_resolver("fewshot.unless_pmf", _unless_pmf, replace=True)
    OmegaConf.register_new_resolver("fewshot.first", lambda own: own if isinstance(own, str) else own[0], replace=True)
    OmegaConf.register_new_resolver("fewshot.name_reader", _name_reader, replace=True)
    try:
        with compat.storing_any_text(), compat.sharing_the_config_store(), compat.completing_config_files(missing_from):
            yield
    except MissingConfigException as error:
        group, _, name = (error.missing_cfg_file or "").rpartition("/")
        if name in _PLUGINS and not (find_spec("hydra_plugins") and find_spec(f"hydra_plugins.{_PLUGINS[name]}")):
            package = _PLUGINS[name].replace("_", "-")
            raise UsageError(
                f"{group}={name} needs {package}, from the extra 'cluster': pip install '.[cluster]'"
            ) from error
        if not error.options:
            raise UsageError(str(error).splitlines()[0]) from error
        known = ", ".join(error.options)
        if group == "backbone":
            known += f"\nA pretrained model is chosen as: backbone=timm backbone.name={name}"
        raise UsageError(f"There is no {group} '{name}'.{did_you_mean(name, error.options)}\nKnown: {known}") from error
    except OverrideParseException as error:
        raise UsageError(
            f"Cannot read '{error.override}': {error.message.splitlines()[0]}\n"
            "Settings are written key=value, and lists 'key=[5,20]'."
        ) from error
    except HydraException as error:
        raise UsageError(_reworded(error)) from error
    except yaml.YAMLError as error:
        raise UsageError(f"A config file is not valid YAML: {error}") from error
    except ValueError as error:
        if not compat.is_group_override_error(error):
            raise
        raise UsageError(f"{', '.join(GROUPS)} each take a name. `fewshot list` shows the names.") from error


def as_option(recipe: Recipe, folder: str = "named") -> str:
    """The value of `recipe=` that stands for it."""
    record: dict[str, Any] = {"kind": recipe.kind, "source": escaped(recipe.source)}
    if recipe.paper:
        record["episodes"] = list(recipe.paper.episodes)
    return _stored({"defaults": [*recipe.defaults, "_self_"], **recipe.settings, "recipe": record}, folder)


def _stored(node: dict[str, Any], folder: str) -> str:
    name = f"r{fingerprint(node)}"
    ConfigStore.instance().store(name, node, group=f"recipe/{folder}", package="_global_")
    return f"{folder}/{name}"


def _by_shot(at_one: object, at_five: object, *, _root_: DictConfig) -> object:
    """Papers train one model for 1 shot and one for 5. Other shots get the nearer one's value."""
    return at_five if isinstance(_root_.episode.shot, int) and _root_.episode.shot >= 3 else at_one


def _by_way(at_five: object, at_twenty: object, *, _root_: DictConfig) -> object:
    return at_twenty if isinstance(_root_.episode.way, int) and _root_.episode.way > 10 else at_five


def _if_validated(validated: object, otherwise: object, *, _root_: DictConfig) -> object:
    """For a recipe that trains on the validation classes too, unless a search or the user needs them."""
    return validated if _root_.train.val_every or _root_.eval.split == "val" else otherwise


def _if_tuned(tuned: object, otherwise: object, *, _root_: DictConfig) -> object:
    """For a recipe's values that suit only the fine-tuning of a whole backbone."""
    is_frozen = _root_.backbone.frozen and not _root_.backbone.trained_blocks
    return tuned if _root_.method.tune_backbone and not is_frozen else otherwise


def _unless_pmf(frozen: object, *, _root_: DictConfig) -> object:
    """P>M>F is the tuning of a pretrained backbone. On a frozen one it would be class means."""
    return False if str(_root_.method.get("_target_")).endswith(".pmf.PMF") else frozen


def _name_reader(*, _root_: DictConfig) -> str | None:
    """The backbone's own model, if that reads text and the user names no other class vectors."""
    reads_text = _root_.backbone["_target_"].endswith((".ImageText", ".Transformer", ".JoinedEncoders", ".OwlViT"))
    is_wanted = not (_root_.class_vectors.attributes or _root_.class_vectors.words)
    return _root_.backbone.name if reads_text and is_wanted else None


@cache
def _name_fallback_recipes() -> None:
    """So that recipe=cifar_fs/tim, or a user's defaults list, finds a built-in recipe that has no file of its own."""
    for dataset, recipes in Recipes(Catalog()).files().items():
        for method, recipe in recipes.items():
            if recipe != f"{dataset}/{method}":
                node = {"defaults": [f"/recipe/{recipe}"]}
                ConfigStore.instance().store(method, node, group=f"recipe/{dataset}", package="_global_")


def _reworded(error: HydraException) -> str:
    key = compat.unknown_key_of(error)
    parent = getattr(error.__cause__, "parent_node", None)
    if key and key.startswith("source.") and not parent:
        return f"'{key}' has no effect here: there is no source=. Leave it out."
    if not key or not isinstance(parent, DictConfig):
        return f"{error}\n{error.__cause__ or ''}".strip()
    group, _, leaf = key.rpartition(".")
    siblings = [str(name) for name in parent if name not in ("_target_", BORROWING_KEY)]
    if group in ("method", "dataset", "backbone", "source"):
        return (
            f"The chosen {group} has no key '{key}', so it would have no effect."
            f"{did_you_mean(leaf, siblings, prefix=f'{group}.')}\n"
            f"Its keys: {', '.join(siblings) or 'none'}"
        )
    keys = _schema_keys()
    same_leaf = [known for known in keys if known.endswith(f".{leaf}")]
    advice = did_you_mean(leaf, siblings, prefix=f"{group}.") if group else ""
    advice = advice or (f" Did you mean '{same_leaf[0]}'?" if same_leaf else did_you_mean(key, keys))
    return f"There is no key '{key}'.{advice}"


def _schema_keys() -> list[str]:
    keys = list(GROUPS)
    for section in fields(Settings):
        if section.name not in ("choices", "recipe"):
            nested = fields(section.type) if is_dataclass(section.type) else ()
            keys += [f"{section.name}.{key.name}" for key in nested] or [section.name]
    return keys
