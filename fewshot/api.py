"""The Python interface. Each function takes the command line's `key=value` overrides, and objects beside them."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import islice
from os import PathLike
from typing import Any

import torch
from torch import Tensor

from fewshot import unused_keys
from fewshot.commands import report
from fewshot.commands.evaluate import evaluate as evaluate_job
from fewshot.commands.train import train as train_job
from fewshot.config.options import user_path
from fewshot.config.overrides import value_of
from fewshot.data.episode import Episode
from fewshot.engine.arithmetic import arithmetic
from fewshot.experiment import Experiment
from fewshot.inference.loading import load_models
from fewshot.library.objects import AnyPath, GivenBackbone, GivenDataset, GivenMethod, Objects, catalog_of
from fewshot.logs import log_to_stderr
from fewshot.methods.base import Method
from fewshot.own_code import require_trusted_classes
from fewshot.runs.results import Results
from fewshot.runs.run import Run


def train(
    *overrides: str,
    method: GivenMethod = None,
    backbone: GivenBackbone = None,
    dataset: GivenDataset = None,
    config_dir: AnyPath | None = None,
) -> Results:
    """`fewshot train`. Returns the content of `results.json`, and the folder as `run_dir`.

    A module that is given as `backbone` is copied, and stays as it is. `load` gives the trained one.
    """
    with log_to_stderr():
        return train_job(Objects(method, backbone, dataset).job(overrides, catalog_of(config_dir), "train"))


def evaluate(
    *overrides: str,
    method: GivenMethod = None,
    backbone: GivenBackbone = None,
    dataset: GivenDataset = None,
    config_dir: AnyPath | None = None,
) -> Results:
    """`fewshot eval`, of `run=RUN` or of a method that needs no training. Returns what `train` does."""
    with log_to_stderr():
        return evaluate_job(Objects(method, backbone, dataset).job(overrides, catalog_of(config_dir)))


def load(
    run: AnyPath,
    *overrides: str,
    method: GivenMethod = None,
    backbone: GivenBackbone = None,
    dataset: GivenDataset = None,
    config_dir: AnyPath | None = None,
) -> Method:
    """The run's method with its best weights, in evaluation mode. It needs none of the run's data."""
    with log_to_stderr(), arithmetic(), torch.random.fork_rng(devices=[]):
        [model] = load_models([f"run={run}", *overrides], catalog_of(config_dir), Objects(method, backbone, dataset))
    return model.method.eval()


def episodes(
    *overrides: str,
    split: str | None = None,
    way: int | None = None,
    shot: int | None = None,
    query: int | None = None,
    count: int | None = None,
    config_dir: AnyPath | None = None,
) -> Iterator[tuple[Episode, Tensor]]:
    """The episodes that `eval` scores, one task at a time, each with its query labels as [1, queries].

    The arguments stand for `eval.split`, `eval.ways`, `eval.shots`, `eval.query` and `eval.episodes`. Without a way
    and a shot, they are those of `episode=`. The tensors are on the CPU, unless `device=` is among the overrides.
    """
    catalog = catalog_of(config_dir)
    asked = {"split": split, "ways": way, "shots": shot, "query": query, "episodes": 2 if count in (0, 1) else count}
    words = [*overrides, *(f"eval.{key}={value}" for key, value in asked.items() if value is not None)]
    job = Objects().job(words if value_of("device", words) else [*words, "device=cpu"], catalog)
    require_trusted_classes(job)
    settings, episode = job.settings, job.settings.episode
    settings = replace(settings, eval=replace(settings.eval, ways=settings.eval.ways or [episode.way]))
    if episode.shot and not settings.eval.shots:
        settings = replace(settings, eval=replace(settings.eval, shots=[episode.shot]))
    with log_to_stderr(), arithmetic(), torch.random.fork_rng(devices=[]):
        experiment = Experiment.from_settings(settings, Run(job.run) if job.run else None)
        job.refuse_unused(unused_keys.of_episodes(experiment))
        drawn = experiment.protocol.test_episodes()
    return islice(drawn, count) if count in (0, 1) else drawn


def write_report(
    runs: AnyPath | Mapping[str, Any] | Iterable[AnyPath | Mapping[str, Any]],
    out: AnyPath,
    *,
    overwrite: bool = False,
    layout: AnyPath | None = None,
) -> str:
    """`fewshot report`, of a folder, of what `train` or `evaluate` returned, or of several such. Returns the tables."""
    several = [runs] if isinstance(runs, str | PathLike | Mapping) else runs
    roots = [user_path(each["run_dir"] if isinstance(each, Mapping) else each) for each in several]
    return report.write_report(roots, user_path(out), overwrite, user_path(layout) if layout else None)
