"""`data.json`: what a training run's weights expect as input, and which classes and examples they have seen."""

import base64
import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field

from fewshot.config.options import Count, checked_options
from fewshot.data.base import SetupFields
from fewshot.data.preprocessing import Preprocessing
from fewshot.data.text.encoder import EncoderRecord
from fewshot.data.transfer import UNLABELLED
from fewshot.errors import UsageError
from fewshot.runs.atomic import write_atomically
from fewshot.runs.layout import DATA, FORMAT, read_json

Size = Annotated[int, Field(ge=0, lt=2**31)]


@dataclass(frozen=True, kw_only=True)
class Seen:
    classes: tuple[str, ...] = ()
    images: str = ""  # or sentences: an 8-byte hash of each, in base64

    def __post_init__(self) -> None:
        try:
            _ = self.image_ids
        except ValueError as error:
            raise UsageError(f"'images' must be hashes in base64 ({error}).") from error

    @staticmethod
    def of(classes: Iterable[str], image_ids: np.ndarray) -> "Seen":
        packed = base64.b64encode(np.unique(image_ids).astype("<u8").tobytes())
        return Seen(classes=tuple(sorted(set(classes))), images=packed.decode())

    @property
    def image_ids(self) -> np.ndarray:
        return np.frombuffer(base64.b64decode(self.images), "<u8")

    def __or__(self, other: "Seen") -> "Seen":
        return Seen.of(self.classes + other.classes, np.concatenate([self.image_ids, other.image_ids]))


@dataclass(frozen=True, kw_only=True)
class Reading:
    """How examples other than images and sentences become inputs."""

    modality: str
    details: dict[str, str] | None = None  # the modality's own


@dataclass(frozen=True, kw_only=True)
class DataRecord:
    preprocessing: Preprocessing | None = None  # for images
    train_classes: Size  # rotations included
    pretrained: str | None
    train: Seen
    val: Seen | None = None
    test: Seen | None = None
    met_earlier: Seen | None = None  # in other data, by the runs behind `backbone.init_from`
    encoder: EncoderRecord | None = None  # for text
    target_classes: Size = 0
    source_shape: tuple[Count, ...] | None = None
    vector_size: Size = 0
    target_size: Size = 0
    vector_space: str | None = None
    revision: str | None = None  # of the pretrained weights, on the hub
    held_out: Size | None = None  # see `Leakage`
    reading: Reading | None = None

    @property
    def setup_fields(self) -> SetupFields:
        return {name: getattr(self, name) for name in SetupFields.__annotations__}  # type: ignore[return-value]

    @property
    def labelled_classes(self) -> list[str]:
        return [name for name in self.train.classes if name != UNLABELLED]

    @property
    def seen(self) -> Seen:
        """What the weights were trained or selected on."""
        return self.train | (self.val or Seen()) | (self.met_earlier or Seen())

    def write(self, folder: Path) -> None:
        text = json.dumps({"format": FORMAT, **asdict(self)}, indent=1, ensure_ascii=False)
        # The escape of a name that is not valid UTF-8 is also JSON's.
        write_atomically(folder / DATA, f"{text}\n".encode(errors="backslashreplace"))


def read_data_record(folder: Path) -> DataRecord:
    path = folder / DATA
    values = read_json(path)
    del values["format"]
    try:
        return DataRecord(**checked_options(DataRecord, values))
    except UsageError as error:
        raise UsageError(f"{path} is damaged. {error}") from error
