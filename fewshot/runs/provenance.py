"""The software and hardware behind a figure."""

import platform
from importlib.metadata import version
from pathlib import Path

import torch

from fewshot import __version__


def versions() -> dict[str, str]:
    libraries = {name: version(name) for name in ("torch", "torchvision", "numpy", "pillow", "hydra-core")}
    return {"fewshot": __version__, "python": platform.python_version(), **libraries}


def hardware(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    description = Path("/proc/cpuinfo")
    lines = description.read_text().splitlines() if description.exists() else []
    models = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    threads = torch.get_num_threads()
    return f"{next(models, platform.machine())}, {threads} thread{'s' * (threads > 1)}"
