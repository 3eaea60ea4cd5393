"""A GPU that is the CPU. Each storage is on the host or on the device, and mixing the two raises, as on a card."""

from contextlib import ExitStack, contextmanager
from unittest.mock import patch

import torch
from torch import Tensor
from torch._C import _functorch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves, tree_map

from fewshot.engine import cuda_graph

# These read no more than the shape or the type of their second tensor, or are made to cross.
_MAY_MIX = {"copy_", "view_as", "expand_as", "reshape_as", "_has_compatible_shallow_copy_type", "__set__", "_parse_to"}


def _storage(tensor):
    while _functorch.is_functorch_wrapped_tensor(tensor):
        tensor = _functorch.get_unwrapped(tensor)
    return tensor.untyped_storage()


def _is_on_device(tensor):
    return getattr(_storage(tensor), "is_on_device", False)


def _placed(result, on_device):
    for tensor in tree_leaves(result):
        if isinstance(tensor, Tensor) and on_device:
            _storage(tensor).is_on_device = True
    return result


class PretendGPU(TorchFunctionMode):
    def __init__(self, kind):
        super().__init__()
        self.device, self.calls = torch.device(kind, 0), 0

    def __torch_function__(self, function, _types, args=(), kwargs=None):
        name, kwargs = getattr(function, "__name__", ""), kwargs or {}
        if name == "__get__":
            return self._attribute(function, args[0])
        if name in ("to", "cpu", "cuda", "type_as"):
            return self._moved(name, args, kwargs)
        if function is torch.device or name in _MAY_MIX:
            return function(*args, **kwargs)
        tensors = [each for each in tree_leaves((args, kwargs)) if isinstance(each, Tensor)]
        on_device = any(map(_is_on_device, tensors))
        if kwargs.get("device") is not None:
            was_on_device, on_device = on_device, torch.device(kwargs["device"]).type == self.device.type
            kwargs = kwargs | {"device": "cpu"} if on_device else kwargs
            if was_on_device != on_device or name == "as_tensor":
                return self._checked(function(*args, **kwargs).clone(), on_device)
        elif on_device:
            self._require_one_place(name, args, tensors)
        self.calls += on_device
        return self._checked(function(*args, **kwargs), on_device)

    def _attribute(self, getter, tensor):
        name, on_device = getattr(getter.__self__, "__name__", ""), _is_on_device(tensor)
        if on_device and name in ("device", "is_cpu", f"is_{self.device.type}"):
            return self.device if name == "device" else name != "is_cpu"
        return _placed(getter(tensor), on_device)

    def _moved(self, name, args, kwargs):
        tensor, *rest = args
        target = {"cpu": False, "cuda": True}.get(name, _is_on_device(tensor))
        for each in tree_leaves((rest, kwargs)):
            if isinstance(each, Tensor | str | torch.device):
                target = _is_on_device(each) if torch.is_tensor(each) else torch.device(each).type == self.device.type
        if target:
            rest, kwargs = tree_map(lambda one: "cpu" if isinstance(one, str | torch.device) else one, (rest, kwargs))
        moved = tensor if name in ("cpu", "cuda") else getattr(tensor, name)(*rest, **kwargs)
        return self._checked(moved if target == _is_on_device(tensor) else moved.clone(), target)

    def _require_one_place(self, name, args, tensors):
        if name in ("numpy", "__array__"):
            raise TypeError(f"can't convert {self.device} device type tensor to numpy")
        if name in ("__getitem__", "__setitem__"):
            indices = [each for each in tree_leaves(args[1]) if isinstance(each, Tensor) and each.ndim]
            if _is_on_device(args[0]) or not any(map(_is_on_device, indices)):  # the host may index the device
                tensors = [args[0], *filter(torch.is_tensor, args[2:])] if indices else []
        if len({_is_on_device(each) for each in tensors if each.ndim or _is_on_device(each)}) > 1:
            raise RuntimeError(
                f"Expected all tensors of {name} to be on the same device, but found {self.device} and cpu"
            )

    def _checked(self, result, on_device):
        if on_device and self.device.type == "mps" and getattr(result, "dtype", None) is torch.float64:
            raise TypeError("Cannot convert a MPS Tensor to float64 dtype")
        return _placed(result, on_device)


@contextmanager
def pretend_gpu(kind="cuda"):
    """`device=auto` then finds it. Its memory is roomy, and it records no graph."""
    answers = {"init": None, "is_available": True, "device_count": 1, "set_device": None, "current_device": 0}
    answers |= {"is_bf16_supported": True, "get_device_name": "A pretend GPU", "is_current_stream_capturing": False}
    answers |= {"mem_get_info": (2**34, 2**34), "memory_allocated": 0, "memory_reserved": 0}
    answers |= {"max_memory_allocated": 2**20, "reset_peak_memory_stats": None, "get_rng_state": None}
    answers |= {"set_rng_state": None}
    with ExitStack() as patches:
        for name, answer in answers.items() if kind == "cuda" else ():
            patches.enter_context(patch.object(torch.cuda, name, lambda *_, answer=answer, **__: answer))
        patches.enter_context(patch.object(torch.mps, "get_rng_state", lambda: None))
        patches.enter_context(patch.object(torch.backends.mps, "is_available", lambda: kind == "mps"))
        patches.enter_context(patch.object(torch.accelerator, "current_accelerator", lambda **_: None))
        patches.enter_context(patch.object(cuda_graph, "GraphedStep", cuda_graph.StaticStep))
        yield patches.enter_context(PretendGPU(kind))
