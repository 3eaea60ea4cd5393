"""The keys of `fit` and `predict` that never reach Hydra. A saved classifier remembers them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields

from fewshot.config.overrides import flag_of, key_of, value_of
from fewshot.errors import UsageError
from fewshot.modalities.base import Modality
from fewshot.modalities.reader import ColumnNames, Reader

_COLUMNS = [each.name for each in fields(ColumnNames) if each.name not in ("group", "encoding")]
COLUMN_KEYS = tuple(f"{group}.{name}" for group in ("dataset", "query") for name in _COLUMNS)
OF_A_SUPPORT_SET = ("calibrate", "reject", "separator", "class_names", "balanced", "keep_examples")
KEYS = (*OF_A_SUPPORT_SET, "encoding", *COLUMN_KEYS)
_NO_SEPARATOR = "none"


@dataclass(frozen=True)
class Options:
    values: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for key in ("class_names", "balanced", "keep_examples"):
            self._flag(key, True)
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
        return self._flag("calibrate", True)

    @property
    def class_names(self) -> bool:
        return self._flag("class_names", True)

    @property
    def balanced(self) -> bool:
        return self._flag("balanced", False)

    @property
    def keep_examples(self) -> bool:
        return self._flag("keep_examples", False)

    @property
    def reject(self) -> float:
        try:
            return float(self.values.get("reject", "0").replace("null", "0"))
        except ValueError:
            return math.nan

    @property
    def separator(self) -> str:
        return self.separator_if_known or ""

    @property
    def separator_if_known(self) -> str | None:
        return "" if (typed := self.values.get("separator")) == _NO_SEPARATOR else typed

    def with_separator(self, found: str) -> "Options":
        return self | Options({"separator": found}) if found else self

    @property
    def encoding(self) -> str | None:
        return self.values.get("encoding")

    @property
    def support_columns(self) -> ColumnNames:
        return ColumnNames(**self._of("dataset"), encoding=self.encoding)

    @property
    def query_columns(self) -> ColumnNames:
        return ColumnNames(**self._of("dataset") | self._of("query"), group="query", encoding=self.encoding)

    @property
    def portable(self) -> dict[str, str]:
        return {key: value for key, value in self.values.items() if not key.endswith(("image_dir", "encoding"))}

    def require_read_by(self, reader: Reader, modality: Modality) -> None:
        if idle := [
            key for key in self.values if key in COLUMN_KEYS and key.partition(".")[2] not in reader.column_keys
        ]:
            raise UsageError(f"'{idle[0]}' has no effect here: the backbone reads {modality.name}. Leave it out.")

    def _flag(self, key: str, default: bool) -> bool:
        return flag_of(key, [f"{key}={self.values.get(key, default)}"])

    def _of(self, group: str) -> dict[str, str]:
        return {name: self.values[key] for name in _COLUMNS if (key := f"{group}.{name}") in self.values}
