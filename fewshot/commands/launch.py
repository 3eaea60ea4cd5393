"""From a command line of `train`, `eval` or `prepare` to its jobs: one, or a sweep.

The verbs are imported late, so a mistake is told without waiting for torch.
"""

from collections.abc import Callable, Sequence
from functools import partial

from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig

from fewshot.config.catalog import Catalog
from fewshot.config.compose import PRIMARY_CONFIG, job_from, require_no_sweep, run_with_hydra
from fewshot.config.job import Job
from fewshot.config.limits import explaining_lack_of_memory, keys_that_take_memory
from fewshot.config.overrides import for_hydra
from fewshot.data.own_files import with_folders_by_content
from fewshot.engine.allocator import reuse_freed_memory
from fewshot.errors import UsageError
from fewshot.importing import import_for_good
from fewshot.logs import log_to_stderr
from fewshot.placement import placement
from fewshot.runs.layout import RESULTS
from fewshot.runs.reopening import config_name_for
from fewshot.runs.results import Results
from fewshot.sweeps.start import DETACH, Verb, config_asks_for_a_sweep, run_sweep
from fewshot.terminal import results_table, say

_ONLY_SHOW = {"--cfg", "-c", "--info", "-i", "--hydra-help"}


def launch(verb: str, flags: list[str], overrides: Sequence[str], catalog: Catalog, detach: bool) -> None:
    overrides = with_folders_by_content(overrides)
    only_shows = not _ONLY_SHOW.isdisjoint(flag.partition("=")[0] for flag in flags)
    if not only_shows and ("--multirun" in flags or config_asks_for_a_sweep(overrides, catalog)):
        compose_jobs = partial(_compose_jobs, verb, [*flags, "--multirun"], catalog)
        repeated = Verb(verb, partial(perform, verb), partial(finished_run, verb), compose_jobs)
        return run_sweep(repeated, overrides, catalog, detach)
    if detach:
        raise UsageError(DETACH)
    literal = [for_hydra(override, sweeping=False) for override in overrides]
    return _compose_jobs(verb, flags, catalog, literal, partial(_one_job, verb))


def _compose_jobs(
    verb: str, flags: Sequence[str], catalog: Catalog, overrides: Sequence[str], task: Callable[[DictConfig], None]
) -> None:
    config_name = config_name_for(overrides, catalog, verb) if verb != "prepare" else PRIMARY_CONFIG
    run_with_hydra([f"fewshot {verb}", *overrides, *flags], catalog, config_name, task)


def _one_job(verb: str, config: DictConfig) -> None:
    hydra = HydraConfig.get()
    require_no_sweep(hydra.runtime.choices)
    with log_to_stderr():
        results = perform(verb, job_from(config, hydra.runtime, hydra.overrides.task))
    if results and placement().rank == 0:
        say(results_table(results))


def perform(verb: str, job: Job) -> Results | None:
    import_for_good("torchvision")
    reuse_freed_memory()
    with explaining_lack_of_memory(keys_that_take_memory(job.settings, verb)):
        return _perform(verb, job)


def _perform(verb: str, job: Job) -> Results | None:
    if verb == "prepare":
        from fewshot.commands.prepare import prepare

        say(prepare(job))
        return None
    from fewshot.commands.evaluate import evaluate
    from fewshot.commands.train import train

    return train(job) if verb == "train" else evaluate(job)


def finished_run(verb: str, job: Job) -> Results | None:
    """A job's results, if they are there already. The data is opened only where they may well be."""
    settings, names = job.settings, job.settings.choices
    begun = f"{names.method}-{names.dataset}-*-seed{settings.seed}-*/{RESULTS}"
    likely = (settings.run_dir / RESULTS).exists() if settings.run_dir else any(job.outputs.glob(begun))
    if verb != "train" or settings.restart or job.run or not likely:
        return None
    from fewshot.commands.train import finished_results

    try:
        return finished_results(job)
    except UsageError:  # the data may lie where only the compute nodes see it
        return None
