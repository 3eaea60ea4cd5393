"""Kinds of input. Outside this package, and a kind's own, nothing asks which of them it is handling."""

from pkgutil import resolve_name

from fewshot.backbones.base import Backbone
from fewshot.data.base import Dataset
from fewshot.modalities.base import Modality
from fewshot.modalities.reader import ColumnNames

# Each is imported when it is first needed. A user's inputs are of the first kind that holds them.
_BY_NAME = {
    "arrays": "fewshot.modalities.arrays:Arrays",
    "sound": "fewshot.sound.modality:Sound",
    "images": "fewshot.modalities.images:Images",
    "text": "fewshot.modalities.text:Text",
}


def modality_of(part: Dataset | type[Backbone]) -> type[Modality]:
    """What a data set holds, or a backbone reads."""
    return resolve_name(_BY_NAME[part.modality])


def modality_holding(given: object, names: ColumnNames) -> type[Modality]:
    return next(modality for modality in map(resolve_name, _BY_NAME.values()) if modality.holds(given, names))
