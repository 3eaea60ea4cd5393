"""Hands a verb's arguments to Hydra, which composes each job and calls back."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import hydra
from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig

from fewshot.commands.stored_run import eval_config_name
from fewshot.config.catalog import CONFIG_DIR, Catalog
from fewshot.config.compose import HYDRA_VERSION, PRIMARY_CONFIG, composing
from fewshot.config.job import job_from
from fewshot.config.overrides import key_of, swept_paths, with_literal_path
from fewshot.logs import log_to_stderr
from fewshot.reporting.tables import results_table


def run_with_hydra(verb: str, flags: Sequence[str], overrides: Sequence[str], catalog: Catalog) -> None:
    sweeping = "--multirun" in flags
    runs = swept_paths("run", overrides) if verb == "eval" and sweeping else []
    # Each run brings its own config, so Hydra cannot sweep over them.
    for run in runs:
        others = [override for override in overrides if key_of(override) != "run"]
        run_with_hydra(verb, flags, [*others, f"run={run}"], catalog)
    if runs:
        return
    config_name = eval_config_name(overrides, catalog) if verb == "eval" else PRIMARY_CONFIG
    literal = [with_literal_path(override, sweeping=sweeping) for override in overrides]
    failures: list[Exception] = []

    @hydra.main(version_base=HYDRA_VERSION, config_path=str(CONFIG_DIR), config_name=config_name)
    def run_job(config: DictConfig) -> None:
        try:
            with log_to_stderr():
                print(_report(verb, config), flush=True)
        except Exception as error:
            if sweeping:
                raise
            failures.append(error)  # raised past Hydra, which would first repeat the whole command

    with composing(catalog), _as_hydra_expects([f"fewshot {verb}", *literal, *flags]):
        run_job()
    if failures:
        raise failures[0]


@contextmanager
def _as_hydra_expects(arguments: list[str]) -> Iterator[None]:
    """Hydra reads `sys.argv`, and passes errors on only when told so through the environment."""
    os.environ["HYDRA_FULL_ERROR"] = "1"
    original, sys.argv = sys.argv, arguments
    try:
        yield
    finally:
        sys.argv = original


def _report(verb: str, config: DictConfig) -> str:
    state = HydraConfig.get()
    job = job_from(config, state.runtime.choices, state.overrides.task)
    # Imported only now: a mistake in the config is then told without waiting for torch.
    if verb == "prepare":
        from fewshot.commands.prepare import prepare

        return prepare(job)
    from fewshot.commands.evaluate import evaluate
    from fewshot.commands.train import train

    return results_table(train(job) if verb == "train" else evaluate(job))
