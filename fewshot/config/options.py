"""Checks config values against the annotations of the class that receives them."""

import inspect
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, is_dataclass
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

from fewshot.errors import UsageError, did_you_mean


@dataclass(frozen=True)
class Bound:
    holds: Callable[[Any], bool]
    wording: str


Count = Annotated[int, Bound(lambda n: n >= 1, "at least 1")]
Natural = Annotated[int, Bound(lambda n: 0 <= n < 2**63, "at least 0 and below 2^63")]
Way = Annotated[int, Bound(lambda n: n >= 2, "at least 2")]
Positive = Annotated[float, Bound(lambda x: x > 0, "above 0")]
NonNegative = Annotated[float, Bound(lambda x: x >= 0, "at least 0")]
Fraction = Annotated[float, Bound(lambda x: 0 <= x < 1, "at least 0 and below 1")]

_WORDING = {bool: "true or false", int: "a whole number", float: "a finite number", str: "text", Path: "a path"}


def _options(cls: type) -> dict[str, inspect.Parameter]:
    parameters = inspect.signature(cls).parameters
    return {name: option for name, option in parameters.items() if option.kind is option.KEYWORD_ONLY}


def checked_options(cls: type, values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """`values` as arguments for the keyword-only parameters of `cls`."""
    options = _options(cls)
    hints = get_type_hints(cls if is_dataclass(cls) else cls.__init__, include_extras=True)  # type: ignore[misc]
    for name in values:
        if name not in options:
            raise UsageError(f"There is no key '{prefix}{name}'.{did_you_mean(str(name), options, prefix)}")
    for name, option in options.items():
        if name not in values and option.default is option.empty:
            raise UsageError(f"The key '{prefix}{name}' needs a value.")
    return {
        name: () if (value, options[name].default) == ([], ()) else _checked(value, hints.get(name, Any), prefix + name)
        for name, value in values.items()
    }


def without_defaults(cls: type, values: Mapping[str, Any]) -> dict[str, Any]:
    """The values that differ from the defaults of `cls`: an option added later then changes no fingerprint."""
    options = _options(cls)
    return {name: value for name, value in values.items() if value != options[name].default}


def _checked(value: Any, hint: Any, key: str) -> Any:
    origin, arguments = get_origin(hint), get_args(hint)

    def require(holds: bool, wording: str, advice: str = "") -> None:
        if not holds:
            raise UsageError(f"'{key}' must be {wording}, not {value!r}.{advice}")

    if origin in (Union, UnionType) and len(arguments) == 2 and arguments[1] is NoneType:
        return None if value is None else _checked(value, arguments[0], key)
    if origin is Annotated:
        value = _checked(value, arguments[0], key)
        for bound in arguments[1:]:
            if isinstance(bound, Bound):
                require(bound.holds(value), bound.wording)
    elif origin is Literal:
        require(value in arguments, "one of " + ", ".join(arguments), did_you_mean(str(value), arguments))
    elif origin in (list, tuple):
        items = value if isinstance(value, list | tuple) else [value]
        require(len(items) > 0, "a list with at least one entry")
        return origin(_checked(item, arguments[0], key) for item in items)
    elif origin is dict:
        require(isinstance(value, dict), "a group of keys")
    elif isinstance(hint, type) and is_dataclass(hint):
        require(isinstance(value, dict), "a group of keys")
        return hint(**checked_options(hint, value, f"{key}."))
    elif hint is float:
        require(type(value) in (int, float) and math.isfinite(value), _WORDING[hint])
        return float(value)
    elif hint is Path:
        require(isinstance(value, str) and value != "", _WORDING[hint])
        return Path(value).expanduser().absolute()
    elif hint in (bool, int, str):
        require(type(value) is hint, _WORDING[hint])
    return value
