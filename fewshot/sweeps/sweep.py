"""A sweep stands between Hydra's sweeper and its launcher. So it knows every job, also one that never starts."""

import sys
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cache, partial
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from hydra.core.utils import JobReturn, JobStatus
from omegaconf import DictConfig, OmegaConf

from fewshot import compat
from fewshot.config.catalog import Catalog
from fewshot.config.compose import composing, job_from
from fewshot.config.first_stage import first_stage_of
from fewshot.config.job import Job, plain_values
from fewshot.config.overrides import key_of
from fewshot.errors import RunError, UsageError
from fewshot.hashing import fingerprint
from fewshot.runs.results import Results
from fewshot.sweeps.launching import Launching, tell
from fewshot.sweeps.outcomes import Outcome, log_of, read_outcome
from fewshot.sweeps.search import earlier_trials, objective
from fewshot.terminal import say

Compose = Callable[[Sequence[str]], DictConfig]  # a job's config, from its overrides
_MANY_TO_CHECK = 10
# The parts of Hydra's config that act once, on a whole sweep. The others act on each job.
_OF_THE_WHOLE_SWEEP = ("sweeper", "launcher", "sweep", "callbacks")


def fresh_name() -> str:
    return f"{datetime.now():%Y-%m-%d_%H-%M-%S}-{uuid.uuid4().hex[:6]}"


@dataclass
class Sweep:
    launching: Launching
    finished_run: Callable[[Job], Results | None]
    trains: bool
    is_search: bool
    for_each_job: Sequence[str]  # overrides that the sweeper is not shown
    has_begun: bool = False
    _names: dict[frozenset[str], str] = field(default_factory=dict)
    _first_stages: dict[str, str] = field(default_factory=dict)  # by their settings: the job that trains each

    @property
    def folder(self) -> Path:
        return self.launching.worker.folder

    def jobs(self) -> list[Outcome]:
        return [read_outcome(self.folder, name) for name in self._names.values()]

    @contextmanager
    def in_folder(self) -> Iterator[None]:
        lock = FileLock(self.folder / ".lock", timeout=0)
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            lock.acquire()
        except Timeout:
            raise UsageError(f"Another process is at work on {self.folder}. Wait for it.") from None
        except (PermissionError, FileExistsError, NotADirectoryError) as error:
            raise UsageError(f"Cannot use {self.folder}: {error.strerror}. Choose another run_dir.") from error
        try:
            if self.is_search:
                self._names = {frozenset(job.overrides): job.name for job in earlier_trials(self.folder)}
            yield
        finally:
            lock.release()

    def around_launcher(self, catalog: Catalog) -> AbstractContextManager[None]:
        return compat.wrapping_hydra_launcher(self.launching.task, partial(_Watched, self), partial(composing, catalog))

    def planned(self, overrides: Sequence[str], compose: Compose) -> Outcome:
        """A job that is sure to be refused, or finished already, need not wait in a queue to find that out."""
        outcome = Outcome(self._names.setdefault(frozenset(overrides), f"job{len(self._names)}"), list(overrides))
        try:
            if self.launching.is_queued and (results := self.finished_run(self._job(overrides, compose))):
                outcome = replace(outcome, state="finished", results=results)
        except UsageError as error:
            outcome = replace(outcome, state="refused", message=str(error))
        outcome.write(self.folder)
        if outcome.is_final:
            with log_of(self.folder, outcome.name).open("a", encoding="utf-8", errors="backslashreplace") as file:
                say(outcome.headline, file)
            tell(outcome)
        return outcome

    def with_first_stages(self, jobs: Sequence[Outcome], compose: Compose) -> list[Outcome]:
        """Each first stage that several of the jobs share becomes a job before them."""
        sharing, planned = defaultdict(list), {job.name: job for job in jobs}
        for job in jobs:
            with suppress(UsageError):  # the job itself will tell
                if first_stage := first_stage_of(self._job(job.overrides, compose)):
                    sharing[fingerprint(plain_values(first_stage.settings) | {"recipe": None})].append(
                        (job, first_stage)
                    )
        for key, ((job, first_stage), *others) in sharing.items():
            if key not in self._first_stages:
                is_alone = not others and not self.is_search  # a later trial may want it too
                if is_alone or (self.launching.is_queued and self.finished_run(first_stage)):
                    continue
                self._first_stages[key] = name = f"stage{len(self._first_stages)}"
                planned = {name: Outcome(name, job.overrides, is_first_stage=True)} | planned
            for each, _ in sharing[key]:
                planned[each.name] = replace(each, after=self._first_stages[key])
        for job in planned.values():
            job.write(self.folder)
        return list(planned.values())

    def _job(self, overrides: Sequence[str], compose: Compose) -> Job:
        config = compose(tuple(overrides))
        return replace(job_from(config, config.hydra.runtime, overrides), outputs=self.launching.worker.outputs)

    def returned(self, name: str) -> JobReturn:
        """For the sweeper. A plain one would stop at a failure; a search has to learn of it."""
        job = read_outcome(self.folder, name)
        if self.is_search and not job.is_final:
            raise RunError(f"{name} did not end, so the search stops. The same command goes on with it.")
        has_failed = self.is_search and job.state != "finished"
        returned = JobReturn(status=JobStatus.FAILED if has_failed else JobStatus.COMPLETED)
        returned.return_value = RunError(name) if has_failed else objective(job)
        return returned


