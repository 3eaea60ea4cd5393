"""Arithmetic on features that several methods share."""

import torch
from torch import Tensor
from torch.nn import functional as F

from fewshot.data.episode import Episode


def class_means(episode: Episode) -> Tensor:
    """[tasks, way, features]"""
    membership = episode.membership().to(episode.support.dtype).mT
    return membership @ episode.support / membership.sum(-1, keepdim=True)


def squared_distances(left: Tensor, right: Tensor) -> Tensor:
    """[..., n, features] and [..., m, features] -> [..., n, m], as one matrix product."""
    return left.square().sum(-1)[..., None] - 2 * left @ right.mT + right.square().sum(-1)[..., None, :]


def cosines(left: Tensor, right: Tensor) -> Tensor:
    """[..., n, features] and [..., m, features] -> [..., n, m]"""
    return F.normalize(left, dim=-1) @ F.normalize(right, dim=-1).mT


def best_of_each_class(scores: Tensor, episode: Episode) -> Tensor:
    """Scores against support examples, [tasks, queries, supports] -> [tasks, queries, way]."""
    labels = episode.support_labels[:, None].expand_as(scores)
    return scores.new_full((*scores.shape[:2], episode.way), -torch.inf).scatter_reduce(2, labels, scores, "amax")


def mean_entropy(logits: Tensor) -> Tensor:
    """Of the predictions in [examples, way]."""
    log_p = logits.log_softmax(-1)
    return -(log_p.exp() * log_p).sum(-1).mean()


def same_class(episode: Episode, query_labels: Tensor) -> Tensor:
    """[tasks, queries, supports]: true where the two share a class."""
    return query_labels[..., None] == episode.support_labels[:, None]
