"""A fingerprint of a user's class or module, so that edited code is never taken for a finished run.

It covers the user's own functions and classes, and the values that they name. Installed libraries count by name.
"""

import ast
import dis
import hashlib
import inspect
import sys
import sysconfig
import textwrap
from argparse import Namespace
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, is_dataclass
from functools import cache, partial
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace

import numpy as np
import torch
from torch import nn

from fewshot.hashing import fingerprint

_INSTALLED = {Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib", "platlib")} | {Path(__file__).parents[1]}
# What torch keeps in every module, and what a job sets on a backbone.
_NOT_ARCHITECTURE = {
    *vars(nn.Module()),
    "pretrained",
    "revision",
    "precision",
    "lets_features_through",
    "frozen_modules",
}
_FILLED_IN_BY_PYTHON = {"_abc_impl"}
_OF_MODELS = (
    *("fewshot.methods.", "fewshot.backbones."),
    *(
        "fewshot.sound.backbones",
        "fewshot.detection.backbone",
        "fewshot.translation.network",
        "fewshot.translation.method",
    ),
)


def code_fingerprint(value: object) -> str:
    """Of an object as it is in memory. Its file may have been edited since, or it may have none."""
    return _Walk().fingerprint(value)


def is_from_outside(cls: type) -> bool:
    return cls.__module__.partition(".")[0] != "fewshot"


@cache  # a method may keep notes in a global while it runs
def source_fingerprint(cls: type) -> str:
    """Of a class that was imported by name. It is the same under every version of Python, and ignores comments."""
    return _Walk(by_source=True, package=cls.__module__.partition(".")[0]).fingerprint(cls)


@cache
def built_in_fingerprint(*classes: type) -> str:
    """Of our files that define these classes, and of those among the methods and backbones that they import."""
    modules = [base.__module__ for cls in classes for base in cls.__mro__ if base.__module__.startswith(_OF_MODELS)]
    for name in modules:  # which grows
        for value in vars(sys.modules[name]).values():
            home = str(value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", ""))
            modules += [home] * (home.startswith(_OF_MODELS) and home not in modules)
    return fingerprint([ast.unparse(ast.parse(inspect.getsource(sys.modules[name]))) for name in sorted({*modules})])


@dataclass(frozen=True)
class _Walk:
    by_source: bool = False
    package: str | None = None  # that counts as the user's, even if it is installed

    def fingerprint(self, value: object, met: Mapping[int, object] | None = None) -> str:
        return fingerprint(list(self._parts(value, dict(met or {}))))

    def _parts(self, value: object, met: dict[int, object]) -> Iterator[str]:
        if value is None or isinstance(value, bool | int | float | str | bytes | range | Path | torch.dtype):
            yield repr(value)
        elif isinstance(value, set | frozenset):
            yield from sorted(self.fingerprint(each, met) for each in value)
        elif isinstance(value, torch.Tensor | np.ndarray):
            yield hashlib.sha256(_content(value)).hexdigest()
        elif id(value) not in met or isinstance(value, tuple):
            met[id(value)] = value  # kept, or another object might be given its id
            yield getattr(value, "__qualname__", None) or type(value).__qualname__
            for inner in self._contents(value):
                yield from self._parts(inner, met)

    def _contents(self, value: object) -> list[object]:
        if isinstance(value, list | tuple):
            return list(value)
        if isinstance(value, Mapping):
            return list(value.items())
        if isinstance(value, CodeType):
            return [value.co_code, value.co_names, value.co_consts]
        if isinstance(value, MethodType | staticmethod | classmethod):
            return [value.__func__]
        if isinstance(value, property):
            return [value.fget]
        if isinstance(value, partial):
            return [value.func, value.args, value.keywords]
        if isinstance(value, nn.Module):  # its architecture; the weights have a fingerprint of their own
            attributes = {name: item for name, item in vars(value).items() if name not in _NOT_ARCHITECTURE}
            trained = [(name, item.requires_grad) for name, item in value.named_parameters(recurse=False)]
            return [type(value), attributes, trained, list(value.named_children())]
        if isinstance(value, FunctionType):
            is_own = self._is_users(value.__module__) and not hasattr(value, "__wrapped__")
            return (
                self._of_function(value) if is_own else [getattr(value, "__wrapped__", None), *self._of_wrapper(value)]
            )
        if isinstance(value, type):
            return self._of_class(value) if self._is_users(value.__module__) else []
        is_plain = isinstance(value, Namespace | SimpleNamespace) or is_dataclass(value)  # the usual holders of options
        return (
            [type(value), getattr(value, "__dict__", None)]
            if is_plain or self._is_users(type(value).__module__)
            else []
        )

    def _of_class(self, cls: type) -> list[object]:
        members = [(name, item) for name, item in vars(cls).items() if name not in _FILLED_IN_BY_PYTHON]
        written = [(name, item) for name, item in members if not name.startswith("__") or _is_written(item)]
        return [cls.__bases__, written]

    def _of_wrapper(self, function: FunctionType) -> list[object]:
        """A decorator's function bears the module of what it wraps, but keeps its own globals."""
        return self._of_function(function) if self._is_users(function.__globals__.get("__name__", "")) else []

    def _of_function(self, function: FunctionType) -> list[object]:
        instructions = [each for code in _with_inner(function.__code__) for each in dis.get_instructions(code)]
        names = sorted({each.argval for each in instructions if each.opname in ("LOAD_GLOBAL", "LOAD_NAME")})
        named = [function.__globals__[name] for name in names if name in function.__globals__]
        attributes = sorted({each.argval for each in instructions if each.opname in ("LOAD_ATTR", "LOAD_METHOD")})
        for module in named:  # which grows, as in package.module.function
            if isinstance(module, ModuleType) and self._is_users(module.__name__):
                reached = [vars(module)[name] for name in attributes if name in vars(module)]
                named += [each for each in reached if not isinstance(each, ModuleType) or each not in _modules(named)]
        closure = [cell.cell_contents for cell in function.__closure__ or ()]
        code = (self.by_source and _source_of(function.__code__)) or function.__code__
        return [code, function.__defaults__, function.__kwdefaults__, closure, named]

    def _is_users(self, module_name: str) -> bool:
        if module_name == "__main__" or module_name not in sys.modules or module_name.partition(".")[0] == self.package:
            return True
        file = getattr(sys.modules[module_name], "__file__", None)
        return bool(file) and not any(map(Path(str(file)).is_relative_to, _INSTALLED))


def _modules(values: list[object]) -> list[ModuleType]:
    return [each for each in values if isinstance(each, ModuleType)]


def _is_written(member: object) -> bool:
    """And not made by `dataclass`, which each version of Python does in its own way."""
    code = getattr(inspect.unwrap(member), "__code__", None) if callable(member) else None
    return code is not None and code.co_filename != "<string>" and not code.co_filename.endswith("dataclasses.py")


def _source_of(code: CodeType) -> str | None:
    try:
        return ast.unparse(ast.parse(f"if 1:\n{textwrap.indent(inspect.getsource(code), ' ')}"))
    except (OSError, SyntaxError):  # no file, or a lambda within a longer statement
        return None


def _with_inner(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _with_inner(constant)


def _content(values: torch.Tensor | np.ndarray) -> bytes:
    return (values.detach().cpu().double().numpy() if isinstance(values, torch.Tensor) else values).tobytes()
