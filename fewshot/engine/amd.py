"""Matrix products on AMD processors, where torch's usual library, MKL, runs at less than half of oneDNN's rate.

torch hands a float32 product to oneDNN only if it may round it to bfloat16. oneDNN makes use of that only with matrix
instructions that these processors lack, so here the permission changes the library and not the precision.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import torch

from fewshot.runs.provenance import hardware


@contextmanager
def fastest_exact_products() -> Iterator[None]:
    if _onednn_is_faster_and_exact():
        with _rounding_allowed():
            yield
    else:
        yield


@cache
def _onednn_is_faster_and_exact() -> bool:
    if "AMD" not in hardware(torch.device("cpu")) or not hasattr(torch.backends.mkldnn, "matmul"):  # torch 2.9 on
        return False
    too_fine_for_bfloat16 = torch.full((256, 256), 1 + 2**-12)
    with _rounding_allowed():
        return torch.equal(too_fine_for_bfloat16 @ torch.eye(256), too_fine_for_bfloat16)


@contextmanager
def _rounding_allowed() -> Iterator[None]:
    products = torch.backends.mkldnn.matmul  # type: ignore[attr-defined]
    before, products.fp32_precision = products.fp32_precision, "bf16"
    try:
        yield
    finally:
        products.fp32_precision = before
