"""A verb's command line as one job, or as a sweep."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig

from fewshot.commands.hydra_main import run_with_hydra
from fewshot.commands.stored_run import eval_config_name
from fewshot.commands.verbs import finished_run, perform
from fewshot.config.catalog import Catalog
from fewshot.config.compose import composed, composing, require_no_sweep
from fewshot.config.job import job_from
from fewshot.config.overrides import for_hydra, key_of, quoted, swept_paths, value_of
from fewshot.errors import RunError, UsageError
from fewshot.logs import log_to_stderr
from fewshot.placement import placement
from fewshot.reporting.tables import results_table
from fewshot.sweeps import search
from fewshot.sweeps.launching import Launching
from fewshot.sweeps.outcomes import Outcome
from fewshot.sweeps.overrides import is_for_the_jobs_alone, is_swept, parent_folder
from fewshot.sweeps.parallel import InParallel
from fewshot.sweeps.queued import OnSlurm, Rehearsed
from fewshot.sweeps.stopping import STOP_SIGNALS, handling, interrupt
from fewshot.sweeps.summary import summary
from fewshot.sweeps.sweep import Sweep, fresh_name
from fewshot.sweeps.worker import Worker

_ONLY_SHOW = {"--cfg", "-c", "--info", "-i", "--hydra-help"}
_DETACH = "--detach is for a sweep on Slurm: -m hydra/launcher=slurm. A search has to wait for its trials."


def run_jobs(verb: str, flags: list[str], overrides: Sequence[str], catalog: Catalog, detach: bool) -> None:
    only_shows = not _ONLY_SHOW.isdisjoint(flag.partition("=")[0] for flag in flags)
    if not only_shows and ("--multirun" in flags or _config_asks_for_a_sweep(overrides, catalog)):
        return _sweep(verb, [*flags, "--multirun"], overrides, catalog, detach)
    if detach:
        raise UsageError(_DETACH)
    literal = [for_hydra(override, sweeping=False) for override in overrides]
    return run_with_hydra(verb, flags, literal, catalog, partial(_one_job, verb))


def _one_job(verb: str, config: DictConfig) -> None:
    hydra = HydraConfig.get()
    require_no_sweep(hydra.runtime.choices)
    with log_to_stderr():
        results = perform(verb, job_from(config, hydra.runtime.choices, hydra.overrides.task))
    if results and placement().rank == 0:
        print(results_table(results), flush=True)


def _config_asks_for_a_sweep(overrides: Sequence[str], catalog: Catalog) -> bool:
    could = catalog.user_dirs or value_of("hydra.mode", overrides)
    return bool(could) and _common_config(overrides, catalog).hydra.mode == RunMode.MULTIRUN


def _common_config(overrides: Sequence[str], catalog: Catalog) -> DictConfig:
    """Enough of the config to tell the launcher and the sweeper."""
    with composing(catalog):
        own = [word for word in overrides if key_of(word).startswith(("hydra", "experiment")) and not is_swept(word)]
    return composed(own, catalog)


def _sweep(verb: str, flags: list[str], overrides: Sequence[str], catalog: Catalog, detach: bool) -> None:
    if placement().count > 1:
        raise UsageError("Each rank would start a sweep of its own. For several ranks a job, see docs/clusters.md.")
    config = _common_config(overrides, catalog)
    launcher, sweeper = (config.hydra[part]._target_.rpartition(".")[2] for part in ("launcher", "sweeper"))
    is_search = sweeper == "OptunaSweeper"
    if detach and (is_search or launcher != "SlurmLauncher"):
        raise UsageError(_DETACH)

    outputs, overrides = parent_folder(overrides)
    folder = outputs / "sweeps" / (search.search_name(verb, overrides, config) if is_search else fresh_name())
    if value_of("hydra.sweep.dir", overrides):
        folder = Path(config.hydra.sweep.dir).absolute()
    kinds = {"JoblibLauncher": InParallel, "LocalLauncher": Rehearsed, "SlurmLauncher": partial(OnSlurm, detach=detach)}
    launching = kinds.get(launcher, Launching)(Worker(partial(perform, verb), folder, outputs))  # type: ignore[operator]

    # Each run brings its own config, so Hydra cannot sweep over them.
    runs = [[f"run={quoted(run)}"] for run in swept_paths("run", overrides)] if verb == "eval" else []
    if runs and is_search:
        raise UsageError("A search takes one run=RUN.")
    for run in runs:
        eval_config_name(run, catalog)  # a misspelt run refuses the whole sweep
    replaced = ["hydra.sweep.dir", *["run"] * bool(runs)]
    words = [for_hydra(word, sweeping=True) for word in overrides if key_of(word) not in replaced]
    with composing(catalog):
        for_each_job = list(filter(is_for_the_jobs_alone, words))
    words = [word for word in words if word not in for_each_job]
    sweep = Sweep(launching, partial(finished_run, verb), is_search, for_each_job)
    with sweep.in_folder(), sweep.around_launcher(), handling(STOP_SIGNALS, interrupt):
        words.append(f"hydra.sweep.dir={quoted(str(folder))}")
        try:
            with _sweepers_errors(sweep):
                if is_search:
                    words += search.search_overrides(overrides, config.hydra.sweeper, folder)
                for run in runs or [[]]:
                    run_with_hydra(verb, flags, [*words, *run], catalog, launching.task)
        finally:
            if jobs := sweep.jobs():
                print(summary(jobs, folder), *[search.advice(jobs)] * is_search, sep="\n", flush=True)
    if not jobs:
        raise UsageError(
            f"The sweep has no job: {'no trial is left of n_trials' if is_search else 'a range is empty'}."
        )
    _require_finished([job for job in jobs if job.is_final or not detach])


@contextmanager
def _sweepers_errors(sweep: Sweep) -> Iterator[None]:
    """Sweepers and their storages check little, and fail on a wrong setting with errors of any type."""
    try:
        yield
    except (UsageError, RunError, OSError):
        raise
    except Exception as error:
        if str(error) in search.ENDINGS:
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
