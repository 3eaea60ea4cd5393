"""A method, backbone or data set as the config names it: a class and its checked options."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from typing import Any, Generic, Self, TypeVar

from hydra.utils import get_class

from fewshot.config.options import checked_options, without_defaults
from fewshot.config.schema import BackboneUse, Settings
from fewshot.errors import UsageError

T = TypeVar("T")
OBJECT_GROUPS = ("method", "backbone", "dataset")  # those that a Python caller may give
_USE = {field.name for field in fields(BackboneUse)}


class ObjectTarget(str):
    """The `_target_` of a class or a module that a Python caller gave. Stored or sent, it is only this text."""

    PREFIX = "object:"
    cls: type
    build: Callable[..., Any]

    @classmethod
    def of(cls, given: type, build: Callable[..., Any], name: str, fingerprint: str) -> Self:
        target = cls(f"{cls.PREFIX}{name}:{fingerprint}")
        target.cls, target.build = given, build
        return target

    @property
    def is_built(self) -> bool:
        """A module has its options and its weights already."""
        return self.build is not self.cls

    def __deepcopy__(self, _memo: object) -> Self:
        return self

    def __reduce_ex__(self, _protocol: object) -> tuple[Any, ...]:
        return str, (str(self),)


def object_name(config: Mapping[str, Any]) -> str | None:
    """Of the class, as module:name, if the config stands for an object of a Python caller's."""
    target = str(config.get("_target_"))
    return (
        target.removeprefix(ObjectTarget.PREFIX).rpartition(":")[0] if target.startswith(ObjectTarget.PREFIX) else None
    )


def groups_of_objects(settings: Settings) -> list[str]:
    return [group for group in OBJECT_GROUPS if object_name(getattr(settings, group))]


@dataclass(frozen=True)
class Component(Generic[T]):
    cls: type[T]
    options: dict[str, Any]
    given: ObjectTarget | None = None

    @property
    def name(self) -> str:
        return str(self.given or self.cls.__name__)

    def build(self, *arguments: Any) -> T:
        return (self.given.build if self.given else self.cls)(*arguments, **self.options)


def own_class(what: str, name: str, base: Any) -> Any:
    """A user's class, named as module.Class. Importing it runs its module."""
    try:
        cls = get_class(name)
    except (ImportError, ValueError) as error:
        raise UsageError(f"Cannot load {what}={name}: {error.__cause__ or error}") from error
    if not issubclass(cls, base) or inspect.isabstract(cls):
        public_name = getattr(base, "public_name", base.__name__)
        raise UsageError(f"{what}={name} must be a complete subclass of fewshot.{public_name}.")
    return cls


def component_identity(group: str, config: Mapping[str, Any]) -> dict[str, Any]:
    if object_name(config):
        return own_options(group, config)
    kind = component(group, config, object)
    return {"class": kind.name, **without_defaults(kind.cls, kind.options)}


def backbone_use(config: Mapping[str, Any]) -> BackboneUse:
    return BackboneUse(**checked_options(BackboneUse, {key: config[key] for key in _USE & set(config)}, "backbone."))


def own_options(group: str, config: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in config.items() if group != "backbone" or key not in _USE}


def component(group: str, config: Mapping[str, Any], base: Any) -> Component[Any]:
    """Unlike Hydra's `instantiate`, this calls nothing but a subclass of `base`, whatever the config says."""
    options = own_options(group, config)
    target = options.pop("_target_", None)
    given = target if isinstance(target, ObjectTarget) else None
    if not given and (name := object_name(config)):
        raise UsageError(
            f"The run's {group} was given from Python ({name}), and a run stores no code. Open it from Python, and "
            f"give the {group} again: fewshot.load(RUN, {group}=...) or fewshot.evaluate('run=RUN', {group}=...)."
        )
    cls = given.cls if given else own_class(f"{group}._target_", str(target), base)
    return Component(cls, checked_options(object if given and given.is_built else cls, options, f"{group}."), given)
