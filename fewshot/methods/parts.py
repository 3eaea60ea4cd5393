"""Small layers, and random numbers, that several methods share."""

from collections.abc import Callable
from itertools import pairwise

import torch
from torch import Tensor, nn


def perceptron(*sizes: int, bias: bool = True, activation: Callable[[], nn.Module] = nn.ReLU) -> nn.Sequential:
    layers = [layer for pair in pairwise(sizes) for layer in (nn.Linear(*pair, bias=bias), activation())]
    return nn.Sequential(*layers[:-1])


def gaussian(like: Tensor, *shape: int, is_training: bool, seed: int = 0) -> Tensor:
    """[tasks, *shape]. At test all tasks get the same, so that none depends on those that are solved beside it."""
    if is_training:
        return like.new_empty(len(like), *shape).normal_()
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed)).to(like).expand(len(like), *shape)
