"""A frozen backbone's features in place of the inputs, computed once and kept on disk for every job."""

import contextlib
import io
import json
import uuid
import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from fewshot import ranks
from fewshot.backbones.base import Backbone
from fewshot.config.schema import AugmentSettings
from fewshot.data.batching import FixedShape
from fewshot.data.episode import Episode
from fewshot.data.loader import Loader
from fewshot.data.randomness import Indices
from fewshot.data.sampling import Draw
from fewshot.data.split import Split
from fewshot.engine.progress import Progress
from fewshot.engine.signals import stop_if_asked
from fewshot.errors import RunError
from fewshot.hashing import fingerprint
from fewshot.runs.atomic import write_atomically
from fewshot.runs.lineage import are_close

# Examples in a file. A file is whole or absent and never changes, so jobs need no lock, on NFS either.
_BLOCK = 64
_CHECKSUM_BYTES = 4
_TRIAL, _ROUNDING = "trial.json", 1e-4


def checked_folder(family: Path, trial_features: Sequence[float]) -> Path:
    """The one in `family` whose backbone made the same of the trial inputs. A change that no hash saw gets another."""
    for record in sorted(family.glob(f"*/{_TRIAL}")):
        with contextlib.suppress(OSError, ValueError, TypeError):
            if are_close(json.loads(record.read_bytes()), trial_features, _ROUNDING):
                return record.parent
    folder = family / fingerprint(list(trial_features))
    with contextlib.suppress(OSError, RunError):  # a read-only or full cache only costs time
        folder.mkdir(parents=True, exist_ok=True)
        write_atomically(folder / _TRIAL, json.dumps(list(trial_features)).encode())
    return folder


class FeatureLoader(Loader):
    """`folder` stands for the backbone, the preprocessing and the arithmetic."""

    def __init__(self, inputs: Loader, backbone: Backbone, features: int, folder: Path) -> None:
        self.device, self.batching, self._features = inputs.device, FixedShape((features,), inputs.device), features
        self._inputs, self._backbone, self._folder = inputs, backbone, folder
        self._tables: dict[Split, tuple[Tensor, set[int]]] = {}

    def inputs(self, split: Split, examples: Indices) -> Tensor:
        if not split.is_worth_storing:
            return self._computed(split, examples.ravel()).unflatten(0, examples.shape)
        if split not in self._tables:
            self._tables[split] = torch.empty((len(split), self._features), device=self.device), set()
        table, filled = self._tables[split]
        if missing := sorted(set(np.unique(examples // _BLOCK).tolist()) - filled):
            with Progress(f"{split.name} features", "block", len(missing)) as progress:
                for done, block in enumerate(missing):
                    if done and ranks.count() == 1:  # ranks must stop together, between steps
                        stop_if_asked()
                    places = range(len(split))[block * _BLOCK : (block + 1) * _BLOCK]
                    table[places.start : places.stop] = self._block(split, places)
                    filled.add(block)
                    progress.reach(done + 1)
        return table[self.tensor(examples)]

    def episode(self, split: Split, draw: Draw, augmentation: AugmentSettings | None = None) -> tuple[Episode, Tensor]:
        assert not (augmentation and augmentation.is_on)
        return self.assembled(split, draw, self.inputs(split, draw.examples))

    @torch.no_grad()
    def _computed(self, split: Split, examples: Indices) -> Tensor:
        size = self._inputs.batching.examples_to_embed()
        batches = (examples[start : start + size] for start in range(0, len(examples), size))
        return torch.cat([self._backbone(self._inputs.inputs(split, batch)) for batch in batches])

    def _block(self, split: Split, places: range) -> Tensor:
        path = self._folder / split.content_fingerprint / f"{places.start}.npy"
        with contextlib.suppress(OSError, ValueError, EOFError):  # absent, or damaged
            if content := without_checksum(path.read_bytes()):
                return self.tensor(np.load(io.BytesIO(content)).reshape(len(places), self._features))
        features = self._computed(split, np.array(places))
        np.save(stream := io.BytesIO(), features.cpu().numpy())
        partial = path.with_name(f".{uuid.uuid4().hex}.npy")
        with contextlib.suppress(OSError):  # a read-only or full cache only costs time
            path.parent.mkdir(parents=True, exist_ok=True)
            try:
                partial.write_bytes(with_checksum(stream.getvalue()))
                partial.replace(path)
            finally:
                partial.unlink(missing_ok=True)
        return features


def with_checksum(content: bytes) -> bytes:
    """NumPy does not read past an array, so an .npy file stays one."""
    return content + zlib.crc32(content).to_bytes(_CHECKSUM_BYTES)


def without_checksum(stored: bytes) -> bytes | None:
    """None if it is damaged."""
    return content if with_checksum(content := stored[:-_CHECKSUM_BYTES]) == stored else None
