"""How torch computes within a job, whatever the calling program has set for itself."""

import math
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

import torch

from fewshot.config.schema import Settings
from fewshot.errors import RunError
from fewshot.runs.provenance import hardware

_DENORMAL = math.ulp(0)
_BACKENDS: Any = torch.backends
_ON_A_CPU = (_BACKENDS.mkldnn.matmul, _BACKENDS.mkldnn.conv, _BACKENDS.mkldnn.rnn)
_ON_A_GPU = (_BACKENDS.cuda.matmul, _BACKENDS.cudnn.conv, _BACKENDS.cudnn.rnn)


@contextmanager
def arithmetic(settings: Settings | None = None) -> Iterator[None]:
    """True float32, unless the settings ask for TF32. Afterwards, all is as the caller had it."""
    with ExitStack() as restored:
        for kind in ("cpu", "cuda", "mps"):
            restored.callback(torch.set_autocast_enabled, kind, torch.is_autocast_enabled(kind))
            torch.set_autocast_enabled(kind, False)
        restored.callback(torch.set_default_dtype, torch.get_default_dtype())
        torch.set_default_dtype(torch.float32)
        # Weights that decay leave such numbers, on which a CPU is several times slower. New threads inherit this.
        restored.callback(torch.set_flush_denormal, _DENORMAL * 2 == 0)
        torch.set_flush_denormal(True)
        if torch.get_default_device().type != "cpu":
            restored.enter_context(torch.device("cpu"))
        on_a_gpu = "tf32" if settings and settings.precision == "tf32" else "ieee"
        restored.enter_context(_float32(on_a_gpu, "bf16" if _onednn_is_faster_and_exact() else "ieee"))
        if settings and settings.deterministic:
            restored.enter_context(_deterministic())
        yield


@contextmanager
def _float32(on_a_gpu: str, products_on_a_cpu: str) -> Iterator[None]:
    """torch has two sets of switches for this, and raises if they are at odds. Only the newer can always be read."""
    before = {each: each.fp32_precision for each in (*_ON_A_CPU, *_ON_A_GPU)}

    def set_to(precisions: dict[Any, str]) -> None:
        rounded = "medium" if precisions[_BACKENDS.mkldnn.matmul] == "bf16" else "high"
        torch.set_float32_matmul_precision(rounded if precisions[_BACKENDS.cuda.matmul] == "tf32" else "highest")
        _BACKENDS.cudnn.allow_tf32 = precisions[_BACKENDS.cudnn.conv] == "tf32"
        for each, precision in precisions.items():
            each.fp32_precision = precision

    set_to(dict.fromkeys(_ON_A_CPU, "ieee") | dict.fromkeys(_ON_A_GPU, on_a_gpu))
    _BACKENDS.mkldnn.matmul.fp32_precision = products_on_a_cpu
    try:
        yield
    finally:
        set_to(before)


@cache
def _onednn_is_faster_and_exact() -> bool:
    """On AMD processors torch's usual library for matrix products, MKL, has as little as a quarter of oneDNN's rate.

    torch hands a float32 product to oneDNN only if it may round it to bfloat16. oneDNN makes use of that only with
    instructions that these processors lack, so here the permission changes the library and not the precision.
    """
    if torch.cuda.is_available() or "AMD" not in hardware(torch.device("cpu")):
        return False
    too_fine_for_bfloat16 = torch.full((256, 256), 1 + 2**-12)
    with _float32("ieee", "bf16"):
        return torch.equal(too_fine_for_bfloat16 @ torch.eye(256), too_fine_for_bfloat16)


@contextmanager
def _deterministic() -> Iterator[None]:
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")  # cuBLAS asks for it
    mode, benchmark = torch.get_deterministic_debug_mode(), _BACKENDS.cudnn.benchmark
    torch.set_deterministic_debug_mode("error")
    _BACKENDS.cudnn.benchmark = False
    try:
        yield
    except RuntimeError as error:
        operation, found, _ = str(error).partition(" does not have a deterministic implementation")
        if not found:
            raise
        raise RunError(f"torch cannot repeat {operation} exactly on this device. Leave deterministic out.") from error
    finally:
        torch.set_deterministic_debug_mode(mode)
        _BACKENDS.cudnn.benchmark = benchmark
