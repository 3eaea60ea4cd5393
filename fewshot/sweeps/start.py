"""From a command line with -m to a finished sweep."""

import math
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path

from hydra.types import RunMode
from omegaconf import DictConfig

from fewshot import compat
from fewshot.config.catalog import Catalog
from fewshot.config.compose import compose_config, composing
from fewshot.config.job import Job
from fewshot.config.limits import MOST_JOBS
from fewshot.config.options import user_path
from fewshot.config.overrides import (
    choices_of,
    for_hydra,
    is_interpolation,
    is_swept,
    key_of,
    number_of_values,
    quoted,
    swept_paths,
    value_of,
)
from fewshot.errors import RunError, UsageError
from fewshot.placement import placement
from fewshot.runs.reopening import config_name_for
from fewshot.runs.results import Results
from fewshot.sweeps import search
from fewshot.sweeps.launching import STOP_SIGNALS, Launching, handling, interrupt
from fewshot.sweeps.outcomes import Outcome
from fewshot.sweeps.parallel import InParallel
from fewshot.sweeps.queued import OnSlurm, Rehearsed
from fewshot.sweeps.summary import summary
from fewshot.sweeps.sweep import Sweep, fresh_name, sweep_settings
from fewshot.sweeps.worker import Worker
from fewshot.terminal import say

DETACH = "--detach is for a sweep on Slurm: -m hydra/launcher=slurm. A search has to wait for its trials."
_OUTPUTS = Path("outputs")
_HYDRAS_OWN_DIR = "multirun/${now"


@dataclass(frozen=True)
class Verb:
    """What a sweep needs of the command that it repeats."""

    name: str
    perform: Callable[[Job], Results | None]
    finished_run: Callable[[Job], Results | None]  # a job's results, if they are there already
    compose_jobs: Callable[[Sequence[str], Callable[[DictConfig], None]], None]  # from overrides, for a task


def config_asks_for_a_sweep(overrides: Sequence[str], catalog: Catalog) -> bool:
    could = catalog.user_dirs or value_of("hydra.mode", overrides)
    return bool(could) and _common_config(overrides, catalog).hydra.mode == RunMode.MULTIRUN


def _common_config(overrides: Sequence[str], catalog: Catalog) -> DictConfig:
    """Enough of the config to tell the launcher and the sweeper."""
    with composing(catalog):
        own = [word for word in overrides if key_of(word).startswith(("hydra", "experiment")) and not is_swept(word)]
    return compose_config(own, catalog)


def _parts(overrides: Sequence[str], catalog: Catalog) -> dict[tuple[str, ...], DictConfig]:
    """The sweeps to run in turn, by their own overrides. Usually that is one, with none.

    Hydra reads a sweep's settings before it has chosen among swept files. So where `experiment=a,b` bring settings of
    their own, each is a sweep by itself.
    """
    common = _common_config(overrides, catalog)
    with composing(catalog):
        names = [name for word in overrides if key_of(word) == "experiment" for name in choices_of(word, catalog)]
    others = [word for word in overrides if key_of(word) != "experiment"]
    words = [f"experiment={name}" for name in names if catalog.user_dirs]  # no built-in one has such settings
    each: dict[tuple[str, ...], DictConfig] = {(word,): _common_config([*others, word], catalog) for word in words}
    return each if any(sweep_settings(own) != sweep_settings(common) for own in each.values()) else {(): common}


def _kinds(config: DictConfig) -> tuple[str, ...]:
    return tuple(config.hydra[part]._target_.rpartition(".")[2] for part in ("launcher", "sweeper"))


def _number_of_jobs(words: Sequence[str], config: DictConfig) -> float:
    params = [f"{key}={value}" for key, value in (config.hydra.sweeper.get("params") or {}).items()]
    return math.prod(map(number_of_values, {key_of(word): word for word in (*params, *words)}.values()))


def _require_few_jobs(jobs: float) -> None:
    if not jobs <= MOST_JOBS:
        raise UsageError(f"The sweep has {jobs:,} jobs, and the limit is {MOST_JOBS:,}. Shorten its ranges.")