@dataclass(frozen=True)
class _Watched:
    sweep: Sweep
    launcher: Any
    config: DictConfig  # the sweep's own
    compose: Callable[[list[str]], DictConfig]

    def launch(self, job_overrides: Sequence[Sequence[str]], initial_job_idx: int) -> list[JobReturn]:
        complete = [(*overrides, *self.sweep.for_each_job) for overrides in job_overrides]
        compose = cache(lambda overrides: self.compose(list(overrides)))
        # Composing takes a while, so it is tried on one job of each kind. A misspelt key refuses the whole sweep.
        kinds = {_kind_of(overrides): overrides for overrides in complete}.values()
        if (to_check := len(complete if self.sweep.launching.is_queued else kinds)) > _MANY_TO_CHECK:
            say(f"Checking the settings of {to_check} jobs", sys.stderr)
        for overrides in kinds:
            _require_no_dropped_setting(self.config, compose(overrides), overrides)
        if any(compose(overrides).get("restart") and _run_dir(compose(overrides)) for overrides in kinds):
            _require_own_folders(complete, list(map(compose, complete)))
        self.sweep.has_begun = True
        jobs = [self.sweep.planned(overrides, compose) for overrides in complete]
        # A search may ask for the same settings twice at once.
        if to_start := {job.name: job for job in jobs if not job.is_final}:
            say(f"Starting {len(to_start)} of {len(jobs)} jobs, with logs in {self.sweep.folder}", sys.stderr)
            started = list(to_start.values())
            if self.sweep.trains and any(compose(overrides).get("pretrain") for overrides in kinds):
                started = self.sweep.with_first_stages(started, compose)
            self.sweep.launching.launch_in_order(self.launcher, started)
        return [self.sweep.returned(job.name) for job in jobs]


def sweep_settings(config: DictConfig) -> dict[str, Any]:
    return {part: OmegaConf.to_container(config.hydra[part]) for part in _OF_THE_WHOLE_SWEEP}


def _kind_of(overrides: Sequence[str]) -> tuple[str, ...]:
    """Jobs that choose the same files and set the same keys compose alike, whatever the values."""
    return tuple(word if _may_choose_a_file(key_of(word)) else key_of(word) for word in overrides)


def _may_choose_a_file(key: str) -> bool:
    return "." not in key and key != "seed"


def _require_no_dropped_setting(of_sweep: DictConfig, of_job: DictConfig, overrides: Sequence[str]) -> None:
    ours, own = sweep_settings(of_sweep), sweep_settings(of_job)
    if dropped := [part for part in _OF_THE_WHOLE_SWEEP if ours[part] != own[part]]:
        chosen = " ".join(word for word in overrides if _may_choose_a_file(key_of(word)))
        raise UsageError(
            f"A file of the job '{chosen}' sets hydra.{dropped[0]}, which holds for a whole sweep and would have no "
            "effect. Give that setting on the command line, or start a sweep for each such file."
        )


def _run_dir(config: DictConfig) -> str | None:
    return OmegaConf.select(config, "run_dir", throw_on_resolution_failure=False)


def _require_own_folders(overrides: Sequence[Sequence[str]], configs: Sequence[DictConfig]) -> None:
    """A run refuses another's folder, but with restart=true it would set that run aside."""
    owners: dict[str, Sequence[str]] = {}
    for own, config in zip(overrides, configs, strict=True):
        folder = _run_dir(config)
        if config.get("restart") and folder and owners.setdefault(folder, own) != own:
            raise UsageError(f"Two jobs would restart in {folder}. Make run_dir differ by job, or leave it out.")
