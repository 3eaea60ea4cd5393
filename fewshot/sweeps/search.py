"""An Optuna search through Hydra's sweeper: on validation scores, and kept on disk."""

import shlex
import warnings
from collections.abc import Sequence
from importlib.util import find_spec
from itertools import count, takewhile
from pathlib import Path
from typing import Any

from omegaconf import DictConfig, OmegaConf

from fewshot import compat
from fewshot.config.compose import without_hydra
from fewshot.config.overrides import is_swept, key_of, quoted, value_of
from fewshot.errors import UsageError
from fewshot.hashing import fingerprint
from fewshot.runs.results import validation_figure
from fewshot.sweeps.outcomes import Outcome, read_outcome

_CUT_SHORT = "cut_short"
_STORAGE = "optuna.db"


def search_name(verb: str, overrides: Sequence[str], config: DictConfig) -> str:
    """The same for the same search, whatever its launcher and number of trials."""
    asked = sorted(override for override in overrides if not key_of(override).startswith("hydra"))
    settings: Any = OmegaConf.to_container(without_hydra(config))
    space = OmegaConf.to_container(config.hydra.sweeper.params or OmegaConf.create())
    sampler = config.hydra.sweeper.sampler._target_.rpartition(".")[2].removesuffix("Sampler").lower()
    return f"search-{sampler}-{fingerprint([verb, asked, settings, space])[:8]}"


def earlier_trials(folder: Path) -> list[Outcome]:
    """A search whose every trial was refused, say for lack of data, has not begun. It starts anew."""
    names = list(takewhile(lambda name: (folder / f"{name}.json").exists(), (f"job{n}" for n in count())))
    jobs = [read_outcome(folder, name) for name in names]
    if {job.state for job in jobs} != {"refused"}:
        return jobs
    for name in [_STORAGE, *(f"{name}.json" for name in names)]:
        (folder / name).unlink(missing_ok=True)
    return []


def search_overrides(overrides: Sequence[str], sweeper: DictConfig, folder: Path) -> list[str]:
    """What turns Hydra's sweeper into a search that goes on where it stopped."""
    if value_of("eval.split", overrides) not in (None, "val") or "eval.split" in (sweeper.params or {}):
        raise UsageError("A search chooses on validation, so its trials are scored with eval.split=val. Leave it out.")
    if value_of("hydra.sweeper.direction", overrides) not in (None, "maximize"):
        raise UsageError("The metric says which way is better. Leave hydra.sweeper.direction out.")
    asked = [*overrides, *(f"{key}={value}" for key, value in (sweeper.params or {}).items())]
    for key in map(key_of, filter(is_swept, asked)):
        if key == "seed" or (key.startswith("eval.") and key != "eval.checkpoint"):
            raise UsageError(f"A search over {key} would find noise, not a setting. Give it one value.")
    storage, name = sweeper.storage or f"sqlite:///{folder / _STORAGE}", sweeper.study_name or folder.name
    # In a storage of the user's, a trial that seems cut short may be running on another machine.
    ended, drawn = _trials_so_far(storage, name, take_up_unfinished=not sweeper.storage)
    options = {"storage": quoted(storage), "study_name": quoted(name), "direction": "maximize"}
    options |= {"max_failure_rate": "1.0", "n_trials": str(max(0, sweeper.n_trials - ended))}
    if drawn and (seed := sweeper.sampler.get("seed")) is not None:
        options["sampler.seed"] = str(seed + drawn)  # the same seed would draw the first trials again
    return ["eval.split=val", *(f"hydra.sweeper.{key}={value}" for key, value in options.items())]


def _trials_so_far(storage: str, name: str, take_up_unfinished: bool) -> tuple[int, int]:
    """How many have ended, and how many were drawn."""
    if not find_spec("optuna"):
        raise UsageError("A search needs the extra 'cluster': pip install '.[cluster]'")
    import optuna
    from optuna.trial import TrialState

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(storage=storage, study_name=name, direction="maximize", load_if_exists=True)
    for trial in study.get_trials(states=(TrialState.RUNNING,)) if take_up_unfinished else ():
        with warnings.catch_warnings(action="ignore", category=optuna.exceptions.ExperimentalWarning):
            study.enqueue_trial(trial.params)
        compat.mark_trial(study, trial, _CUT_SHORT)
        study.tell(trial.number, state=TrialState.FAIL)
    trials = study.get_trials(states=(TrialState.COMPLETE, TrialState.FAIL))
    return sum(_CUT_SHORT not in trial.user_attrs for trial in trials), len(study.trials)


def objective(job: Outcome) -> float | None:
    """To be maximised, so it is negated where lower is better."""
    return figure.merit if job.results and (figure := validation_figure(job.results)) else None


def advice(jobs: Sequence[Outcome], config_dirs: Sequence[Path]) -> str:
    scored = [(figure, job) for job in jobs if job.results and (figure := validation_figure(job.results))]
    if not scored:
        return "No trial has finished."
    figure, job = max(scored, key=lambda entry: entry[0].merit)
    assert job.results
    words = [f"run={quoted(job.results['run_dir'])}"] if "train_seconds" in job.results else job.overrides
    words = [word for word in words if not key_of(word).startswith(("hydra", "eval.split", "run_dir"))]
    flags = [word for folder in config_dirs for word in ("--config-dir", str(folder))]
    return (
        f"The best on validation is {job.name}, at {figure}. No trial was scored on the test classes. "
        f"Test it once:\n  {shlex.join(['fewshot', 'eval', *words, 'eval.split=test', *flags])}"
    )
