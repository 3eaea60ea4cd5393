"""The keys of `fit` and `predict` that never reach Hydra. A saved classifier remembers them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields

from fewshot.config.overrides import flag_of, key_of, value_of
from fewshot.errors import UsageError
from fewshot.modalities.base import Modality
from fewshot.modalities.reader import ColumnNames, Reader

_COLUMNS = [each.name for each in fields(ColumnNames) if each.name != "group"]
COLUMN_KEYS = tuple(f"{group}.{name}" for group in ("dataset", "query") for name in _COLUMNS)
KEYS = ("calibrate", "reject", "separator", *COLUMN_KEYS)


@dataclass(frozen=True)
class Options:
    values: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not self.calibrate and self.separator:
            raise UsageError("Which of several labels apply is decided by calibration. Leave calibrate=false out.")
        if not 0 <= self.reject < 1:
            typed = self.values["reject"]
            raise UsageError(f"'reject' is the share of known inputs to lose, such as 0.05, and not '{typed}'.")

    @staticmethod
    def among(overrides: Sequence[str]) -> tuple["Options", list[str]]:
        """With the other overrides."""
        if wrong := [word for word in overrides if not isinstance(word, str) or "=" not in word]:
            raise UsageError(f"Settings are written key=value, such as 'run={wrong[0]}'.")
        values = {key: value for key in KEYS if (value := value_of(key, overrides))}
        return Options(values), [word for word in overrides if key_of(word) not in KEYS]

    def __or__(self, other: "Options") -> "Options":
        return Options({**self.values, **other.values})

    @property
    def calibrate(self) -> bool:
        return flag_of("calibrate", [f"calibrate={self.values.get('calibrate', 'true')}"])

    @property
    def reject(self) -> float:
        try:
            return float(self.values.get("reject", "0").replace("null", "0"))
        except ValueError:
            return math.nan

    @property
    def separator(self) -> str:
        return self.values.get("separator", "")

    @property
    def support_columns(self) -> ColumnNames:
        return ColumnNames(**self._of("dataset"))

    @property
    def query_columns(self) -> ColumnNames:
        return ColumnNames(**self._of("dataset") | self._of("query"), group="query")

    @property
    def portable(self) -> dict[str, str]:
        return {key: value for key, value in self.values.items() if not key.endswith("image_dir")}

    def require_read_by(self, reader: Reader, modality: Modality) -> None:
        if idle := [
            key for key in self.values if key in COLUMN_KEYS and key.partition(".")[2] not in reader.column_keys
        ]:
            raise UsageError(f"'{idle[0]}' has no effect here: the backbone reads {modality.name}. Leave it out.")

    def _of(self, group: str) -> dict[str, str]:
        return {name: self.values[key] for name in _COLUMNS if (key := f"{group}.{name}") in self.values}
