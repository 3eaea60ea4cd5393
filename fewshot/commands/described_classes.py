"""Gives each class a vector, for the zero-shot methods."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

import numpy as np
import torch

from fewshot.backbones.transformer import Transformer
from fewshot.config.schema import Settings
from fewshot.data.base import IMAGENET_CLASS, Data, Dataset
from fewshot.data.class_vectors import Vectors, attributes_of, first_word_vector, in_words, read_names, word_vectors_of
from fewshot.data.text.sentences import Sentence
from fewshot.errors import UsageError, first_few
from fewshot.hashing import fingerprint

USUAL_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
_SEEN_SHARE = 0.2  # of each training class, held out for the generalised test
D = TypeVar("D", bound=Data)


@dataclass(frozen=True)
class ClassVectors:
    by_class: Vectors  # of the classes that have one
    identity: str
    space: str  # the same for vectors that mean the same, whichever classes they are of
    origin: str  # for a person


def described(data: D, settings: Settings, as_attributes: bool) -> D:
    """With vectors on its splits, and the split `seen`."""
    if data.mixture or data.fixed_tasks or any(split.quarter_turns is not None for split in data.splits.values()):
        raise UsageError(
            "A zero-shot method needs classes that a name or a table can describe, and not rotated ones or tasks. "
            "Set rotations=false for the data set, or choose another."
        )
    names = sorted({name for split in data.splits.values() for name in split.classes})
    if (table := settings.class_vectors.names) and not read_names(table).keys() & names:
        raise UsageError(f"{table} names none of the classes, which are {first_few(names)}. Spell them so in it.")
    found = class_vectors(names, settings, data.dataset, as_attributes)
    vectors, origin = found.by_class, found.origin
    caveats = [*data.caveats, f"Class vectors: {origin}."]
    if absent := [name for name in names if name not in vectors]:
        if not settings.class_vectors.partial or not vectors:
            raise UsageError(
                f"{len(absent)} of {len(names)} classes have no vector in {origin}: {first_few(absent)}. "
                "class_vectors.names gives them other names, and class_vectors.partial=true leaves them out."
            )
        caveats.append(f"A subset: only {len(vectors)} of the {len(names)} classes have a vector.")
    splits = {}
    for name, whole in data.splits.items():
        if split := whole.part(name, np.isin(whole.classes, list(vectors))[whole.labels]):
            split.class_vectors = np.stack([vectors[each] for each in split.classes])
            splits[name] = split
    if train := splits.get("train"):
        held_out = (
            np.arange(len(train)) - train.starts[train.labels] < (_SEEN_SHARE * train.sizes).astype(int)[train.labels]
        )
        splits["train"] = train.part("train", ~held_out)
        splits |= {"seen": train.part("seen", held_out)} if held_out.any() else {}
    if source := getattr(data, "source", None):
        own = {name: splits[name] for name in ("train", "seen") if name in splits}
        data = replace(data, source=replace(source, splits=own))  # type: ignore[call-arg]
    return replace(data, splits=splits, caveats=caveats, vectors_id=found.identity, vector_space=found.space)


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
        texts = [_prompted(asked.prompt, name) for name in names.values()]
        vectors = dict(zip(names, _encoded(texts, encoder), strict=True))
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


@torch.no_grad()
def _encoded(texts: Sequence[str], name: str) -> np.ndarray:
    try:
        with torch.random.fork_rng(devices=[]):  # the method's own weights are drawn later
            encoder = Transformer(None, name=name)
            encoder.load_pretrained()
    except UsageError as error:
        raise UsageError(str(error).replace("backbone.name", "class_vectors.encoder")) from error
    return encoder.eval()(encoder.tokenize([Sentence(text) for text in texts])).numpy()
