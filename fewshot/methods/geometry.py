"""Arithmetic on features that several methods share."""

import torch
from torch import Tensor
from torch.nn import functional as F

from fewshot.data.episode import Episode
from fewshot.tasks import CLASSIFICATION


def class_means(episode: Episode) -> Tensor:
    """[tasks, way, features]. That of a class without examples is zero; see `among_present`."""
    membership = episode.membership().to(episode.support.dtype).mT
    return membership @ episode.support / membership.sum(-1, keepdim=True).clamp_min(1)


def among_present(logits: Tensor, episode: Episode) -> Tensor:
    """[tasks, queries, way], where a class without a support example gets no probability."""
    return logits.where(episode.membership().any(1, keepdim=True), _never(logits))


balancing_weights, weighted_cross_entropy = CLASSIFICATION.weights, CLASSIFICATION.loss


def squared_distances(left: Tensor, right: Tensor) -> Tensor:
    """[..., n, features] and [..., m, features] -> [..., n, m], as one matrix product."""
    return left.square().sum(-1)[..., None] - 2 * left @ right.mT + right.square().sum(-1)[..., None, :]


def cosines(left: Tensor, right: Tensor) -> Tensor:
    """[..., n, features] and [..., m, features] -> [..., n, m]"""
    return F.normalize(left, dim=-1) @ F.normalize(right, dim=-1).mT


def signed_power(features: Tensor, power: float) -> Tensor:
    """Tukey's transform, which makes skewed features more nearly Gaussian."""
    return features.sign() * features.abs() ** power


def best_of_each_class(scores: Tensor, episode: Episode) -> Tensor:
    """Scores against support examples, [tasks, queries, supports] -> [tasks, queries, way]."""
    labels = episode.support_labels[:, None].expand_as(scores)
    return scores.new_full((*scores.shape[:2], episode.way), _never(scores)).scatter_reduce(2, labels, scores, "amax")


def mean_entropy(logits: Tensor) -> Tensor:
    """Of the predictions in [examples, way]."""
    log_p = logits.log_softmax(-1)
    return -(log_p.exp() * log_p).sum(-1).mean()


def same_class(episode: Episode, query_labels: Tensor) -> Tensor:
    """[tasks, queries, supports]: true where the two share a class."""
    return query_labels[..., None] == episode.support_labels[:, None]


def _never(logits: Tensor) -> float:
    """Finite, or a product with its probability of 0 would be NaN."""
    return torch.finfo(logits.dtype).min / 2
