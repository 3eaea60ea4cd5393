"""Muon (Jordan et al. 2024), scaled to take AdamW's rate and decay (Liu et al. 2025, arXiv 2502.16982).

A weight matrix moves along its momentum with every singular value set to about 1, so the gradient's weak directions
are learned as fast as its strong ones. torch's own takes no convolution, and computes in bf16, which most CPUs lack.
"""

import torch
from torch import Tensor
from torch.optim.optimizer import ParamsT

# Thinner matrices are the first layer and a few-way head. They stay with AdamW, as Muon's authors advise.
_LEAST_SIDE = 32
_ADAM_STEP_SIZE = 0.2  # the root mean square of a typical AdamW step, in units of the rate


class Muon(torch.optim.AdamW):
    def __init__(self, parameters: ParamsT, lr: float, betas: tuple[float, float], weight_decay: float) -> None:
        super().__init__(parameters, lr, betas, weight_decay=weight_decay, fused=True)

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in group["params"]:
                if weight.grad is not None and weight.ndim > 1 and min(weight.flatten(1).shape) >= _LEAST_SIDE:
                    direction = self._direction(weight, weight.grad, group["betas"][0])
                    weight.mul_(1 - group["lr"] * group["weight_decay"]).sub_(group["lr"] * direction)
                    weight.grad = None  # so AdamW passes it over
        super().step()

    def _direction(self, weight: Tensor, gradient: Tensor, momentum: float) -> Tensor:
        if not self.state[weight]:  # AdamW loads no state that lacks a step count
            self.state[weight] = {"step": weight.new_zeros(()), "exp_avg": torch.zeros_like(weight)}
        self.state[weight]["step"] += 1
        ahead = gradient.lerp(self.state[weight]["exp_avg"].lerp_(gradient, 1 - momentum), momentum).flatten(1)
        return orthogonalised(ahead).reshape(weight.shape) * (_ADAM_STEP_SIZE * max(ahead.shape) ** 0.5)


def orthogonalised(matrix: Tensor) -> Tensor:
    """Five Newton-Schulz steps: the singular vectors stay, and all but the least singular values end near 1."""
    if len(matrix) > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    matrix = matrix / matrix.norm().clamp_min(1e-7)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=-4.7750, alpha=2.0315), matrix, beta=3.4445)
    return matrix
