"""Images, text and arrays. Outside this package, nothing asks which of them it is handling."""

from fewshot.backbones.base import Backbone
from fewshot.data.base import Dataset
from fewshot.modalities.arrays import Arrays
from fewshot.modalities.base import Modality
from fewshot.modalities.images import Images
from fewshot.modalities.reader import ColumnNames
from fewshot.modalities.text import Text

_BY_NAME: dict[str, type[Modality]] = {"arrays": Arrays, "images": Images, "text": Text}


def modality_of(part: Dataset | type[Backbone]) -> type[Modality]:
    """What a data set holds, or a backbone reads."""
    return _BY_NAME[part.modality]


def modality_holding(given: object, names: ColumnNames) -> type[Modality]:
    return next(modality for modality in _BY_NAME.values() if modality.holds(given, names))
