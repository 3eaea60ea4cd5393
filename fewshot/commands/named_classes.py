"""The classes that `predict` chooses among, for a method that takes no support set."""

import os
import re
from collections.abc import Iterable
from os import PathLike
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from fewshot.commands.described_classes import class_vectors
from fewshot.commands.job_data import dataset_of
from fewshot.commands.model import Model
from fewshot.data.lines import numbered_lines
from fewshot.data.own_files import class_name
from fewshot.data.table import TABLE_SUFFIXES, read_columns
from fewshot.errors import UsageError, first_few

_MOST_CLASSES = 50_000
_NUMBERING = re.compile(r"^ *\d+\t")  # as in the class lists of Animals with Attributes
_WANTED = (
    f"2 to {_MOST_CLASSES:,} class names in place of a support set: classes=cat,dog, a text file with a name on each "
    "line, or a table with the column class"
)


def named_classes(model: Model, given: object) -> tuple[list[str], Tensor | None]:
    """With their vectors, [1, classes, size]."""
    settings, kind = model.settings, model.method.classes_from
    if kind == "training":
        if given is not None:
            raise UsageError(
                f"method={settings.choices.method} names the classes that it was trained on. Give it no others."
            )
        assert model.origin.earlier
        return model.origin.earlier.record.labelled_classes, None
    names = sorted({class_name(name.strip()) for name in _names(given)} - {""})
    if not 2 <= len(names) <= _MOST_CLASSES:
        raise UsageError(f"method={settings.choices.method} is zero-shot, and takes {_WANTED}.")
    found = class_vectors(names, settings, dataset_of(settings), as_attributes=kind == "attributes")
    if absent := [name for name in names if name not in found.by_class]:
        raise UsageError(f"These classes have no vector in {found.origin}: {first_few(absent)}.")
    assert model.origin.earlier
    model.origin.earlier.require_vector_space(found.space)
    return names, torch.from_numpy(np.stack([found.by_class[name] for name in names]))[None].to(model.device)


def _names(given: object) -> Iterable[str]:
    if isinstance(given, str) and "," in given and not os.path.isfile(given):  # noqa: PTH113 (a list may be too long for a path)
        return given.removeprefix("[").removesuffix("]").split(",")
    if isinstance(given, str | PathLike):
        return _listed_names(Path(given).expanduser())
    return map(str, given) if isinstance(given, Iterable) and not isinstance(given, dict) else []


def _listed_names(path: Path) -> list[str]:
    if not os.path.isfile(path):  # noqa: PTH113
        raise UsageError(f"There is no file {path}. A zero-shot method takes {_WANTED}.")
    if path.suffix.lower() in TABLE_SUFFIXES:
        return [row.cells[0] for row in read_columns(path, ["class"], cure=f"A zero-shot method takes {_WANTED}.")]
    return [_NUMBERING.sub("", line) for _, line in numbered_lines(path)]
