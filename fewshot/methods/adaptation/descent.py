"""The mini-batch training that this family shares. Its parameters belong to one call, and never to the method."""

import math
from collections.abc import Callable, Iterator

import torch
from torch import Tensor
from torch.nn import functional as F

from fewshot.methods.base import Episode
from fewshot.methods.geometry import among_present, balancing_weights

_WARMUP_LR = 1e-5


def support_loss(logits: Tensor, episode: Episode, batch: Tensor | slice = slice(None)) -> Tensor:
    """Summed over the tasks, which so stay apart. A class without examples takes no part."""
    labels, weights = episode.support_labels, balancing_weights(episode.support_labels, episode.way)
    losses = F.cross_entropy(among_present(logits, episode).mT, labels[:, batch], reduction="none")
    return (weights[:, batch] * losses).mean(1).sum()


def epochs_of(episode: Episode, size: int, drop_last: bool = False) -> Iterator[list[Tensor]]:
    """Without end: the support set in batches, in an order that is the same for every task."""
    count, generator = episode.support.shape[1], torch.Generator().manual_seed(0)
    while True:
        batches = torch.randperm(count, generator=generator).to(episode.support.device).split(size)
        yield list(batches[: max(1, count // size) if drop_last else None])


@torch.enable_grad()
def take_step(optimizer: torch.optim.Optimizer, loss: Callable[[], Tensor], lr: float) -> None:
    [group] = optimizer.param_groups
    group["lr"] = lr
    for parameter, gradient in zip(group["params"], torch.autograd.grad(loss(), group["params"]), strict=True):
        parameter.grad = gradient
    optimizer.step()


def cosine(progress: float) -> float:
    return (1 + math.cos(math.pi * progress)) / 2


def train_as_coop(
    parameters: list[Tensor], logits: Callable[[Tensor], Tensor], episode: Episode, epochs: int, size: int, lr: float
) -> None:
    """SGD, with one epoch of warm-up and then a cosine. `logits` is given the numbers of some support examples."""
    optimizer = torch.optim.SGD(parameters, lr, momentum=0.9, weight_decay=5e-4)
    for epoch, batches in zip(range(epochs), epochs_of(episode, size, drop_last=True), strict=False):
        for batch in batches:
            rate = lr * cosine((epoch - 1) / epochs) if epoch else _WARMUP_LR
            take_step(optimizer, lambda: support_loss(logits(batch), episode, batch), rate)  # noqa: B023


def uniform_start(*shape: int, like: Tensor, generator: torch.Generator) -> Tensor:
    """As `nn.Linear` starts, for [..., outputs, inputs]."""
    return ((2 * torch.rand(shape, generator=generator) - 1) * shape[-1] ** -0.5).to(like)
