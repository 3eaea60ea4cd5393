"""From a user's examples to what a method is handed: features where it can take them, and else the inputs."""

import hashlib
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from copy import copy
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from fewshot.data.batching import chunked
from fewshot.data.decode import require_readable
from fewshot.engine.arithmetic import arithmetic
from fewshot.engine.features import with_checksum, without_checksum
from fewshot.engine.progress import Progress
from fewshot.errors import UsageError
from fewshot.methods.base import EmbeddingMethod
from fewshot.modalities.reader import Example, Reader
from fewshot.model import Model

_EXAMPLES_AT_ONCE = 256


class Encoder:
    def __init__(self, model: Model, reader: Reader, keeps_features: bool = False) -> None:
        """With `keeps_features`, those of a pretrained backbone go into the cache, for the next command to find."""
        self.model, self.method, self.reader = model, model.method.eval(), reader
        self.batching = model.modality.batching(model.device)
        self.embeds = isinstance(self.method, EmbeddingMethod) and self.method.traits.embeds_once
        self.gives_features = self.embeds or bool(model.frozen_features)
        is_plain = (
            getattr(type(self.method), "embed", None) is EmbeddingMethod.embed
            and not self.method.traits.needs_feature_maps
        )
        self.is_backbone_alone = is_plain if self.embeds else self.gives_features
        is_worth_keeping = keeps_features and self.is_backbone_alone and self.method.backbone.pretrained
        self._store = model.features_folder() / "given.sqlite" if is_worth_keeping else None

    def __call__(self, inputs: Tensor) -> Tensor:
        embed: Any = self.method.embed if self.embeds else self.method.backbone
        with arithmetic(self.model.settings):
            return embed(inputs) if self.gives_features else inputs

    def with_reader(self, reader: Reader) -> Self:
        twin = copy(self)
        twin.reader = reader
        return twin

    @torch.no_grad()
    def in_batches(self, inputs: Tensor) -> Tensor:
        if not self.gives_features:
            return inputs
        size = min(self.batching.examples_to_embed(), _EXAMPLES_AT_ONCE)
        parts = inputs.split(size)
        return torch.cat([self(part[self.batching.filled(np.arange(len(part)), size)])[: len(part)] for part in parts])

    def of_decoded(self, decoded: Sequence[Any]) -> Tensor:
        """A row for each. That of an input in several parts is their mean, at their length."""
        parts = [self.reader.parts(each) if self.gives_features else [each] for each in decoded]
        rows = self.of_parts([part for own in parts for part in own])
        if len(rows) == len(decoded):
            return rows
        split = rows.split([len(own) for own in parts])
        return torch.stack(
            [F.normalize(own.sum(0), dim=0) * own.norm(dim=1).mean() if own[1:].numel() else own[0] for own in split]
        )

    def of_parts(self, parts: Sequence[Any]) -> Tensor:
        self.reader.tell_of_losses(parts)
        rows, store = [], self._store
        with Progress("embed", self.model.modality.noun, len(parts)) as progress:
            for batch in chunked(range(len(parts)), _EXAMPLES_AT_ONCE):
                inputs = self.reader.inputs(parts[batch.start : batch.stop])
                rows.append(_kept(store, self.in_batches, inputs) if store else self.in_batches(inputs))
                progress.reach(batch.stop)
        return torch.cat(rows)

    def features(self, examples: Sequence[Example]) -> Tensor:
        """All must be readable."""
        if not self.gives_features:
            raise UsageError(
                f"method={self.model.settings.choices.method} changes its backbone for each support set, so an input "
                "has no features of its own. Use another run, or a pretrained backbone."
            )
        if not examples:
            raise UsageError("There is no input.")
        parts = []
        with Progress("embed", self.model.modality.noun, len(examples)) as progress:
            for batch in chunked(range(len(examples)), _EXAMPLES_AT_ONCE):
                decoded = self.reader.decode(examples[batch.start : batch.stop])
                require_readable([error for error in decoded if isinstance(error, UsageError)])
                parts.append(self.of_decoded(decoded))
                progress.reach(batch.stop)
        return torch.cat(parts)


def _kept(store: Path, embed: Callable[[Tensor], Tensor], inputs: Tensor) -> Tensor:
    """A cache that is damaged, full or read-only only costs time."""
    keys = [hashlib.sha256(row.contiguous().numpy().data).digest() for row in inputs.cpu()]
    found: dict[bytes, bytes] = {}
    with suppress(sqlite3.Error), closing(sqlite3.connect(store)) as database:
        stored = database.execute(f"select * from features where input in ({','.join('?' * len(keys))})", keys)
        # The checksum covers the key too.
        whole = ((key, without_checksum(key + row)) for key, row in stored if isinstance(row, bytes))
        found = {key: both.removeprefix(key) for key, both in whole if both}
    if missing := {key: place for place, key in enumerate(keys) if key not in found}:
        rows = embed(inputs[list(missing.values())]).cpu().numpy()
        found |= (new := {key: row.tobytes() for key, row in zip(missing, rows, strict=True)})
        with suppress(sqlite3.Error, OSError):
            store.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(store)) as database, database:
                database.execute("create table if not exists features (input blob primary key, vector blob)")
                checked = ((key, with_checksum(key + row).removeprefix(key)) for key, row in new.items())
                database.executemany("insert or replace into features values (?, ?)", checked)
    return torch.from_numpy(np.stack([np.frombuffer(found[key], np.float32) for key in keys])).to(inputs.device)
