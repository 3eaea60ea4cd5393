"""No labels at all: k-means on an episode's features, scored against the classes that they came from."""

import warnings
from typing import ClassVar

import numpy as np
import scipy
import torch
from torch import Tensor
from torch.nn import functional as F

from fewshot.data.episode import Episode
from fewshot.data.split import Split
from fewshot.metrics import NMI
from fewshot.protocols.on_features import OnFeatures

_RESTARTS = 3


class Clustering(OnFeatures):
    name = "clustering"
    measures: ClassVar = {NMI.name: NMI}

    def measure(self, episode: Episode, labels: Tensor, numbers: range, split: Split) -> Tensor:
        points = F.normalize(torch.cat([episode.support, episode.query], 1).flatten(2), dim=-1).cpu().double().numpy()
        tasks = zip(points, torch.cat([episode.support_labels, labels], 1).cpu().numpy(), numbers, strict=True)
        return torch.tensor(
            [[mutual_information(clusters(own, episode.way, seed), truth)] for own, truth, seed in tasks]
        )


def clusters(points: np.ndarray, count: int, seed: int) -> np.ndarray:
    """The tightest of a few runs from k-means++."""
    from scipy.cluster.vq import kmeans2  # slow to import

    chance = np.random.default_rng(seed)
    with warnings.catch_warnings(action="ignore"):  # of an empty cluster
        runs = [kmeans2(points, count, minit="++", seed=chance) for _ in range(_RESTARTS)]
    return min(runs, key=lambda run: np.square(points - run[0][run[1]]).sum())[1]


def mutual_information(one: np.ndarray, other: np.ndarray) -> float:
    """Over the mean of the two entropies: 1 for the same partition, and about 0 for unrelated ones."""
    joint = np.histogram2d(one, other, (np.arange(one.max() + 2), np.arange(other.max() + 2)))[0] / len(one)
    entropies = scipy.special.entr(joint.sum(0)).sum() + scipy.special.entr(joint.sum(1)).sum()
    return max(0.0, float(2 * (1 - scipy.special.entr(joint).sum() / entropies)))
