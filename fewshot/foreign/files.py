"""The tensors of a file, whatever was saved beside them. Nothing that the file names is imported or called."""

import pickle
import warnings
import zipfile
from collections import OrderedDict
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any

import torch
from torch import Tensor

from fewshot.errors import UsageError
from fewshot.weights import require_extra

Tensors = dict[str, Tensor]
_NOT_WEIGHTS = ("optim", "training", "scheduler", "scaler")


class _Inert:
    """Stands for any class or function of the file's: options, NumPy's numbers, a whole network."""

    def __init__(self, *_: object, **__: object) -> None:
        pass

    def __setstate__(self, state: object) -> None:
        self.state = state

    __setitem__ = append = extend = __call__ = __init__


def _tensor(storage: Any, offset: int, size: tuple[int, ...], stride: tuple[int, ...], *_: object) -> Tensor:
    return torch.empty(0, dtype=storage.dtype).set_(storage).as_strided(size, stride, offset)


class _Unpickler(pickle.Unpickler):
    """torch.load puts its own storage classes before these."""

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == ("collections", "OrderedDict"):
            return OrderedDict
        if module == "torch._utils" and name in ("_rebuild_tensor", "_rebuild_tensor_v2"):
            return lambda *parts: _tensor(*parts)
        if module == "torch._utils" and name.startswith("_rebuild_parameter"):
            return lambda tensor, *_: tensor
        return type("Inert", (_Inert,), {})


class _Pickle:
    """What torch.load uses of the pickle module."""

    Unpickler = _Unpickler

    @staticmethod
    def load(file: IO[bytes], **options: Any) -> Any:
        return _Unpickler(file, **options).load()


def read_tensors(path: Path) -> Tensors:
    """In the file's order. A name begins with the key that its state dict lies under, and has no `module.` in it."""
    try:
        found = _named(_content(path))
    except (UsageError, MemoryError):
        raise
    except Exception as error:  # the type depends on what is wrong
        cause = error.strerror if isinstance(error, OSError) else "it is damaged, or is no file of torch.save"
        raise UsageError(f"Cannot read the weights {path}: {cause}.") from error
    if not found:
        raise UsageError(f"{path} holds no state dict. Save one with torch.save(network.state_dict(), FILE).")
    return {".".join(part for part in name.split(".") if part != "module"): value for name, value in found.items()}


def _content(path: Path) -> object:
    if not path.is_file():
        raise UsageError(f"The weights {path} are not there, or are no file.")
    if path.suffix == ".safetensors":
        require_extra("safetensors")
        from safetensors.torch import load_file

        return load_file(path)
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            if any(name.lower().endswith("constants.pkl") for name in archive.namelist()):
                raise UsageError(f"{path} is a TorchScript program, and not a state dict.")
            if damaged := archive.testzip():  # torch.load does not verify the checksums
                raise zipfile.BadZipFile(damaged)
    with warnings.catch_warnings(action="ignore"):  # that a pickled network's source cannot be compared
        return torch.load(path, map_location="cpu", pickle_module=_Pickle, weights_only=False, encoding="latin1")


def _named(content: object) -> Tensors:
    if isinstance(content, _Inert) and isinstance(state := getattr(content, "state", None), dict):
        own = {**state.get("_parameters", {}), **state.get("_buffers", {})}
        inner = {
            f"{key}.{name}": v for key, part in state.get("_modules", {}).items() for name, v in _named(part).items()
        }
        return {name: value for name, value in own.items() if isinstance(value, Tensor)} | inner
    if not isinstance(content, Mapping):
        return {}
    parts = {key: part for key, part in content.items() if isinstance(key, str) and not key.startswith(_NOT_WEIGHTS)}
    inner = {f"{key}.{name}": value for key, part in parts.items() for name, value in _named(part).items()}
    # Beside a state dict, a lone tensor is a score.
    return inner or {str(name): value for name, value in content.items() if isinstance(value, Tensor)}
