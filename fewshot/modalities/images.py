"""Images: decoded once to a fixed size, then normalised on the device."""

import json
import math
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor

from fewshot import weights
from fewshot.backbones import image_text, vit
from fewshot.backbones.base import Backbone
from fewshot.config.options import user_path
from fewshot.config.schema import Settings
from fewshot.data.base import Data, Dataset
from fewshot.data.dataset import ImageData, ImageDataset, load
from fewshot.data.decode import Pixels, decode_all
from fewshot.data.given import pictures_of, support_pictures
from fewshot.data.inputs import InputMaker, from_pixels
from fewshot.data.loader import ImageLoader, Loader
from fewshot.data.own_files import IMAGES
from fewshot.data.preprocessing import Preprocessing
from fewshot.data.source import Picture
from fewshot.data.table.base import Table
from fewshot.data.tones import Tones, note_on_lost
from fewshot.errors import UsageError, first_few
from fewshot.logs import log
from fewshot.methods.traits import Traits
from fewshot.modalities.base import Modality
from fewshot.modalities.reader import ColumnNames, Interface, Reader, names_files
from fewshot.runs.data_record import DataRecord

_DINOV2_SIZES = {384: "small", 768: "base", 1024: "large"}  # by the width
_BACKBONES = dict.fromkeys(image_text.KINDS, "image_text") | dict.fromkeys(vit.KINDS, "vit")  # by the model's type


