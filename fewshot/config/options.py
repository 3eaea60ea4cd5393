"""Checks config values against the annotations of the class that receives them."""

import inspect
import os
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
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
AtLeastTwo = Annotated[int, Bound(lambda n: n >= 2, "at least 2")]
Way = AtLeastTwo
Positive = Annotated[float, Bound(lambda x: x > 0, "above 0")]
NonNegative = Annotated[float, Bound(lambda x: x >= 0, "at least 0")]
Fraction = Annotated[float, Bound(lambda x: 0 <= x < 1, "at least 0 and below 1")]

MOST_FOLDER_LEVELS = 200
_WORDING = {bool: "true or false", int: "a whole number", float: "a finite number", str: "text", Path: "a path"}


def user_path(text: str | os.PathLike[str]) -> Path:
    """A path as a user gave it. `~name` stays as it is where there is no such user, on which pathlib would fail."""
    if len((path := Path(os.path.expanduser(text))).parts) > MOST_FOLDER_LEVELS:  # noqa: PTH111
        raise UsageError(f"{path!s:.60}... is more than {MOST_FOLDER_LEVELS} folders deep. Choose a shorter path.")
    return path


def options_of(cls: type) -> dict[str, inspect.Parameter]:
    parameters = inspect.signature(cls).parameters
    return {name: option for name, option in parameters.items() if option.kind is option.KEYWORD_ONLY}


def checked_options(cls: type, values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """`values` as arguments for the keyword-only parameters of `cls`."""
    options = options_of(cls)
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
    options = options_of(cls)
    return {name: value for name, value in values.items() if value != options[name].default}


def _checked(value: Any, hint: Any, key: str) -> Any:
    origin, arguments = get_origin(hint), get_args(hint)

    def require(holds: bool, wording: str, advice: str = "") -> None:
        if not holds:
            raise UsageError(f"'{key}' must be {wording}, not {value!r}.{advice}")

    if origin in (Union, UnionType):
        return _one_of(value, arguments, key)
    if origin is Annotated:
        value = _checked(value, arguments[0], key)
        for bound in arguments[1:]:
            if isinstance(bound, Bound):
                require(bound.holds(value), bound.wording)
    elif origin is Literal:
        is_offered = any(type(value) is type(choice) and value == choice for choice in arguments)  # true is not 1
        require(is_offered, _wording(hint), did_you_mean(str(value), map(str, arguments)))
    elif origin is tuple and arguments[1:] not in ((), (...,)):
        require(isinstance(value, list | tuple) and len(value) == len(arguments), f"a list of {len(arguments)} entries")
        return tuple(_checked(item, own, key) for item, own in zip(value, arguments, strict=True))
    elif origin in (list, tuple):
        items = value if isinstance(value, list | tuple) else [value]
        require(len(items) > 0, "a list with at least one entry")
        return origin(_checked(item, arguments[0], key) for item in items)
    elif origin is dict:
        require(isinstance(value, dict), "a group of keys")
        return {
            name: _checked(item, arguments[1] if arguments else Any, f"{key}.{name}") for name, item in value.items()
        }
    elif isinstance(hint, type) and is_dataclass(hint):
        require(isinstance(value, dict), "a group of keys")
        return hint(**checked_options(hint, value, f"{key}."))
    elif hint is float:
        require(type(value) in (int, float) and abs(value) <= sys.float_info.max, _WORDING[hint])
        return float(value)
    elif hint is Path:
        require(isinstance(value, str) and value != "" and "\0" not in value, _WORDING[hint])
        return user_path(value).absolute()
    elif hint in (bool, int, str):
        require(type(value) is hint, _WORDING[hint])
    return value


def _one_of(value: Any, hints: tuple[Any, ...], key: str) -> Any:
    if value is None and NoneType in hints:
        return None
    others = [hint for hint in hints if hint is not NoneType]
    if len(others) == 1:
        return _checked(value, others[0], key)
    # Its own type first, or `list[int] | int` would make a list of 3, and `float | int` 3.0.
    for hint in sorted(others, key=lambda hint: hint is not type(value)):
        with suppress(UsageError):
            return _checked(value, hint, key)
    raise UsageError(f"'{key}' must be {' or '.join(map(_wording, others))}, not {value!r}.")


def _wording(hint: Any) -> str:
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is Literal:
        return "one of " + ", ".join(map(str, arguments))
    if origin is Annotated:
        bounds = [bound.wording for bound in arguments[1:] if isinstance(bound, Bound)]
        return " ".join([_wording(arguments[0]), *(f"({bound})" for bound in bounds)])
    if origin in (list, tuple):
        return f"a list with {_wording(arguments[0])} for each entry"
    return _WORDING.get(hint, "a group of keys")
