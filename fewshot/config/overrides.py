"""Small readings of Hydra's `key=value` overrides, before Hydra parses them."""

import json
import math
import os
import re
from collections.abc import Iterable
from pathlib import Path

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import ChoiceSweep, Glob, Override, Quote, QuotedString, RangeSweep
from hydra.errors import HydraException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from fewshot.config.catalog import Catalog
from fewshot.config.flat import DATA_PLACES, of_both_datasets
from fewshot.errors import UsageError

SOURCE_GROUP = "dataset@source"  # Hydra's name for what users type as source=
_PATH_KEYS = (
    *("run", "run_dir", "data_dir", "cache_dir", *DATA_PLACES),
    *("backbone.name", "backbone.init_from", "backbone.weights", "class_vectors.encoder"),
    *("eval.export", "eval.episodes_from", "eval.sessions"),
    # Not paths, but as free in what they may hold.
    *of_both_datasets("path_column", "label_column", "split_column", "text_column", "second_column"),
    *of_both_datasets("speaker_pattern"),
    "class_vectors.prompt",
)


def key_of(override: str) -> str:
    key = override.partition("=")[0].lstrip("+~")
    return "source" if key == SOURCE_GROUP else key


def value_of(key: str, overrides: Iterable[str]) -> str | None:
    """As text, without the quotes and escapes that the user or `quoted` put there for Hydra."""
    values = [override.partition("=")[2] for override in overrides if key_of(override) == key]
    if not values:
        return None
    text = _within_quotes(values[-1])
    return values[-1] if text is None else _unescaped(text)


def flag_of(key: str, overrides: Iterable[str]) -> bool:
    """For the verbs whose own keys never reach Hydra."""
    value = value_of(key, overrides)
    if value is not None and value.lower() not in ("true", "false"):
        raise UsageError(f"'{key}' must be true or false, not '{value}'.")
    return str(value).lower() == "true"


def swept_paths(key: str, overrides: Iterable[str]) -> list[str]:
    """The values of `key=A,B`; none where the key has a single value."""
    words = [for_hydra(override, sweeping=True) for override in overrides if key_of(override) == key]
    if not words or not (parsed := _parsed(words[-1])) or not parsed.is_choice_sweep():
        return []
    return [value_of(key, [f"{key}={value}"]) or "" for value in parsed.sweep_string_iterator()]


def is_swept(override: str) -> bool:
    return OverridesParser.create().parse_override(override).is_sweep_override()


def choices_of(override: str, catalog: Catalog) -> list[str]:
    """The names in `group=a,b` or `group=glob(a*)`; none where it is not swept."""
    sweep = OverridesParser.create().parse_override(override).value()
    if isinstance(sweep, Glob):
        return sweep.filter(list(catalog.files(key_of(override))))
    return [getattr(name, "text", str(name)) for name in sweep.list] if isinstance(sweep, ChoiceSweep) else []


def number_of_values(override: str) -> float:
    """Without listing them, which Hydra would do for a range of any length. A glob counts as one."""
    sweep = OverridesParser.create().parse_override(override).value()
    if isinstance(sweep, RangeSweep):
        assert sweep.start is not None and sweep.stop is not None
        span = (float(sweep.stop) - float(sweep.start)) / float(sweep.step) if sweep.step else math.inf
        return max(0, math.ceil(span)) if math.isfinite(span) else math.inf
    return len(sweep.list) if isinstance(sweep, ChoiceSweep) else 1


def for_hydra(override: str, *, sweeping: bool) -> str:
    """Spell out source=, and quote a path, which Hydra would otherwise read as a number, a list or a syntax error."""
    key, equals, value = override.partition("=")
    if key.startswith("first_stage."):  # no config lists these; the first stage checks them
        return f"++{override}"
    if key == "source":
        return f"{SOURCE_GROUP}{equals}{value}"
    if key == "weights" and equals and value != "null" and not value.startswith("["):  # one method's files, no sweep
        files = [value] if os.path.lexists(value) or _within_quotes(value) is not None else value.split(",")
        return f"{key}=[{','.join(_as_path(file.strip()) for file in files)}]"
    if key == "class_vectors.prompt" and re.fullmatch(r"\[.*\]", value):  # a shell may have taken its quotes
        prompts = [_as_path(prompt.strip()) for prompt in value[1:-1].split(",")]
        return override if value[1] in "'\"" else f"{key}=[{','.join(prompts)}]"
    if key_of(key) not in _PATH_KEYS or not equals:
        return override
    # A comma may also be part of a name on disk.
    if "," not in value or os.path.lexists(value) or _within_quotes(value) is not None:
        return f"{key}={_as_path(value)}"
    if sweeping and re.search(r"""['"]|^\w+\(|\$\{""", value) and _parsed(override):
        return override  # written in Hydra's own grammar
    return f"{key}={','.join(_as_path(part.strip()) for part in value.split(',')) if sweeping else _as_path(value)}"


def quoted(text: str) -> str:
    """The value that Hydra reads as this very text."""
    return in_quotes(escaped(text))


def as_typed(value: object) -> str:
    """The text that Hydra reads as this plain value."""
    if isinstance(value, list):
        return f"[{','.join(map(as_typed, value))}]"
    return quoted(value) if isinstance(value, str) else json.dumps(value)


def in_quotes(text: str) -> str:
    return QuotedString(text, Quote.single).with_quotes()


def escaped(text: str) -> str:
    """So that OmegaConf takes nothing in it for an interpolation."""
    return re.sub(r"(\\*)\$\{", r"\1\1\\${", text)


def is_interpolation(text: str) -> bool:
    """`runs/${seed}` is. `${x` is not, nor is the name of a folder that exists."""
    if "${" not in text or any(
        "${" in path.name and os.path.lexists(path) for path in (Path(text), *Path(text).parents)
    ):
        return False
    try:
        OmegaConf.create([text])
    except OmegaConfBaseException:
        return False
    return True


def _as_path(value: str) -> str:
    if value == "null":
        return value
    text = value if (inner := _within_quotes(value)) is None else inner
    return in_quotes(text) if is_interpolation(text) else quoted(text)


def _unescaped(text: str) -> str:
    if not is_interpolation(text):
        return text
    return re.sub(r"(\\+)\$\{", lambda found: "\\" * (len(found[1]) // 2) + "${", text)


def _within_quotes(value: str) -> str | None:
    """None unless the value is one quoted text. The quotes may also be part of a name on disk."""
    if value[:1] not in ("'", '"') or os.path.lexists(value) or not (parsed := _parsed(f"key={value}")):
        return None
    return parsed.value() if not parsed.is_sweep_override() else None  # type: ignore[return-value]


def _parsed(override: str) -> Override | None:
    try:
        return OverridesParser.create().parse_override(override)
    except HydraException:
        return None
