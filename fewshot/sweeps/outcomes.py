"""How far each job of a sweep has come. It is kept in a file, which reaches the sweep from any process or node."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

from fewshot.errors import UsageError
from fewshot.runs.atomic import write_atomically
from fewshot.runs.layout import FORMAT, read_json
from fewshot.runs.results import Results
from fewshot.runs.upgrades import upgraded_results

State = Literal["waiting", "running", "requeued", "stopped", "refused", "failed", "finished"]


@dataclass(frozen=True)
class Outcome:
    name: str
    overrides: list[str]
    state: State = "waiting"
    message: str = ""
    results: Results | None = None
    # A first stage that several jobs share is a job of its own, with the overrides of one of them.
    is_first_stage: bool = False
    after: str | None = None  # the name of the job that trains this one's first stage

    @property
    def is_final(self) -> bool:
        """A stopped job is not: Slurm stops a job that it pre-empts, and starts it again."""
        return self.state in ("refused", "failed", "finished")

    @property
    def headline(self) -> str:
        return f"{self.state}: {self.message}" if self.message else self.state

    def write(self, folder: Path) -> None:
        write_atomically(folder / f"{self.name}.json", json.dumps({"format": FORMAT, **asdict(self)}).encode())


def read_outcome(folder: Path, name: str) -> Outcome:
    path = folder / f"{name}.json"
    hint = "Remove the sweep's folder to start it anew; its runs are kept."
    values = read_json(path, hint)
    if values.get("results"):
        values["results"] = upgraded_results({"format": values["format"]} | values["results"])
    del values["format"]
    try:
        return Outcome(**values)
    except TypeError as error:
        raise UsageError(f"{path} is damaged ({error}). {hint}") from error


def log_of(folder: Path, name: str) -> Path:
    return folder / f"{name}.log"
