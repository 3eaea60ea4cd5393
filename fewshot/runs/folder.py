"""The run folder: what is in it, and who may write to it."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from fewshot.errors import UsageError
from fewshot.logs import log, log_to_file
from fewshot.runs.checkpoints import Checkpoints
from fewshot.runs.identity import differences, run_name
from fewshot.runs.layout import CHECKPOINTS, CONFIG, CONTENTS, LOG
from fewshot.runs.stored_config import StoredConfig, holds_a_run, read_config


def checkpoints_of(folder: Path) -> Checkpoints:
    return Checkpoints(folder / CHECKPOINTS)


def folder_of(config: StoredConfig, outputs: Path) -> Path:
    return config.settings.run_dir or (outputs / run_name(config)).absolute()


@contextmanager
def claim(config: StoredConfig, outputs: Path) -> Iterator[Path]:
    """Lock the job's folder, and make sure that it holds this run or none."""
    folder = folder_of(config, outputs)
    with ExitStack() as held:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            held.enter_context(FileLock(folder / ".lock", timeout=0))
        except Timeout:
            raise UsageError(
                f"{folder} is in use by another process. Wait for it, or choose another run_dir."
            ) from None
        except (PermissionError, FileExistsError, NotADirectoryError) as error:
            raise UsageError(
                f"Cannot use {folder} as the run folder: {error.strerror}. Choose another run_dir."
            ) from error
        _make_room(folder, config)
        if not (folder / CONFIG).exists():
            config.write(folder)
        held.enter_context(log_to_file(folder / LOG))
        log.info("Run folder: %s", folder)
        yield folder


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
        cure = f"Choose another run_dir{restart}."
        if config.verb == "train" and all(line.startswith("eval.") for line in changed):
            cure = "To test that run in another way, use `fewshot eval run=RUN` with these keys."
        raise UsageError(f"{folder} holds a run with other settings:\n{listed}{cure}")


def _set_aside(folder: Path, names: list[str]) -> None:
    aside = next(path for n in count(1) if not (path := folder.with_name(f"{folder.name}.old{n}")).exists())
    aside.mkdir()
    for name in names:
        (folder / name).rename(aside / name)
    log.info("The old run is now in %s", aside)
