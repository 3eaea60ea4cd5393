"""Where a method runs."""

import os
import socket
from collections import Counter
from pathlib import Path

import torch

from fewshot import ranks
from fewshot.backbones.fusion import fuse
from fewshot.errors import UsageError
from fewshot.methods.base import Method
from fewshot.placement import placement


def pick_device(name: str, precision: str) -> torch.device:
    kind, _, number = name.partition(":")
    if name not in ("auto", "cpu", "cuda", "mps") and not (kind == "cuda" and number.isdecimal()):
        raise UsageError(f"'device' must be auto, cpu, cuda, cuda:N or mps, not '{name}'.")
    if kind == "cuda" or (name == "auto" and (torch.cuda.is_available() or _is_given_a_gpu())):
        return _cuda(name, int(number) if number else None, precision)
    if name != "cpu" and torch.backends.mps.is_available():
        return torch.device("mps", 0)
    if name == "mps":
        raise UsageError("device=mps needs a Mac with Apple silicon, and torch finds none. Use device=cpu or auto.")
    return torch.device("cpu")


def require_a_gpu_for_each_rank(device: torch.device) -> None:
    """NCCL cannot join two ranks on one card. A card's number says nothing: Slurm may show each rank only its own."""
    if ranks.count() == 1 or device.type == "cpu":
        return
    card = str(torch.cuda.get_device_properties(device).uuid) if device.type == "cuda" else device.type
    [((node, _), sharing)] = Counter(ranks.gathered((socket.gethostname(), card))).most_common(1)
    if sharing > 1:
        raise UsageError(
            f"{sharing} ranks would share one GPU of {node}. Start no more ranks on a node than it has GPUs, "
            "and name no card in device=."
        )


def place(method: Method, device: torch.device, precision: str) -> None:
    """Move the method to the device. bf16 covers the backbone alone: distances and losses need more digits."""
    method.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    if not method.backbone.channels_last:
        method.backbone.to(memory_format=torch.contiguous_format)
    fuse(method.backbone)
    if precision == "bf16":
        method.backbone.precision = "bf16" if method.traits.embeds_once else "bf16 in each task"


def _is_given_a_gpu() -> bool:
    """By a scheduler, by the user, or by being on a machine of one's own that has a card."""
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return visible.strip() not in ("", "NoDevFiles") and not visible.strip().startswith("-")
    if "SLURM_JOB_ID" in os.environ:
        return bool(os.environ.get("SLURM_JOB_GPUS") or os.environ.get("SLURM_STEP_GPUS"))
    return any(os.access(card, os.R_OK) for card in Path("/dev").glob("nvidia[0-9]*"))


def _cuda(name: str, index: int | None, precision: str) -> torch.device:
    asked = "This job was given a GPU" if name == "auto" else f"device={name} asks for a GPU"
    try:
        torch.cuda.init()
        count = torch.cuda.device_count()
        device = torch.device("cuda", placement().local_rank % count if index is None else index)
        if device.index >= count:
            raise UsageError(f"device={name}, but torch sees {count} GPUs. Use device=cpu or auto.")
        torch.cuda.set_device(device)
        torch.ones(1, device=device).item()  # a build may have no kernels for this card
    except (RuntimeError, AssertionError) as error:
        build = f"is built for CUDA {torch.version.cuda}" if torch.version.cuda else "is built without CUDA"
        raise UsageError(
            f"{asked}, and torch cannot use one: {' '.join(str(error).split())[:400]}\n"
            f"torch {torch.__version__} {build}. docs/clusters.md names its drivers. device=cpu runs without."
        ) from error
    if precision == "bf16" and not torch.cuda.is_bf16_supported(including_emulation=False):
        raise UsageError(f"{torch.cuda.get_device_name(device)} cannot do precision=bf16. Use precision=fp32.")
    return device
