"""How a run is judged. A file here that defines a `Protocol` is all that a built-in one needs."""

import inspect
import pkgutil
from functools import cache
from importlib import import_module

from fewshot.config.component import own_class
from fewshot.data.base import Dataset
from fewshot.errors import UsageError, did_you_mean
from fewshot.methods.base import Method
from fewshot.modalities import modality_of
from fewshot.protocols.base import Protocol


@cache
def built_in_protocols() -> list[type[Protocol]]:
    modules = [import_module(f"{__name__}.{found.name}") for found in pkgutil.iter_modules(__path__)]
    classes = (cls for module in modules for _, cls in inspect.getmembers(module, inspect.isclass))
    return [cls for cls in dict.fromkeys(classes) if issubclass(cls, Protocol) and not inspect.isabstract(cls)]


def protocol_for(method: type[Method], dataset: Dataset, asked: str | None = None) -> type[Protocol]:
    if (targets := dataset.task.targets) not in method.traits.targets:
        raise UsageError(
            f"{method.__name__} needs {' or '.join(method.traits.targets)} to learn, and the targets of "
            f"{type(dataset).__name__} are {targets}. docs/methods.md says which methods take {targets}."
        )
    offered = modality_of(dataset).protocols(built_in_protocols())
    suited = [cls for cls in offered if cls.suits(method, dataset)]
    if not asked:
        if not suited:
            raise UsageError(f"{method.__name__} does not run on {dataset.modality}. docs/methods.md says which do.")
        if not (defaults := [cls for cls in suited if cls.is_default]):
            names = " or ".join(cls.name for cls in suited)
            raise UsageError(f"{method.__name__} runs only in `fewshot eval`, with eval.protocol={names}.")
        return max(defaults, key=lambda cls: len(cls.__mro__))  # the most special
    named = {cls.name: cls for cls in offered if not cls.is_default}
    if asked not in named and "." not in asked:
        raise UsageError(f"'eval.protocol' is one of {', '.join(named)}, or module.Class.{did_you_mean(asked, named)}")
    if not (protocol := named.get(asked) or own_class("eval.protocol", asked, Protocol)).suits(method, dataset):
        others = [name for name, cls in named.items() if cls in suited]
        hint = f" Choose from {', '.join(others)}." if others else ""
        raise UsageError(f"eval.protocol={asked} does not suit this method on this data.{hint}")
    return protocol
