"""The outer optimiser, and its learning rate as a function of the step."""

import math
from collections import defaultdict
from collections.abc import Mapping
from itertools import accumulate
from typing import Any

import torch
from torch import Tensor, nn

from fewshot.config.schema import OptimizerSettings, ScheduleSettings
from fewshot.engine.muon import Muon
from fewshot.errors import UsageError


def build_optimizer(
    parameters: Mapping[str, nn.Parameter], settings: OptimizerSettings, tensor_rate: bool = False
) -> torch.optim.Optimizer:
    """With `tensor_rate`, its learning rate may be set to a tensor on the device, which the host never reads."""
    groups, lr, momentum = _groups(parameters, settings), settings.lr, settings.momentum
    if settings.name == "sgd":
        return torch.optim.SGD(
            groups, lr, momentum, nesterov=settings.nesterov and momentum > 0, fused=tensor_rate or None
        )
    if settings.name == "muon":
        return Muon(groups, lr, (momentum, settings.beta2), settings.weight_decay)
    adam = torch.optim.AdamW if settings.name == "adamw" else torch.optim.Adam
    return adam(groups, lr, (momentum, settings.beta2), fused=True)


def set_rate(optimizer: torch.optim.Optimizer, rate: float | Tensor) -> None:
    for group in optimizer.param_groups:
        group["lr"] = rate * group["multiple"]


def _groups(parameters: Mapping[str, nn.Parameter], settings: OptimizerSettings) -> list[dict[str, Any]]:
    rates, groups = settings.rates or {}, defaultdict(list)
    parts_of = {name: list(accumulate(name.split("."), "{}.{}".format)) for name in parameters}
    known = sorted({part for parts in parts_of.values() for part in parts})
    if unknown := [part for part in rates if part not in known]:
        outermost = ", ".join(part for part in known if "." not in part)
        raise UsageError(f"optimizer.rates names '{unknown[0]}', which is no trained part. The method has {outermost}.")
    for name, parameter in parameters.items():
        multiple = next((rates[part] for part in reversed(parts_of[name]) if part in rates), 1)
        groups[multiple, settings.weight_decay * (settings.decay_vectors or parameter.ndim > 1)].append(parameter)
    return [{"params": own, "multiple": multiple, "weight_decay": decay} for (multiple, decay), own in groups.items()]


def clip_gradients(parameters: Mapping[str, nn.Parameter], settings: OptimizerSettings) -> None:
    if settings.clip_value:
        nn.utils.clip_grad_value_(list(parameters.values()), settings.clip_value)
    if settings.clip_norm:
        parts = defaultdict(list)
        for name, parameter in parameters.items():
            parts[settings.clip_each_part and name.startswith("backbone.")].append(parameter)
        for part in parts.values():
            nn.utils.clip_grad_norm_(part, settings.clip_norm)


def rate_factor(schedule: ScheduleSettings, step: int, steps: int, epochs: int | None = None) -> float:
    """What the learning rate is multiplied by at `step`, counted from 0."""
    warmup = int(schedule.warmup * steps)
    if step < warmup:
        return (step + 1) / warmup
    place = step * (schedule.length or epochs or steps) // steps
    return max(_decay(schedule, place, (step - warmup) / (steps - warmup)), schedule.floor)


def _decay(schedule: ScheduleSettings, place: int, progress: float) -> float:
    """`place` is in the unit of the milestones."""
    milestones = schedule.milestones or ()
    factors = schedule.factor if isinstance(schedule.factor, list) else [schedule.factor] * max(len(milestones), 1)
    match schedule.name:
        case "constant":
            return 1.0
        case "step":
            return factors[0] ** (place // schedule.every)
        case "milestones":
            return math.prod(factor for at, factor in zip(milestones, factors, strict=False) if place >= at)
        case "linear":
            return 1 - progress
        case "inverse":  # Ganin et al. 2016
            return (1 + 10 * progress) ** -0.75
        case "cosine":
            return (1 + math.cos(math.pi * progress)) / 2
