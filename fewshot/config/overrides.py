"""Small readings of Hydra's `key=value` overrides, before Hydra parses them."""

import os
from collections.abc import Iterable

from hydra.core.override_parser.types import Quote, QuotedString

from fewshot.config.flat import DATA_PLACES

_PATH_KEYS = (
    *("run", "run_dir", "data_dir", "cache_dir", *(f"dataset.{key}" for key in DATA_PLACES)),
    *("backbone.name", "backbone.init_from"),
    # Not paths, but as free in what they may hold.
    *("dataset.path_column", "dataset.label_column", "dataset.split_column"),
    *("dataset.text_column", "dataset.second_column"),
)


def key_of(override: str) -> str:
    return override.partition("=")[0].lstrip("+~")


def value_of(key: str, overrides: Iterable[str]) -> str | None:
    values = [override.partition("=")[2] for override in overrides if key_of(override) == key]
    if not values:
        return None
    return values[-1][1:-1] if _is_quoted(values[-1]) else values[-1]


def swept_paths(key: str, overrides: Iterable[str]) -> list[str]:
    """The values of `key=A,B`; none where the key has a single value."""
    values = [override.partition("=")[2] for override in overrides if key_of(override) == key]
    return values[-1].split(",") if values and _is_list(values[-1]) else []


def with_literal_path(override: str, *, sweeping: bool) -> str:
    """Quote a path, which Hydra would otherwise read as a number, a list or a syntax error."""
    key, equals, value = override.partition("=")
    is_sweep = sweeping and _is_list(value)
    if key_of(key) not in _PATH_KEYS or not equals or value == "null" or _is_quoted(value) or is_sweep:
        return override
    return f"{key}={quoted(value)}"


def quoted(text: str) -> str:
    return QuotedString(text, Quote.single).with_quotes()


def _is_list(value: str) -> bool:
    """A comma may also be part of a name on disk."""
    return "," in value and not _is_quoted(value) and not os.path.lexists(value)


def _is_quoted(value: str) -> bool:
    return len(value) > 1 and value[0] == value[-1] and value[0] in "'\""
