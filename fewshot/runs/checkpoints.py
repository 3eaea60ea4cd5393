"""The best and the last checkpoint: tensors and plain values only."""

import io
import zipfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from fewshot.errors import UsageError
from fewshot.runs.atomic import write_atomically
from fewshot.runs.layout import FORMAT, require_known_format

if TYPE_CHECKING:  # torch is imported late, as a report opens runs without it
    from torch import nn

Which = Literal["best", "last"]


@dataclass(frozen=True)
class Checkpoint:
    step: int
    weights: dict[str, Any]
    optimizer: dict[str, Any] | None = None
    validations: dict[int, float] = field(default_factory=dict)  # by step
    seconds: float = 0.0  # of training and validation, over all starts
    metric: dict[str, Any] | None = None  # of the validations, where the format has it

    def restore(self, method: "nn.Module", built_from: str = "the run's settings") -> None:
        try:
            method.load_state_dict(self.weights)
        except RuntimeError as error:
            detail = str(error).splitlines()[-1].strip()[:300]
            raise UsageError(f"The checkpoint does not fit {built_from}: {detail}") from error


@dataclass(frozen=True)
class Checkpoints:
    folder: Path

    def path(self, which: Which) -> Path:
        return self.folder / f"{which}.pt"

    def has(self, which: Which) -> bool:
        return self.path(which).exists()

    def save(self, which: Which, checkpoint: Checkpoint) -> None:
        import torch

        buffer = io.BytesIO()
        torch.save({"format": FORMAT, **vars(checkpoint)}, buffer)
        write_atomically(self.path(which), buffer.getvalue())

    def load(self, which: Which) -> Checkpoint:
        path = self.path(which)
        hint = "Restore it from a copy, or train anew with restart=true."
        if not path.exists():
            raise UsageError(f"The checkpoint {path} is missing. {hint}")
        content = read_tensors(path, "checkpoint", hint)
        require_known_format(content, path)
        try:
            return Checkpoint(**{key: value for key, value in content.items() if key != "format"})
        except TypeError as error:
            raise UsageError(f"The checkpoint {path} does not have a checkpoint's entries. {hint}") from error


def read_tensors(path: Path, what: str, hint: str, mapped: bool = False) -> Any:
    """And plain values. No code is run. `mapped` tensors stay in the file, so copy those that you keep."""
    import torch

    try:
        # torch.load does not verify the archive's checksums.
        with zipfile.ZipFile(path) as archive:
            if member := archive.testzip():
                raise zipfile.BadZipFile(member)
        return torch.load(path, map_location="cpu", weights_only=True, mmap=mapped)
    except Exception as error:  # the type depends on where the damage is
        raise UsageError(
            f"The {what} {path} is truncated or damaged, or holds more than tensors and plain values. {hint}"
        ) from error