class Images(Modality):
    name, noun, an_example = "images", "image", "an image"
    hint_for_backbone = "For text, name text data, such as dataset=text_table. For images, try backbone=conv4."
    own_dataset = "folder"

    def __init__(self, backbone: Backbone, dataset: Dataset, earlier: DataRecord | None) -> None:
        assert isinstance(dataset, ImageDataset)
        self._dataset, self._is_the_runs, self._is_the_backbones = dataset, bool(earlier), bool(backbone.preprocessing)
        self.preprocessing = _preprocessing(dataset, earlier)
        if backbone.preprocessing:
            own = self.preprocessing if earlier else backbone.preprocessing
            self.preprocessing = own.of_images_at(dataset.image_size)
        self._idle_keys = {"preprocessing.*": "the run's own preprocessing is kept"}

    def apply_keys(self, settings: Settings) -> None:
        """A recipe's keys are for weights that start afresh. Those that bring a preprocessing yield to the user's."""
        asked = {name: value for name, value in vars(settings.preprocessing).items() if value is not None}
        self._idle_keys = {}
        if self._is_the_runs or self._is_the_backbones:
            for name in [name for name in asked if f"preprocessing.{name}" not in settings.recipe.changed]:
                del asked[name]
                self._idle_keys[f"preprocessing.{name}"] = "it is the recipe's value, and the weights bring their own"
        for name in asked.keys() & {"mean", "std"}:
            self._idle_keys[f"dataset.pixel_{name}"] = f"preprocessing.{name} replaces it"
        self.preprocessing = self.preprocessing.changed(asked)

    @staticmethod
    def holds(given: Any, names: ColumnNames) -> bool:
        if isinstance(given, Table | str | os.PathLike):
            return names_files(given, names, IMAGES)
        if isinstance(given, Iterable) and not getattr(given, "ndim", 0) > 1:
            return all(Images.holds(each, names) for each in (given.values() if isinstance(given, Mapping) else given))
        return True

    @staticmethod
    def usual_backbone(name: str | None) -> list[str]:
        if name is None:
            return ["backbone=dinov2"]
        name = weights.without_prefix(str(user_path(name).absolute()) if user_path(name).is_dir() else name)
        if "/" not in name:
            return ["backbone=timm"]
        weights.require_extra()
        with weights.loading(name):
            config = json.loads(weights.weights_file(name, "config.json").read_bytes())
        kind, size = config.get("model_type"), _DINOV2_SIZES.get(config.get("hidden_size"))
        if str(kind).startswith("dinov2") and size:
            registers = [f"backbone.registers={count}" for count in [config.get("num_register_tokens")] if count]
            return ["backbone=dinov2", f"backbone.size={size}", *registers]
        if not (found := "timm" if "architecture" in config else _BACKBONES.get(kind)):
            raise UsageError(f"backbone.name={name} is a {kind}. It must be timm's, or one of {', '.join(_BACKBONES)}.")
        return [f"backbone={found}"]

    @staticmethod
    def by_names_alone() -> list[str]:
        return ["method=class_names", "backbone=image_text", "class_vectors.prompt=a photo of a {}."]

    @staticmethod
    def is_described_in(record: DataRecord) -> bool:
        return record.preprocessing is not None

    @staticmethod
    def backbone_argument(dataset: Dataset, earlier: DataRecord | None) -> tuple[int, ...]:
        return _preprocessing(dataset, earlier).shape

    @staticmethod
    def require_transfer(what: str) -> None:
        pass

    @property
    def record_fields(self) -> dict[str, Any]:
        return {"preprocessing": self.preprocessing}

    @property
    def input_shape(self) -> tuple[int, ...]:
        return self.preprocessing.shape

    def trial_inputs(self) -> Tensor:
        return (
            torch.arange(2 * math.prod(self.input_shape)).square().remainder(251).view(2, *self.input_shape) / 125 - 1
        )

    def trial_failure(self, backbone_name: str, error: Exception) -> str:
        key = "backbone" if self._is_the_backbones else "dataset"
        return f"{super().trial_failure(backbone_name, error)}\nRaise {key}.image_size, or choose another backbone."

    def load(self, dataset: Dataset, settings: Settings) -> ImageData:
        assert isinstance(dataset, ImageDataset)
        return load(dataset, self.preprocessing, settings.data_dir, settings.cache_dir)

    def load_domains(
        self, target: Dataset, source: Dataset | None, settings: Settings, traits: Traits, pooled: bool
    ) -> tuple[ImageData, ImageData | None]:
        target = target.undivided(even_if_given=True) if pooled else target
        if source is None:
            return self.load(target, settings), None
        assert isinstance(source, ImageDataset)
        of_target = self.load(target.apart_from(source), settings)
        preprocessing = self.preprocessing  # one network reads both, so the source is made to look like the target
        if self._is_the_backbones:
            preprocessing = preprocessing.of_images_at(source.image_size)
        elif traits.from_target == "examples":  # given both, the method can bring them to one shape itself
            preprocessing = source.preprocessing()
        try:
            whole = source.undivided(even_if_given=pooled).apart_from(target)
            return of_target, load(whole, preprocessing, settings.data_dir, settings.cache_dir)
        except UsageError as error:  # a data set knows its options as dataset.*
            raise UsageError("The source: " + re.sub(r"(?<![/\w.-])dataset\.", "source.", str(error))) from error

    def loader(self, data: Data, device: torch.device) -> Loader:
        assert isinstance(data, ImageData)
        return ImageLoader(data, device)

    def reader(self, device: torch.device) -> Reader:
        return ImageReader(self.preprocessing, device)

    def unused_keys(self) -> dict[str, str]:
        return self._idle_keys | self._unused_data_keys()

    def _unused_data_keys(self) -> dict[str, str]:
        keys = [f"dataset.{option}" for option in self._dataset.preprocessing_options]
        if self._is_the_backbones:  # dataset.image_size is then the size in which the images are held
            return dict.fromkeys([*keys, "augment.sizes"], "the pretrained backbone brings its own preprocessing")
        if self._is_the_runs:
            return dict.fromkeys(["dataset.image_size", *keys], "the run's own preprocessing is kept")
        return {}

    def unused_source_keys(self, source: Dataset, traits: Traits) -> dict[str, str]:
        options = list(source.preprocessing_options)
        if not self._is_the_backbones:
            options = [] if traits.from_target == "examples" else [*options, "image_size"]
        return {f"source.{name}": "the source's images get the target's preprocessing" for name in options}

    def viewer(self, device: torch.device) -> Callable[[Tensor], Tensor]:
        return InputMaker(self.preprocessing, device).viewable

    def prepare_for_prediction(self, overridden: frozenset[str]) -> None:
        """A benchmark's subject is in the middle. In a user's photo it may be anywhere, so nothing is cropped."""
        if overridden.isdisjoint({"preprocessing.crop", "preprocessing.keep_aspect"}):
            self.preprocessing = replace(self.preprocessing, crop=1.0, keep_aspect=False)

    def notes_for_prediction(self, overridden: frozenset[str]) -> list[str]:
        held, size = self.preprocessing.held_size, self.preprocessing.size
        if not held or "dataset.image_size" in overridden:
            return []
        return [f"As in the run, images are first shrunk to {held} px. dataset.image_size={size} keeps their detail."]


