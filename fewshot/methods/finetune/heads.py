"""The softmax classifiers that pretraining and fine-tuning put on the features, as plain functions."""

from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor
from torch.nn import functional as F

from fewshot.methods.geometry import cosines
from fewshot.methods.inner_loop import Parameters

HeadKind = Literal["linear", "cosine", "cosine_with_length"]


@dataclass(frozen=True)
class Head:
    """linear: W f + b. cosine: scale * cos(W, f) + b. cosine_with_length: scale * length * cos(W, f)."""

    kind: HeadKind = "linear"
    scale: float = 1.0

    def start(self, weight: Tensor) -> Parameters:
        """The head's parameters, given its [classes, features] weights."""
        if self.kind == "cosine_with_length":
            return {"weight": weight, "length": weight.norm(dim=-1)}
        return {"weight": weight, "bias": torch.zeros_like(weight[:, 0])}

    def __call__(self, parameters: Parameters, features: Tensor) -> Tensor:
        if self.kind == "linear":
            return F.linear(features, parameters["weight"], parameters["bias"])
        logits = self.scale * cosines(features, parameters["weight"])
        return logits + parameters["bias"] if self.kind == "cosine" else logits * parameters["length"]


def random_weight(classes: int, features: int, generator: torch.Generator | None = None) -> Tensor:
    """As `nn.Linear` starts."""
    return (2 * torch.rand(classes, features, generator=generator) - 1) * features**-0.5
