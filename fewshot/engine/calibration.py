"""How far a method's probabilities can be believed."""

import torch
from torch import Tensor

from fewshot.backbones.precision import widened

_BINS = 15
_UNIT = 2**24  # sums of whole numbers are the same in any order, and so on any number of ranks
_MOST_LOSS = 100.0  # of one query, so that a class that was ruled out leaves the mean finite


def calibration_sums(logits: Tensor, labels: Tensor) -> Tensor:
    """Of [..., way] logits. For each bin of confidence: its queries, their loss, and their overconfidence."""
    log_p = widened(logits.flatten(0, -2)).log_softmax(-1).nan_to_num(-_MOST_LOSS)
    confidences, labels = log_p.amax(-1).exp(), labels.flatten()
    losses = -log_p.gather(1, labels[:, None])[:, 0].clamp_min(-_MOST_LOSS)
    excess = confidences - (log_p.argmax(-1) == labels).int()
    terms = (_UNIT * torch.stack([torch.ones_like(losses), losses, excess], dim=1)).round().long()
    bins = (confidences * _BINS).long().clamp_max(_BINS - 1)
    return terms.new_zeros(_BINS, 3).index_add_(0, bins, terms)


def no_sums(device: torch.device) -> Tensor:
    return torch.zeros(_BINS, 3, dtype=torch.int64, device=device)


def nll_and_ece(sums: Tensor) -> dict[str, float]:
    """The mean negative log-likelihood, and the expected calibration error (Guo et al. 2017, arXiv 1706.04599)."""
    queries, loss, error = sums.abs().sum(0).tolist()
    return {"nll": round(loss / queries, 4), "ece": round(error / queries, 4)}
