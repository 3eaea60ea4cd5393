"""A job's data: its data set and its source, divided as the method needs."""

import re
from pathlib import Path

from fewshot.commands.described_classes import described
from fewshot.commands.origin import Origin, origin_of
from fewshot.config.component import component
from fewshot.config.schema import Settings
from fewshot.data import transfer
from fewshot.data.base import Data, Dataset
from fewshot.data.dataset import ImageData, ImageDataset, load
from fewshot.data.preprocessing import Preprocessing
from fewshot.data.text.base import TextDataset
from fewshot.errors import UsageError
from fewshot.methods.base import Method


def dataset_of(settings: Settings) -> Dataset:
    return component("dataset", settings.dataset, Dataset).build()


def origin_and_data(settings: Settings, run: Path | None = None) -> tuple[Origin, Data]:
    """The backbone comes first, as it may decide how the images are decoded."""
    method, dataset = component("method", settings.method, Method).cls, dataset_of(settings)
    source = component("source", settings.source, Dataset).build() if settings.source else None
    if (source or method.classes_from == "training") and not all(
        isinstance(each, ImageDataset) for each in (dataset, source or dataset)
    ):
        what = "source= is" if source else f"method={settings.choices.method} is"
        raise UsageError(f"{what} for images. For text, see dataset=hybrid, or `fewshot eval run=RUN dataset=NAME`.")
    origin = origin_of(settings, dataset, run)
    data: Data
    if isinstance(dataset, TextDataset):
        data = dataset.load(settings.data_dir, settings.cache_dir)
    else:
        assert isinstance(dataset, ImageDataset)
        data = _images(settings, method, origin, dataset, source)
    if method.classes_from in ("vectors", "attributes"):
        data = described(data, settings, as_attributes=method.classes_from == "attributes")
        if run and origin.earlier:
            origin.earlier.require_vector_space(data.vector_space)
    return origin, data


def has_own_source_inputs(method: type[Method], origin: Origin) -> bool:
    """Otherwise the source's images are made to look like the target's, as one network reads both."""
    return method.from_target == "examples" and not origin.backbone.preprocessing


def _images(
    settings: Settings, method: type[Method], origin: Origin, dataset: ImageDataset, source: ImageDataset | None
) -> ImageData:
    def loaded(one: ImageDataset, other: ImageDataset | None, preprocessing: Preprocessing) -> ImageData:
        return load(one.apart_from(other) if other else one, preprocessing, settings.data_dir, settings.cache_dir)

    assert origin.preprocessing
    by_image = method.classes_from == "training"
    dataset = dataset.undivided(even_if_given=True) if by_image else dataset
    target, of_source = loaded(dataset, source, origin.preprocessing), None
    if source:
        preprocessing = source.preprocessing() if has_own_source_inputs(method, origin) else origin.preprocessing
        if origin.backbone.preprocessing:
            preprocessing = preprocessing.of_images_at(source.image_size)
        try:
            of_source = loaded(source.undivided(even_if_given=by_image), dataset, preprocessing)
        except UsageError as error:  # a data set knows its options as dataset.*
            raise UsageError("The source: " + re.sub(r"(?<![/\w.-])dataset\.", "source.", str(error))) from error
    if by_image:
        return transfer.by_image(of_source, target, with_unlabelled=method.from_target == "unlabelled")
    return transfer.by_class(of_source, target, method.from_target is not None) if of_source else target
