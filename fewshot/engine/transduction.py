"""Finds out whether a method's answer to a query depends on the other queries, whatever it says of itself."""

import math
from dataclasses import replace

import torch
from torch import Tensor

from fewshot.data.episode import Episode
from fewshot.engine.probing import briefly_in_fp32
from fewshot.methods.base import Method

_MOST_STEPS = 3  # of an inner loop that moves the backbone
QUERIES_TO_PROBE, _KEPT = 8, 3
_ROUNDING = 1e-3  # as a share of the logits' spread


@torch.no_grad()
def sees_other_queries(method: Method, episode: Episode) -> bool:
    """The first task is solved twice, with other queries beside the same few."""
    query = episode.query[:1, :QUERIES_TO_PROBE]
    if (kept := min(_KEPT, query.shape[1] - 1)) < 1:
        return False
    # Both have the same shape, and so the same rounding.
    changed = torch.cat([query[:, :kept], query[:, :1].expand_as(query[:, kept:])], dim=1)
    are_logits = method.task.targets == "classes"
    over = -1 if are_logits else 1

    def logits_among(queries: Tensor) -> Tensor:
        with torch.random.fork_rng([query.device] if query.is_cuda else []):
            torch.manual_seed(0)
            logits = method(replace(episode.of_tasks(slice(1)), query=queries))[:, :kept].cpu().double()
        return logits.log_softmax(-1).clamp_min(-1e6) if are_logits else logits

    with briefly_in_fp32(method.eval(), math.inf if method.traits.embeds_once else _MOST_STEPS):
        logits = logits_among(query)
        moved = (logits_among(changed) - logits).abs().max()
        if not moved > _ROUNDING * (logits.amax(over) - logits.amin(over)).mean() + 1e-6:
            return False
        return bool(moved > 10 * (logits_among(query) - logits).abs().max())  # a GPU does not repeat itself exactly
