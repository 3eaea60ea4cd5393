"""A run: its folder, what is in it, and who may write to it."""

import json
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from fewshot.errors import RunInUse, UsageError
from fewshot.logs import log, log_to_file
from fewshot.runs.atomic import remove_partial_files
from fewshot.runs.checkpoints import Checkpoint, Checkpoints, Which
from fewshot.runs.data_record import DataRecord, read_data_record
from fewshot.runs.identity import differences, run_name
from fewshot.runs.layout import CHECKPOINTS, CONFIG, CONTENTS, FORMAT, LOG, OF_A_TEST, RESULTS
from fewshot.runs.overwriting import publishing, require_unedited
from fewshot.runs.results import Results, read_results
from fewshot.runs.stored_config import StoredConfig, holds_a_run, read_config


@dataclass(frozen=True)
class Run:
    """It keeps nothing in memory: each property reads the folder as it is now."""

    folder: Path

    @staticmethod
    def of(config: StoredConfig, outputs: Path) -> "Run":
        if config.settings.run_dir:
            return Run(config.settings.run_dir)
        # Where the code has changed in a way that only its behaviour shows, the run is another one of that name.
        name = run_name(config)
        runs = (Run((outputs / f"{name}{f'-{number}' * (number > 1)}").absolute()) for number in count(1))
        return next(run for run in runs if not run._behaves_unlike(config))

    def _behaves_unlike(self, config: StoredConfig) -> bool:
        with suppress(UsageError):  # there is none yet, or `lock` says what is wrong with it
            return bool(config.behaviour and (own := self.config.behaviour) and own.differences(config.behaviour))
        return False

    def __str__(self) -> str:
        return str(self.folder)

    @property
    def config(self) -> StoredConfig:
        return read_config(self.folder)

    @property
    def data_record(self) -> DataRecord:
        return read_data_record(self.folder)

    @property
    def checkpoints(self) -> Checkpoints:
        return Checkpoints(self.folder / CHECKPOINTS)

    def checkpoint(self, which: Which) -> Checkpoint:
        if not self.is_finished and not self.checkpoints.has(which):
            other = ", or pass eval.checkpoint=last" if self.checkpoints.has("last") else ""
            raise UsageError(f"{self} has no {which} checkpoint yet. Let it train on{other}.")
        return self.checkpoints.load(which)

    @property
    def is_finished(self) -> bool:
        return (self.folder / RESULTS).exists()

    @property
    def results(self) -> Results:
        """The content of `results.json`, and the folder as `run_dir`."""
        return read_results(self.folder / RESULTS) | {"run_dir": str(self)}

    def finish(self, results: Mapping[str, Any], overwrite: bool = False) -> Results:
        """The results mark a run as finished, so they are written last."""
        with publishing(self.folder / RESULTS, overwrite) as partial:
            partial.write_text(json.dumps({"format": FORMAT, **results}, indent=2) + "\n")
        return self.results

    def is_finished_as(self, config: StoredConfig) -> bool:
        return self.is_finished and not differences(self.config, config)

    @contextmanager
    def lock(self, config: StoredConfig, is_named: bool = False) -> Iterator["Run"]:
        """Take the folder, make sure that it holds the run of `config` or none, and copy the log into it.

        A run that `is_named` by the user is the one that `config` was read from.
        """
        with ExitStack() as held:
            try:
                self.folder.mkdir(parents=True, exist_ok=True)
                held.enter_context(FileLock(self.folder / ".lock", timeout=0))
            except Timeout:
                message = f"{self} is in use by another process. Wait for it, or choose another run_dir."
                raise RunInUse(message) from None
            except (PermissionError, FileExistsError, NotADirectoryError) as error:
                message = f"Cannot use {self} as the run folder: {error.strerror}. Choose another run_dir."
                raise UsageError(message) from error
            if not is_named:
                _make_room(self.folder, config)
            for name in OF_A_TEST if config.verb != "train" or not self.is_finished else ():
                require_unedited(self.folder / name, config.settings.overwrite, key="run_dir")
            for folder in (self.folder, self.checkpoints.folder):
                remove_partial_files(folder)
            if not (self.folder / CONFIG).exists():
                config.write(self.folder)
            held.enter_context(log_to_file(self.folder / LOG))
            log.info("Run folder: %s", self)
            yield self


def _make_room(folder: Path, config: StoredConfig) -> None:
    present = [name for name in CONTENTS if (folder / name).exists()]
    if not present:
        return
    if not holds_a_run(folder):
        raise UsageError(f"{folder} is not a run folder, and its {present[0]} is in the way. Choose another run_dir.")
    if config.settings.restart:
        # Only training may displace a training run.
        if config.verb != "train" and CHECKPOINTS in present:
            raise UsageError(
                f"{folder} holds a training run, which {config.verb} leaves alone. Choose another run_dir."
            )
        _set_aside(folder.resolve(), present)
    elif changed := differences(read_config(folder), config):
        listed = "".join(f"  {line}\n" for line in changed)
        restart = ", or set the old run aside with restart=true" if config.verb == "train" else ""
        hint = f"Choose another run_dir{restart}."
        if config.verb == "train" and all(line.startswith("eval.") for line in changed):
            hint = "To test that run in another way, use `fewshot eval run=RUN` with these keys."
        raise UsageError(f"{folder} holds a run with other settings:\n{listed}{hint}")


def _set_aside(folder: Path, names: list[str]) -> None:
    aside = next(path for n in count(1) if not (path := folder.with_name(f"{folder.name}.old{n}")).exists())
    aside.mkdir()
    for name in names:
        (folder / name).rename(aside / name)
    log.info("The old run is now in %s", aside)
