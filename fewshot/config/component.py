"""A method, backbone or data set as the config names it: a class and its checked options."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Generic, TypeVar

from hydra.utils import get_class

from fewshot.config.options import checked_options, without_defaults
from fewshot.config.schema import BackboneUse
from fewshot.errors import UsageError

T = TypeVar("T")
_USE = {field.name for field in fields(BackboneUse)}


@dataclass(frozen=True)
class Component(Generic[T]):
    cls: type[T]
    options: dict[str, Any]

    def build(self, *arguments: Any) -> T:
        return self.cls(*arguments, **self.options)

    def identity(self) -> dict[str, Any]:
        return {"class": self.cls.__name__, **without_defaults(self.cls, self.options)}


def backbone_use(config: Mapping[str, Any]) -> BackboneUse:
    return BackboneUse(**checked_options(BackboneUse, {key: config[key] for key in _USE & set(config)}, "backbone."))


def own_options(group: str, config: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in config.items() if group != "backbone" or key not in _USE}


def component(group: str, config: Mapping[str, Any], base: Any) -> Component[Any]:
    """Unlike Hydra's `instantiate`, this calls nothing but a subclass of `base`, whatever the config says."""
    options = own_options(group, config)
    target = options.pop("_target_", None)
    try:
        cls = get_class(str(target))
    except (ImportError, ValueError) as error:
        raise UsageError(f"Cannot load {group}._target_={target}: {error.__cause__ or error}") from error
    if not issubclass(cls, base) or inspect.isabstract(cls):
        name = getattr(base, "public_name", base.__name__)
        raise UsageError(f"{group}._target_={target} must be a complete subclass of fewshot.{name}.")
    return Component(cls, checked_options(cls, options, f"{group}."))
