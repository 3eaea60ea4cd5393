"""`fewshot train` and `fewshot eval` as functions."""

from os import PathLike
from pathlib import Path

from fewshot.commands.evaluate import evaluate as evaluate_job
from fewshot.commands.stored_run import eval_config_name
from fewshot.commands.train import train as train_job
from fewshot.config.catalog import Catalog
from fewshot.config.compose import compose_job
from fewshot.logs import log_to_stderr
from fewshot.runs.results import Results


def train(*overrides: str, config_dir: str | PathLike[str] | None = None) -> Results:
    """Takes the command's `key=value` words. Returns the content of `results.json`, and the folder as `run_dir`."""
    with log_to_stderr():
        return train_job(compose_job(overrides, _catalog(config_dir)))


def evaluate(*overrides: str, config_dir: str | PathLike[str] | None = None) -> Results:
    """Takes the command's `key=value` words, usually `run=RUN` among them, and returns what `train` does."""
    catalog = _catalog(config_dir)
    with log_to_stderr():
        return evaluate_job(compose_job(overrides, catalog, eval_config_name(overrides, catalog)))


def _catalog(config_dir: str | PathLike[str] | None) -> Catalog:
    return Catalog([] if config_dir is None else [Path(config_dir)])
