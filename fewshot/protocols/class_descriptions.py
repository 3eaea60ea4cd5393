"""For zero-shot learning: which classes the user names, and which vector stands for each."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from fewshot.backbones.base import Backbone
from fewshot.backbones.image_text import ImageText
from fewshot.config.component import backbone_use, component
from fewshot.config.options import user_path
from fewshot.config.schema import Settings
from fewshot.data.base import IMAGENET_CLASS, Data, Dataset
from fewshot.data.class_vectors import Vectors, attributes_of, first_word_vector, in_words, read_names, word_vectors_of
from fewshot.data.lines import numbered_lines
from fewshot.data.own_files import class_name
from fewshot.data.table import read_columns
from fewshot.data.table.writing import TABLE_SUFFIXES
from fewshot.errors import UsageError, first_few
from fewshot.hashing import fingerprint
from fewshot.logs import log
from fewshot.methods.base import Method
from fewshot.modalities.text import USUAL_ENCODER, encode_texts
from fewshot.model import Model

_MOST_CLASSES = 50_000
_NUMBERING = re.compile(r"^ *\d+\t")  # as in the class lists of Animals with Attributes
_WANTED = (
    f"2 to {_MOST_CLASSES:,} class names in place of a support set: classes=cat,dog, a text file with a name on each "
    "line, or a table with the column class"
)


@dataclass(frozen=True)
class ClassVectors:
    by_class: Vectors  # of the classes that have one
    identity: str
    space: str  # the same for vectors that mean the same, whichever classes they are of
    origin: str  # for a person


def given_class_names(given: object, method_name: str) -> list[str]:
    names = sorted({class_name(name.strip()) for name in _names(given)} - {""})
    if not 2 <= len(names) <= _MOST_CLASSES:
        raise UsageError(f"method={method_name} is zero-shot, and takes {_WANTED}.")
    return names


def names_in_words(classes: Sequence[str], settings: Settings) -> list[str]:
    renamed = read_names(table) if (table := settings.class_vectors.names) else {}
    return [in_words(renamed.get(name, name)) for name in classes]


def require_a_reader_of_names(settings: Settings, method: type[Method]) -> None:
    """For a protocol that trains no map from features to class vectors, before the data is decoded."""
    asked, reads = settings.class_vectors, method.traits.classes_from
    backbone = component("backbone", settings.backbone, Backbone).cls
    lacks_encoder = reads == "support and names" and not issubclass(backbone, ImageText)
    is_frozen = backbone_use(settings.backbone).frozen
    if lacks_encoder or ("vectors" in reads and is_frozen and not (asked.encoder or asked.attributes or asked.words)):
        raise UsageError(
            f"method={settings.choices.method} needs a text encoder for the classes' names, and "
            f"backbone={settings.choices.backbone} has none. Use backbone=image_text."
        )


def require_some_renamed(classes: Sequence[str], settings: Settings) -> None:
    if (table := settings.class_vectors.names) and not read_names(table).keys() & classes:
        raise UsageError(f"{table} names none of the classes, which are {first_few(classes)}. Spell them so in it.")


def with_class_vectors(data: Data, settings: Settings, as_attributes: bool) -> Data:
    if data.mixture or data.fixed_tasks or any(split.quarter_turns is not None for split in data.splits.values()):
        raise UsageError(
            f"method={settings.choices.method} needs classes that a name or a table can describe, and not rotated ones "
            "or tasks. Set rotations=false for the data set, or choose another."
        )
    names = sorted({name for split in data.splits.values() for name in split.classes})
    require_some_renamed(names, settings)
    found = class_vectors(names, settings, data.dataset, as_attributes)
    vectors, caveats = found.by_class, [*data.caveats, f"Class vectors: {found.origin}."]
    if absent := [name for name in names if name not in vectors]:
        if not settings.class_vectors.partial or not vectors:
            raise UsageError(
                f"{len(absent)} of {len(names)} classes have no vector in {found.origin}: {first_few(absent)}. "
                "class_vectors.names gives them other names, and class_vectors.partial=true leaves them out."
            )
        caveats.append(f"A subset: only {len(vectors)} of the {len(names)} classes have a vector.")
    splits = {}
    for name, whole in data.splits.items():
        if split := whole.part(name, np.isin(whole.classes, list(vectors))[whole.labels]):
            split.class_vectors = np.stack([vectors[each] for each in split.classes])
            splits[name] = split
    data = data.with_splits(splits, of_source=("train",))
    return replace(data, caveats=caveats, vectors_id=found.identity, vector_space=found.space)


def vectors_for(names: Sequence[str], model: Model, dataset: Dataset) -> Tensor:
    """[1, classes, size], of the classes that a user names."""
    found = class_vectors(
        names, model.settings, dataset, as_attributes=model.method.traits.classes_from == "attributes"
    )
    if absent := [name for name in names if name not in found.by_class]:
        raise UsageError(f"These classes have no vector in {found.origin}: {first_few(absent)}.")
    require_space_of_training(model, found.space)
    vectors = torch.from_numpy(np.stack([found.by_class[name] for name in names]))[None].to(model.device)
    asked, has_examples = model.settings.class_vectors, model.method.traits.classes_from == "support and vectors"
    if (
        has_examples
        and asked.encoder
        and not asked.names
        and not any(re.search(r"[^\W\d_]{2}", name) for name in names)
    ):
        log.info("The classes' names are codes, so only the examples tell them apart.")
        return vectors.mean(1, keepdim=True).expand_as(vectors).clone()
    return vectors


def require_space_of_training(model: Model, space: str | None) -> None:
    if model.checkpoint and model.earlier and model.earlier.record.vector_space not in (None, space):
        raise UsageError(
            "These class vectors are of another kind than the run was trained on. An attribute table must have "
            "the same attributes, and a file of word vectors must begin with the same vector."
        )


def class_vectors(classes: Sequence[str], settings: Settings, dataset: Dataset, as_attributes: bool) -> ClassVectors:
    asked = settings.class_vectors
    named = [key for key in ("attributes", "words", "encoder") if getattr(asked, key)]
    if named[1:] or (as_attributes and named and not asked.attributes):
        only = f"method={settings.choices.method} reads attributes alone" if as_attributes else "Name only one"
        raise UsageError(f"{only}: leave class_vectors.{named[-1]} out.")
    renamed = read_names(asked.names) if asked.names else {}
    names = {name: renamed.get(name, name) for name in classes}

    own = {} if named else {name: row for name in names.values() if (row := dataset.attributes_of(name)) is not None}
    space: object
    if own:
        found, space, origin = own, type(dataset).__name__, "the data set's own attributes"
    elif asked.words:
        found, origin = word_vectors_of(names.values(), asked.words), f"the word vectors {asked.words.name}"
        space = first_word_vector(asked.words)
    elif asked.attributes or as_attributes:
        table = asked.attributes or settings.data_dir / "awa"
        found, space = attributes_of(names.values(), table, dataset.other_names)
        origin = f"the attribute table {table.name}"
    else:
        if ids := list(filter(IMAGENET_CLASS.fullmatch, names.values())):
            raise UsageError(
                f"An encoder cannot read ids such as {ids[0]}. class_vectors.names is a CSV that gives each class a "
                "name, in the columns class and name."
            )
        encoder = asked.encoder or USUAL_ENCODER
        prompts = [asked.prompt] if isinstance(asked.prompt, str) else asked.prompt or [""]
        texts = [_prompted(prompt, name) for name in names.values() for prompt in prompts]
        rows = _encoded(texts, encoder).reshape(len(names), len(prompts), -1)
        means = (rows / np.linalg.norm(rows, axis=-1, keepdims=True)).mean(1) if prompts[1:] else rows[:, 0]
        vectors = dict(zip(names, means, strict=True))
        # Not a hash of the vectors, whose last digits depend on the processor.
        return ClassVectors(vectors, fingerprint([encoder, texts]), fingerprint(encoder), _of(encoder))
    if asked.prompt != "{}":
        raise UsageError(f"class_vectors.prompt is for a text encoder, and the vectors are {origin}. Leave it out.")
    if as_attributes and any(row.min() < 0 or row.max() > 1 for row in found.values()):
        raise UsageError(f"method={settings.choices.method} needs values from 0 to 1 in {origin}. Scale them.")
    vectors = {name: found[other] for name, other in names.items() if other in found}
    identity = fingerprint({name: vector.tolist() for name, vector in vectors.items()})
    return ClassVectors(vectors, identity, fingerprint(space), origin)


def _prompted(prompt: str, name: str) -> str:
    if "{}" not in prompt:
        raise UsageError("class_vectors.prompt must hold {} for the class's name, as in 'a photo of a {}'.")
    return prompt.replace("{}", in_words(name))


def _of(encoder: str) -> str:
    return f"their names, read by {Path(encoder).name if Path(encoder).is_absolute() else encoder}"


def _encoded(texts: Sequence[str], encoder: str) -> np.ndarray:
    try:
        return encode_texts(texts, encoder)
    except UsageError as error:
        raise UsageError(str(error).replace("backbone.name", "class_vectors.encoder")) from error


def _names(given: object) -> Iterable[str]:
    if isinstance(given, str) and "," in given and not os.path.isfile(given):  # noqa: PTH113 (a list may be too long for a path)
        return given.removeprefix("[").removesuffix("]").split(",")
    if isinstance(given, str | PathLike):
        return _listed_names(user_path(given))
    is_list = isinstance(given, Iterable) and not isinstance(given, Mapping | bytes) and not hasattr(given, "columns")
    return map(str, given) if is_list else []  # type: ignore[call-overload]


def _listed_names(path: Path) -> list[str]:
    if not os.path.isfile(path):  # noqa: PTH113
        raise UsageError(f"There is no file {path}. A zero-shot method takes {_WANTED}.")
    if path.suffix.lower() in TABLE_SUFFIXES:
        return [row.cells[0] for row in read_columns(path, ["class"], hint=f"A zero-shot method takes {_WANTED}.")]
    return [_NUMBERING.sub("", line) for _, line in numbered_lines(path)]
