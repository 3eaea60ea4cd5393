"""Kinds of input. Outside this package, and a kind's own, nothing asks which of them it is handling."""

from pkgutil import resolve_name

from fewshot.backbones.base import Backbone
from fewshot.data.base import Dataset
from fewshot.modalities.base import Modality
from fewshot.modalities.reader import ColumnNames

# Each is imported when it is first needed.
_BY_NAME = {
    "arrays": "fewshot.modalities.arrays:Arrays",
    "boxes": "fewshot.detection.modality:Boxes",
    "sentence pairs": "fewshot.translation.modality:SentencePairs",
    "sound": "fewshot.sound.modality:Sound",
    "images": "fewshot.modalities.images:Images",
    "text": "fewshot.modalities.text:Text",
}
_OF_CLASSIFIERS = ("arrays", "sound", "images", "text")  # a user's inputs are of the first that holds them


def modality_of(part: Dataset | type[Backbone]) -> type[Modality]:
    """What a data set holds, or a backbone reads."""
    return resolve_name(_BY_NAME[part.modality])


def modality_holding(given: object, names: ColumnNames) -> type[Modality]:
    kinds = (resolve_name(_BY_NAME[name]) for name in _OF_CLASSIFIERS)
    return next(modality for modality in kinds if modality.holds(given, names))
