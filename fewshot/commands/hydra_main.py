"""Hands a verb's arguments to Hydra, which composes each job and calls back."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import hydra
from omegaconf import DictConfig

from fewshot.commands.stored_run import eval_config_name
from fewshot.config.catalog import CONFIG_DIR, Catalog
from fewshot.config.compose import HYDRA_VERSION, PRIMARY_CONFIG, composing


def run_with_hydra(
    verb: str, flags: Sequence[str], overrides: Sequence[str], catalog: Catalog, task: Callable[[DictConfig], None]
) -> None:
    config_name = eval_config_name(overrides, catalog) if verb == "eval" else PRIMARY_CONFIG
    failures: list[Exception] = []

    @hydra.main(version_base=HYDRA_VERSION, config_path=str(CONFIG_DIR), config_name=config_name)
    def run_job(config: DictConfig) -> None:
        try:
            task(config)
        except Exception as error:
            failures.append(error)  # raised past Hydra, which would first repeat the whole command

    with composing(catalog), _as_hydra_expects([f"fewshot {verb}", *overrides, *flags]):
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
