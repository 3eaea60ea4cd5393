"""Every patch of another library, and every use of what one keeps private or does not document.

Checked against hydra-core 1.3.8 with OmegaConf 2.3, hydra-submitit-launcher 1.2.0 with submitit 1.5.4,
hydra-optuna-sweeper 1.3.0 with Optuna 2.10.1, TensorBoard 2.22.0 and torch 2.14.1. Before pyproject.toml allows a
newer one, check its part here.
Libraries are imported late, since some are extras and others slow to import.
"""

import os
import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import IO, Any
from unittest.mock import patch

# What Hydra's sweeper raises at a search's natural end: with no best trial, or where a grid's last trial has failed.
_SEARCH_ENDINGS = (
    "Record does not exist.",
    "No trials are completed yet.",
    "`Study.stop` is supposed to be invoked inside an objective function or a callback.",
)


@contextmanager
def hydra_command_line(arguments: Sequence[str]) -> Iterator[None]:
    """Hydra reads `sys.argv`, and passes errors on only when told so through the environment."""
    os.environ["HYDRA_FULL_ERROR"] = "1"
    with patch.object(sys, "argv", list(arguments)):
        yield


@contextmanager
def storing_any_text() -> Iterator[None]:
    """Hydra stores its folders in the config unescaped, and OmegaConf would refuse one that is named `${x`.

    A value that is meant as an interpolation, and is malformed, still fails once it is read.
    """
    from omegaconf import nodes

    kind_of = nodes.get_value_kind
    with patch.object(nodes, "get_value_kind", lambda value, **_: kind_of(value)):
        yield


@contextmanager
def sharing_the_config_store() -> Iterator[None]:
    """Hydra would copy the whole store for each job, though it only reads it, and copies each config that it reads."""
    from hydra.core.config_store import ConfigStore

    with patch.object(ConfigStore, "__deepcopy__", lambda store, _memo: store, create=True):
        yield


@contextmanager
def completing_config_files(missing_from: Callable[[str], Mapping[str, Any]]) -> Iterator[None]:
    """Hydra lets a command set only the keys that a file has. `missing_from` gets a file's name."""
    from hydra._internal.config_repository import ConfigRepository
    from omegaconf import OmegaConf

    load = ConfigRepository.load_config

    def completed(repository: Any, config_path: str) -> Any:
        found = load(repository, config_path)
        if found and found.path.startswith("file://") and (missing := missing_from(config_path.removesuffix(".yaml"))):
            found.config = OmegaConf.unsafe_merge(found.config, missing)
        return found

    with patch.object(ConfigRepository, "load_config", completed):
        yield


def unknown_key_of(error: Exception) -> str | None:
    """Hydra names the key of a refused override only in its message."""
    found = re.match(r"Could not override '([^']+)'", str(error))
    return found[1] if found else None


def is_group_override_error(error: ValueError) -> bool:
    return str(error).startswith("Config group override")


class _LoaderInContext:
    """It travels to the processes in which a launcher composes its jobs."""

    def __init__(self, loader: Any, context: Callable[[], Any]) -> None:
        self._loader, self._context = loader, context

    def load_sweep_config(self, config: Any, overrides: list[str]) -> Any:
        with self._context():
            return self._loader.load_sweep_config(config, overrides)


@contextmanager
def wrapping_hydra_launcher(task: Callable[..., Any], wrap: Any, composing: Callable[[], Any]) -> Iterator[None]:
    """Hydra takes launchers only from its own plugin namespace, so ours is slipped in where they are built.

    `wrap` gets Hydra's launcher of `task`, the sweep's config, and the function that composes a job's config from its
    overrides. Checking the jobs is left to it: the sweeper would first compose every one of them.
    """
    from hydra.core.plugins import Plugins
    from hydra.plugins.sweeper import Sweeper

    build = Plugins.instance().instantiate_launcher

    def wrapped(_: Plugins, *, config: Any, hydra_context: Any, task_function: Any) -> Any:
        of_jobs = replace(hydra_context, config_loader=_LoaderInContext(hydra_context.config_loader, composing))
        launcher = build(config=config, hydra_context=of_jobs, task_function=task)
        return wrap(launcher, config, partial(hydra_context.config_loader.load_sweep_config, config))

    with patch.object(Plugins, "instantiate_launcher", wrapped), patch.object(Sweeper, "validate_batch_is_legal"):
        yield


@contextmanager
def submitting_without_waiting(environment: Mapping[str, str]) -> Iterator[None]:
    """Hydra's submitit launcher then returns the handles of its jobs, which inherit `environment`."""
    import submitit

    with patch.object(submitit.Job, "results", lambda handle: [handle]), patch.dict(os.environ, environment):
        yield


def is_end_of_search(error: Exception) -> bool:
    return str(error) in _SEARCH_ENDINGS


def mark_trial(study: Any, trial: Any, mark: str) -> None:
    """Optuna lets only the process that asked for a trial set its attributes."""
    import optuna

    optuna.trial.Trial(study, trial._trial_id).set_user_attr(mark, True)


def write_tensorboard_record(file: IO[bytes], record: bytes) -> None:
    from tensorboard.summary.writer.record_writer import RecordWriter

    RecordWriter(file).write(record)


def is_under_torch_func() -> bool:
    """Within `vmap` or `grad`. torch's own `autograd.Function` asks in the same way."""
    import torch

    return torch._C._are_functorch_transforms_active()


def make_fx(function: Callable[..., Any]) -> Callable[..., Any]:
    """torch's experimental tracer, the only one that records what autograd does."""
    from torch.fx.experimental import proxy_tensor

    return proxy_tensor.make_fx(function)
