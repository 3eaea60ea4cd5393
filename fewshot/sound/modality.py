"""How a backbone is fed recordings: those of a data set, and those that a user gives to `fit` and `predict`."""

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from fewshot.backbones.base import Backbone
from fewshot.config.options import user_path
from fewshot.config.schema import Settings
from fewshot.data.base import Data, Dataset
from fewshot.data.batching import Batching
from fewshot.data.given import by_name, require_no_keys
from fewshot.data.loader import Loader
from fewshot.data.own_files import SOUNDS, files_named, support_files
from fewshot.data.table.base import Table
from fewshot.errors import UsageError
from fewshot.methods.traits import Traits
from fewshot.modalities.base import Modality
from fewshot.modalities.reader import ColumnNames, Example, Interface, Reader, mixed, names_files
from fewshot.notes import Note
from fewshot.runs.data_record import DataRecord, Reading
from fewshot.sound.data import CHANNELS, Padded, SoundData, SoundDataset, SoundLoader, padded
from fewshot.sound.decode import FULL_SCALE, PIECE, RATE, Recording, Wave, decode_all
from fewshot.sound.speakers import SpeakersApart


class Sound(Modality):
    name, noun, an_example = "sound", "recording", "a recording"
    hint_for_backbone = "For sound, use backbone=audio or backbone=log_mel."
    own_dataset = "recordings"

    def __init__(self, backbone: Backbone, dataset: Dataset, earlier: DataRecord | None) -> None:
        pass

    @staticmethod
    def holds(given: Any, names: ColumnNames) -> bool:
        if isinstance(given, Table | str | PathLike):
            return names_files(given, names, SOUNDS)
        if not isinstance(given, Iterable) or getattr(given, "ndim", 0) > 1:
            return False
        parts = list(given.values() if isinstance(given, Mapping) else given)
        return bool(parts) and all(Sound.holds(each, names) for each in parts)

    @staticmethod
    def usual_backbone(name: str | None) -> list[str]:
        return ["backbone=audio"]

    @staticmethod
    def protocols(general: list[Any]) -> list[Any]:
        from fewshot.sound.adaptation import SpeakerAdaptation

        return [*general, SpeakerAdaptation]

    @staticmethod
    def backbone_argument(dataset: Dataset, earlier: DataRecord | None) -> tuple[int, ...]:
        return CHANNELS

    @staticmethod
    def require_transfer(what: str) -> None:
        pass

    @property
    def record_fields(self) -> dict[str, Any]:
        return {"reading": Reading(modality=self.name)}

    @property
    def input_shape(self) -> tuple[int, ...]:
        return CHANNELS

    def trial_inputs(self) -> Tensor:
        return (torch.arange(RATE // 2).square().remainder(FULL_SCALE) - FULL_SCALE // 2).short().view(2, 1, -1)

    def load(self, dataset: Dataset, settings: Settings) -> SoundData:
        if not isinstance(dataset, SoundDataset):
            raise UsageError("dataset= holds recordings, and so must source=.")
        return dataset.load(settings.data_dir, settings.cache_dir)

    def load_domains(
        self, target: Dataset, source: Dataset | None, settings: Settings, traits: Traits, pooled: bool
    ) -> tuple[SoundData, SoundData | None]:
        of_target = self.load(target.undivided(even_if_given=True) if pooled else target, settings)
        return of_target, self.load(source.undivided(even_if_given=pooled), settings) if source else None

    def loader(self, data: Data, device: torch.device) -> Loader:
        assert isinstance(data, SoundData)
        return SoundLoader(data, device)

    def batching(self, device: torch.device) -> Batching:
        return Padded(PIECE, device)

    def reader(self, device: torch.device) -> Reader:
        return SoundReader(device)

    def unused_keys(self) -> dict[str, str]:
        return dict.fromkeys(("augment.*", "preprocessing.*"), "it is for images")

    def notes_on(self, data: Data) -> list[Note]:
        are_minded = all(
            isinstance(split, SpeakersApart) for split in data.splits.values() if not data.is_of_source(split)
        )
        return [Note("data", "A speaker may be among both the examples to learn from and those tested.")] * (
            not are_minded
        )


class SoundReader(Reader):
    needs = "a folder of recordings for each of two or more classes"
    column_keys = ("path_column", "label_column", "image_dir")

    def __init__(self, device: torch.device) -> None:
        self._device = device

    def decode(self, examples: Sequence[Recording]) -> Sequence[Wave | UsageError]:
        return list(decode_all(examples))

    def parts(self, decoded: Wave) -> Sequence[Wave]:
        return decoded.pieces()

    def inputs(self, decoded: Sequence[Wave]) -> Tensor:
        """All of one length. The backbone cuts the padding off again."""
        if max(len(each.samples) for each in decoded) > PIECE:
            raise UsageError(
                f"This method changes its backbone for each support set, and takes examples of up to {PIECE // RATE} "
                "seconds. Cut the longer ones, or leave method= out."
            )
        return torch.from_numpy(padded([np.asarray(each.samples) for each in decoded], PIECE)).to(self._device)

    def fitted_to(self, support: Sequence[Recording]) -> tuple[Self, Sequence[Wave | UsageError]]:
        return self, self.decode(support)

    @property
    def rule(self) -> dict[str, Any]:
        return {}

    def with_rule(self, rule: Mapping[str, Any]) -> Self:
        return self

    def interface(self) -> Interface:
        raise UsageError("A classifier of recordings cannot be exported: their lengths steer its work.")

    def _support(self, given: Any, names: ColumnNames) -> Sequence[Example]:
        if isinstance(given, str | PathLike):
            return [Recording(name, path, str(path)) for name, path in support_files(user_path(given), SOUNDS)]
        if not isinstance(given, Mapping):
            raise UsageError("The support must be a folder, a table, or a dictionary from class names to sound files.")
        classes = {name: _recordings(own, name) for name, own in by_name(given).items()}
        if empty := [name for name, own in classes.items() if not own]:
            raise UsageError(f"The support class '{empty[0]}' has no recording.")
        return mixed(each for own in classes.values() for each in own)

    def _queries(self, given: Any, names: ColumnNames) -> Sequence[Recording]:
        return _recordings(given, "")

    def _input_columns(self, names: ColumnNames) -> tuple[list[str], list[str]]:
        return [names.path_column], []

    def _example(self, cells: Sequence[str], label: str, place: str, folder: Path, names: ColumnNames) -> Recording:
        path = folder / cells[0].replace("\\", "/")  # as Windows writes it
        return Recording(label, path, str(path) if cells[0] else f"of {place}")


def _recordings(given: Any, class_name: str) -> list[Recording]:
    """A folder stands for every recording below it."""
    require_no_keys(given, "recordings")
    files = files_named(given, SOUNDS, "A recording is given by the path of its file, and not as a {}.")
    return [Recording(class_name, file, str(file)) for file in files]
