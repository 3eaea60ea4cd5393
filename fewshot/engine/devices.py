"""Where a method runs, and in which precision."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn

from fewshot.backbones.task_norm import BatchNorm
from fewshot.errors import UsageError
from fewshot.methods.base import Method
from fewshot.placement import placement


def pick_device(name: str, precision: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    kind, _, number = name.partition(":")
    if kind not in ("cpu", "cuda") or (":" in name and not number.isdecimal()):
        raise UsageError(f"'device' must be auto, cpu, cuda or cuda:N, not '{name}'.")
    if kind == "cpu":
        return torch.device("cpu")
    # Slurm may show each rank all GPUs of the node, or only its own.
    device = torch.device("cuda", int(number or placement().local_rank % max(1, torch.cuda.device_count())))
    if device.index >= torch.cuda.device_count():
        raise UsageError(f"device={name}, but torch sees {torch.cuda.device_count()} GPUs. Use device=cpu or auto.")
    torch.cuda.set_device(device)
    if precision == "bf16" and not torch.cuda.is_bf16_supported():
        raise UsageError(f"{torch.cuda.get_device_name(device)} cannot do precision=bf16. Use precision=fp32.")
    return device


def place(method: Method, device: torch.device, precision: str) -> None:
    """Move the method to the device. bf16 covers the backbone alone: distances and losses need more digits."""
    method.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    if precision == "bf16":
        for entry in ("forward", "feature_map"):
            setattr(method.backbone, entry, _in_bf16(getattr(method.backbone, entry), device))
        for layer in () if method.embeds_once else method.backbone.modules():
            # Batched over tasks, batch norm cannot mix bf16 inputs with fp32 statistics.
            if isinstance(layer, BatchNorm):
                layer.register_forward_pre_hook(lambda _, inputs: inputs[0].float())
            # Nor does autocast reach a convolution there.
            if isinstance(layer, nn.Conv2d):
                layer.forward = partial(_convolve_in_bf16, layer)  # type: ignore[method-assign]


def _convolve_in_bf16(layer: nn.Conv2d, inputs: Tensor) -> Tensor:
    bias = None if layer.bias is None else layer.bias.bfloat16()
    return layer._conv_forward(inputs.bfloat16(), layer.weight.bfloat16(), bias)


def _in_bf16(compute: Callable[[Tensor], Tensor], device: torch.device) -> Callable[[Tensor], Tensor]:
    def mixed(inputs: Tensor) -> Tensor:
        with torch.autocast(device.type, torch.bfloat16, cache_enabled=False):
            return compute(inputs).float()

    return mixed
