"""Checks config values against the annotations of the class that receives them."""

import inspect
import os
import re
from collections.abc import Mapping
from dataclasses import asdict, is_dataclass
from functools import cache, partial
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

from pydantic import AfterValidator, ConfigDict, Field, Strict, TypeAdapter, ValidationError

from fewshot.errors import UsageError, did_you_mean

Count = Annotated[int, Field(ge=1)]
Natural = Annotated[int, Field(ge=0, lt=2**63)]
AtLeastTwo = Annotated[int, Field(ge=2)]
Way = AtLeastTwo
Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]
Fraction = Annotated[float, Field(ge=0, lt=1)]

MOST_FOLDER_LEVELS = 200
_WORDING = {  # by pydantic's type of error
    **{"bool_type": "true or false", "int_type": "a whole number", "string_type": "text", "value_error": "{error}"},
    **dict.fromkeys(("float_type", "finite_number"), "a finite number"),
    **dict.fromkeys(("list_type", "tuple_type"), "a list"),
    **{"dict_type": "a group of keys", "too_long": "a shorter list"},
    **{"greater_than": "above {gt:g}", "greater_than_equal": "at least {ge:g}"},
    **{"less_than": "below {lt:g}", "less_than_equal": "at most {le:g}", "missing": "a longer list"},
}


def user_path(text: str | os.PathLike[str]) -> Path:
    """A path as a user gave it. `~name` stays as it is where there is no such user, on which pathlib would fail."""
    if len((path := Path(os.path.expanduser(text))).parts) > MOST_FOLDER_LEVELS:  # noqa: PTH111
        raise UsageError(f"{path!s:.60}... is more than {MOST_FOLDER_LEVELS} folders deep. Choose a shorter path.")
    return path


@cache
def options_of(cls: type) -> dict[str, inspect.Parameter]:
    parameters = inspect.signature(cls).parameters
    return {name: option for name, option in parameters.items() if option.kind is option.KEYWORD_ONLY}


def defaults_of(cls: type) -> dict[str, Any]:
    """Those that a config file could hold."""
    found = {name: option.default for name, option in options_of(cls).items()}
    found = {name: asdict(value) if is_dataclass(type(value)) else value for name, value in found.items()}
    return {name: value for name, value in found.items() if _is_plain(value)}


def checked_options(cls: type, values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """`values` as arguments for the keyword-only parameters of `cls`."""
    options, hints = options_of(cls), _hints_of(cls)
    for name in values:
        if name not in options:
            raise UsageError(f"There is no key '{prefix}{name}'.{did_you_mean(str(name), options, prefix)}")
    for name, option in options.items():
        if name not in values and option.default is option.empty:
            raise UsageError(f"The key '{prefix}{name}' needs a value.")
    return {
        name: default
        if _is(value, default := options[name].default)
        else _checked(value, hints.get(name), prefix + name)
        for name, value in values.items()
    }


def without_defaults(cls: type, values: Mapping[str, Any]) -> dict[str, Any]:
    """The values that differ from the defaults of `cls`: an option added later then changes no fingerprint."""
    options = options_of(cls)
    return {name: value for name, value in values.items() if value != options[name].default}


def _is(value: Any, default: Any) -> bool:
    """A config has lists for tuples, and true is not 1."""
    return repr(tuple(value) if isinstance(value, list) and isinstance(default, tuple) else value) == repr(default)


def _is_plain(value: Any) -> bool:
    if isinstance(value, list | tuple | dict):
        return all(map(_is_plain, [*value, *value.values()] if isinstance(value, dict) else value))
    return type(value) in (bool, int, float, NoneType) or (type(value) is str and not re.search(r"\$\{|^\?{3}$", value))


@cache
def _hints_of(cls: type) -> dict[str, Any]:
    return get_type_hints(cls if is_dataclass(cls) else cls.__init__, include_extras=True)  # type: ignore[misc]


def _checked(value: Any, hint: Any, key: str) -> Any:
    if hint is None:
        return value
    if isinstance(value, dict) and (group := next(filter(is_dataclass, (hint, *get_args(hint))), None)):
        return group(**checked_options(group, value, f"{key}."))  # type: ignore[operator, arg-type]
    try:
        return _checker(hint, repr(hint)).validate_python(value)
    except ValidationError as refusal:
        errors = refusal.errors()
    if not isinstance(value, list | None) and all(error["type"] in ("list_type", "tuple_type") for error in errors):
        return _checked([value], hint, key)  # one entry stands for a list of it
    wanted = (_WORDING.get(error["type"], "{0}").format(error["msg"], **error.get("ctx", {})) for error in errors)
    choices = [str(each) for each in get_args(hint)] if get_origin(hint) is Literal else []
    wording, given = " or ".join(dict.fromkeys(wanted)), errors[0]["input"] if len(errors) == 1 else value
    raise UsageError(f"'{key}' must be {wording}, not {given!r}.{did_you_mean(str(value), choices)}")


@cache
def _checker(hint: Any, _spelling: str) -> TypeAdapter[Any]:
    """Unions in another order are equal, and yet may read a value differently."""
    return TypeAdapter(_as_configured(hint), config=ConfigDict(strict=True, allow_inf_nan=False))


def _as_configured(hint: Any) -> Any:
    """A config has text for a path and a list for a tuple. What it cannot express is left unchecked."""
    origin, inner = get_origin(hint), tuple(each if each is ... else _as_configured(each) for each in get_args(hint))
    if origin is Annotated:
        return Annotated[inner[0], *get_args(hint)[1:]]
    if origin in (list, tuple) and inner:
        return Annotated[origin[inner], Strict(False), AfterValidator(_not_empty)]
    if origin in (Union, UnionType, dict) and inner:
        return (dict if origin is dict else Union)[inner]
    if is_dataclass(hint):  # here only to refuse what is no group of keys
        return dict
    if hint is Path:
        return Annotated[Any, AfterValidator(_path)]
    if origin is Literal:
        return Annotated[Any, AfterValidator(partial(_one_of, get_args(hint)))]
    return hint if hint in (bool, int, float, str, NoneType) else Any


def _one_of(choices: tuple[Any, ...], value: Any) -> Any:
    if not any(_is(value, choice) for choice in choices):
        raise ValueError(f"one of {', '.join(map(str, choices))}")
    return value


def _not_empty(entries: Any) -> Any:
    if not entries:
        raise ValueError("a list with at least one entry")
    return entries


def _path(text: Any) -> Path:
    if not isinstance(text, str) or not text or "\0" in text:
        raise ValueError("a path")
    return user_path(text).absolute()