def _preprocessing(dataset: Dataset, earlier: DataRecord | None) -> Preprocessing:
    assert isinstance(dataset, ImageDataset)
    return (earlier and earlier.preprocessing) or dataset.preprocessing()


class ImageReader(Reader):
    needs = "a folder of images for each of two or more classes"
    column_keys = ("path_column", "label_column", "image_dir")

    def __init__(self, preprocessing: Preprocessing, device: torch.device) -> None:
        self._format, self._device = preprocessing.held_format, device
        self._as_inputs, self._tones = InputMaker(preprocessing, device), Tones()

    def decode(self, examples: Sequence[Picture]) -> Sequence[Pixels | UsageError]:
        decoded = self._decode(examples)
        read = [(picture, each) for picture, each in zip(examples, decoded, strict=True) if isinstance(each, Pixels)]
        if apart := [picture.origin for picture, each in read if each.tones != self._tones]:
            log.warning(
                "The support set's rule for deep or transparent images does not suit these, so each is read by its "
                "own: %s.",
                first_few(apart, 3),
            )
        for note in note_on_lost([picture.origin for picture, each in read if each.is_lost]):
            log.warning("%s", note)
        return decoded

    def fitted_to(self, support: Sequence[Picture]) -> tuple[Self, Sequence[Pixels | UsageError]]:
        decoded = self._decode(support)
        fitted = self.with_rule(asdict(Tones.common(each.tones for each in decoded if isinstance(each, Pixels))))
        for note in fitted._tones.notes():
            log.warning("%s", note)
        return fitted, decoded if fitted._tones == self._tones else fitted.decode(support)

    @property
    def rule(self) -> dict[str, Any]:
        return asdict(self._tones)

    def with_rule(self, rule: Mapping[str, Any]) -> Self:
        fitted = copy(self)
        fitted._tones = Tones(**rule)
        return fitted

    def inputs(self, decoded: Sequence[Pixels]) -> Tensor:
        values = torch.frombuffer(bytearray().join(pixels.values for pixels in decoded), dtype=torch.uint8)
        size = self._format.size
        return self._from_pixels(values.view(len(decoded), size, size, -1).to(self._device))

    def interface(self) -> Interface:
        shape = self._format.size, self._format.size, self._format.channels
        image = asdict(self._format) | {"crop": self._format.size / self._format.size_before_crop}
        image |= {"bits": self._tones.bits or 16, "background": "grey" if self._tones.on_grey else "white"}
        pixels = torch.zeros(3, *shape, dtype=torch.uint8)
        return Interface({"pixels": pixels}, {"pixels": ("batch",)}, self._from_pixels, {"image": image})

    def _from_pixels(self, pixels: Tensor) -> Tensor:
        return self._as_inputs(from_pixels(pixels))

    def _decode(self, examples: Sequence[Picture]) -> Sequence[Pixels | UsageError]:
        return [pixels for _, pixels in decode_all(examples, self._format, self._tones)]

    def _support(self, given: Any, names: ColumnNames) -> Sequence[Picture]:
        return support_pictures(given)

    def _queries(self, given: Any, names: ColumnNames) -> Sequence[Picture]:
        return pictures_of(given)

    def _input_columns(self, names: ColumnNames) -> tuple[list[str], list[str]]:
        return [names.path_column], []

    def _example(self, cells: Sequence[str], label: str, place: str, folder: Path, names: ColumnNames) -> Picture:
        path = folder / cells[0].replace("\\", "/")  # as Windows writes it
        return Picture(label, path, str(path)) if cells[0] else Picture(label, b"", f"of {place}")
