"""Reads pickles of arrays and plain values without running anything that they name."""

import collections
import pickle
from collections.abc import Callable
from typing import IO, Any

import numpy as np


def _plain_dtype(code: str, *_: object) -> np.dtype:
    # An array of objects built from a file's bytes would be an array of pointers.
    if np.dtype(code).kind not in "biufSU":
        raise pickle.UnpicklingError(f"it holds an array of type {code}, which is not plain data")
    return np.dtype(code, copy=True)


def _from_buffer(buffer: bytes, dtype: np.dtype, shape: tuple[int, ...], order: Any, axes: Any = None) -> np.ndarray:
    flat = np.frombuffer(buffer, dtype)
    return flat.reshape(shape, order=order) if axes is None else flat.reshape(shape).transpose(axes)


# Our own stand-ins for the calls by which NumPy pickles an array, under any protocol.
_NUMPY: dict[str, Callable[..., object] | None] = {
    "ndarray": None,
    "dtype": _plain_dtype,
    "_reconstruct": lambda *_: np.empty(0),
    "_frombuffer": _from_buffer,
    "scalar": lambda dtype, raw: np.frombuffer(raw.encode("latin1") if isinstance(raw, str) else raw, dtype)[0].item(),
}
_PLAIN: dict[tuple[str, str], Callable[..., object]] = {
    ("_codecs", "encode"): lambda text, _: text.encode("latin1"),
    ("collections", "OrderedDict"): collections.OrderedDict,
    ("collections", "defaultdict"): lambda *_: {},
    ("builtins", "list"): list,
    ("__builtin__", "list"): list,
}


class _DataUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if module.partition(".")[0] == "numpy" and name in _NUMPY:
            return _NUMPY[name]
        if (module, name) in _PLAIN:
            return _PLAIN[module, name]
        raise pickle.UnpicklingError(f"it asks to run {module}.{name}, and only arrays and plain values are allowed")


def load_data_pickle(stream: IO[bytes]) -> Any:
    # latin1 reads Python 2's pickles and does no harm to the others.
    return _DataUnpickler(stream, encoding="latin1").load()