def run_sweep(verb: Verb, overrides: Sequence[str], catalog: Catalog, detach: bool) -> None:
    if placement().count > 1 or placement().mistake:
        raise UsageError("Each rank would start a sweep of its own. For several ranks a job, see docs/clusters.md.")
    parts = _parts(overrides, catalog)
    config = next(iter(parts.values()))
    launcher, sweeper = _kinds(config)
    is_search = sweeper == "OptunaSweeper"
    if len(parts) > 1 and (is_search or len(set(map(_kinds, parts.values()))) > 1):
        raise UsageError(
            "These experiments hold searches, or differ in hydra/launcher or hydra/sweeper. Start them one at a time."
        )
    if detach and (is_search or launcher != "SlurmLauncher"):
        raise UsageError(DETACH)

    outputs, overrides = _parent_folder(overrides)
    folder = outputs / "sweeps" / (search.search_name(verb.name, overrides, config) if is_search else fresh_name())
    if value_of("hydra.sweep.dir", overrides):
        folder = Path(config.hydra.sweep.dir).absolute()
    elif not all(sweep_settings(each)["sweep"]["dir"].startswith(_HYDRAS_OWN_DIR) for each in parts.values()):
        say(f"A file's hydra.sweep.dir is not used, and the sweep goes to {folder}. Type it, or run_dir.", sys.stderr)
    if launcher != "BasicLauncher" and "${" in f"{folder}{Path.cwd()}":
        raise UsageError(
            "Hydra's launchers cannot work in a folder with ${ in its path. Start from, and name, another."
        )
    kinds = {"JoblibLauncher": InParallel, "LocalLauncher": Rehearsed, "SlurmLauncher": partial(OnSlurm, detach=detach)}
    launching = kinds.get(launcher, Launching)(Worker(verb.perform, folder, outputs))  # type: ignore[operator]

    # Each run brings its own config, so Hydra cannot sweep over them.
    runs = [[f"run={quoted(run)}"] for run in swept_paths("run", overrides)] if verb.name == "eval" else []
    if runs and is_search:
        raise UsageError("A search takes one run=RUN.")
    for run in runs:
        config_name_for(run, catalog)  # a misspelt run refuses the whole sweep
    replaced = ["hydra.sweep.dir", *["run"] * bool(runs), *["experiment"] * any(parts)]
    words = [for_hydra(word, sweeping=True) for word in overrides if key_of(word) not in replaced]
    with composing(catalog):
        for_each_job = list(filter(_is_for_the_jobs_alone, words))
        if not is_search or "Grid" in config.hydra.sweeper.sampler._target_:
            _require_few_jobs((len(runs) or 1) * sum(_number_of_jobs(words, each) for each in parts.values()))
    words = [word for word in words if word not in for_each_job]
    sweep = Sweep(launching, verb.finished_run, verb.name == "train", is_search, for_each_job)
    with sweep.in_folder(), sweep.around_launcher(catalog), handling(STOP_SIGNALS, interrupt):
        words.append(f"hydra.sweep.dir={quoted(str(folder))}")
        try:
            with _sweepers_errors(sweep):
                if is_search:
                    words += search.search_overrides(overrides, config.hydra.sweeper, folder)
                for run, part in product(runs or [[]], parts):
                    verb.compose_jobs([*part, *words, *run], launching.task)
        finally:
            if jobs := sweep.jobs():
                say("\n".join([summary(jobs, folder), *[search.advice(jobs, catalog.user_dirs)] * is_search]))
    if not jobs:
        raise UsageError(
            f"The sweep has no job: {'no trial is left of n_trials' if is_search else 'a range is empty'}."
        )
    _require_finished([job for job in jobs if job.is_final or not detach])


def _parent_folder(overrides: Sequence[str]) -> tuple[Path, list[str]]:
    """One `run_dir` for many jobs can only be the folder that holds theirs. Returns it, and the other overrides."""
    typed = value_of("run_dir", overrides)
    if typed in (None, "null") or is_interpolation(str(typed)) or swept_paths("run_dir", overrides):
        return _OUTPUTS.absolute(), list(overrides)
    return user_path(str(typed)).absolute(), [word for word in overrides if key_of(word) != "run_dir"]


def _is_for_the_jobs_alone(override: str) -> bool:
    """Hydra would first try such a key on the default method, data set or backbone, which may lack it."""
    return key_of(override).startswith(("method.", "dataset.", "backbone.")) and not is_swept(override)


@contextmanager
def _sweepers_errors(sweep: Sweep) -> Iterator[None]:
    """Sweepers and their storages check little, and fail on a wrong setting with errors of any type."""
    try:
        yield
    except (UsageError, RunError, OSError):
        raise
    except Exception as error:
        if compat.is_end_of_search(error):
            return
        if sweep.has_begun:
            raise
        cause = str(error).strip().partition("\n")[0] or "the sweeper does not take such a range"
        raise UsageError(f"The sweep cannot start: {cause}\nCheck its ranges and hydra.sweeper settings.") from error


def _require_finished(jobs: Sequence[Outcome]) -> None:
    states = Counter(job.state for job in jobs)
    if set(states) - {"finished"}:
        counts = ", ".join(f"{count} {state}" for state, count in states.items())
        raise (UsageError if set(states) == {"refused"} else RunError)(f"Not every job finished: {counts}.")
