"""Makes one step out of the ranks' parts of it.

Not `DistributedDataParallel`, whose hooks expect one backward pass through the module's own parameters. An inner loop
breaks that, and the outer gradient is a plain sum over tasks anyway.
"""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from fewshot import ranks


def over_ranks(method: nn.Module, own_part: Callable[[], tuple[Tensor, float]]) -> Tensor:
    """`own_part` leaves its gradients in the parameters, and returns its part of the loss and its share of the step.

    Afterwards all ranks hold the same gradients and buffers, such as batch norm's running statistics.
    """
    if ranks.count() == 1:
        return own_part()[0]
    parameters = [parameter for parameter in method.parameters() if parameter.requires_grad]
    buffers = [buffer for buffer in method.buffers() if buffer.is_floating_point()]
    before = [buffer.clone() for buffer in buffers]
    loss, share = own_part()

    # A parameter that no rank used keeps no gradient, so weight decay passes it over as it does on one rank.
    users = ranks.summed(torch.tensor([int(parameter.grad is not None) for parameter in parameters]))
    used = [parameter for parameter, count in zip(parameters, users.tolist(), strict=True) if count]
    gradients = [torch.zeros_like(parameter) if parameter.grad is None else parameter.grad for parameter in used]
    changes = [share * (buffer - old) for buffer, old in zip(buffers, before, strict=True)]

    parts = [loss, *gradients, *changes]
    totals = ranks.summed(torch.cat([part.flatten() for part in parts])).split([part.numel() for part in parts])
    for part, total in zip(parts, totals, strict=True):
        part.copy_(total.view(part.shape))
    for parameter, gradient in zip(used, gradients, strict=True):
        parameter.grad = gradient
    for buffer, old, change in zip(buffers, before, changes, strict=True):
        buffer.copy_(old + change)
    return loss
