"""`method.splits`: a training episode, split into support and queries in several random ways.

Its examples are embedded once, so this costs little. The expected loss stays the same, and its gradient is less noisy.
"""

import torch
from torch import Tensor
from torch.nn import functional as F

from fewshot.data.episode import Episode


def split_anew(episode: Episode, query_labels: Tensor, splits: int) -> tuple[Episode, Tensor]:
    """Each task `splits` times over, with the examples of each class shuffled among that class's places."""
    if splits == 1:
        return episode, query_labels
    examples = torch.cat([episode.support, episode.query], 1)
    labels = torch.cat([episode.support_labels, query_labels], 1).repeat_interleave(splits, 0)
    by_class = labels.argsort(stable=True)
    shuffled = (labels + torch.rand(labels.shape, device=labels.device) / 2).argsort()
    tasks = torch.arange(episode.tasks, device=labels.device).repeat_interleave(splits)
    rows = tasks[:, None] * labels.shape[1] + by_class.scatter(1, by_class, shuffled)
    supports = [episode.support.shape[1]]
    support, query = (F.embedding(own, examples.flatten(0, 1)) for own in rows.tensor_split(supports, 1))
    support_labels, query_labels = labels.tensor_split(supports, 1)
    return Episode(support, support_labels, query, episode.way), query_labels
