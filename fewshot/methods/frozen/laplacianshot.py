from dataclasses import replace

import torch
from torch import Tensor

from fewshot.config.options import Count, Natural, NonNegative
from fewshot.methods.base import Backbone, Episode, Setup, Traits
from fewshot.methods.frozen.base import Centred
from fewshot.methods.geometry import among_present, class_means, cosines, squared_distances

_SHARPNESS = 10  # of the weights in a rectified mean


class LaplacianShot(Centred):
    """LaplacianShot (Ziko, Dolz, Granger and Ben Ayed 2020, arXiv 2006.15486).

    On SimpleShot's features, a holds each query's squared distances to the class means, [queries, way], and W links
    it to its nearest other queries, [queries, queries]. From Y = softmax(-a), repeat Y = softmax(-a + weight * W Y):
    a query leans towards the classes of its neighbours.

    `rectify` first shifts the queries' mean onto that of the support set. Each class mean then becomes a weighted
    mean of all examples that are nearest to it, queries included (Liu et al. 2020, arXiv 1911.10713). Veilleux et al.
    2021 leave that out.

    Departure: the number of iterations is fixed, where the authors' code stops early once nothing changes.
    """

    traits = Traits(test_options=("weight", "neighbours", "iterations", "rectify"))

    def __init__(
        self,
        backbone: Backbone,
        setup: Setup,
        *,
        weight: NonNegative = 0.7,  # of the neighbours
        neighbours: Count = 2,
        iterations: Natural = 20,
        rectify: bool = True,  # shift the queries, and correct the class means by them
    ) -> None:
        super().__init__(backbone, setup)
        self.weight, self.neighbours, self.iterations = weight, neighbours, iterations
        self.rectify, self.transductive = rectify, rectify or (weight > 0 and iterations > 0)

    def classify(self, episode: Episode) -> Tensor:
        episode = episode.embedded(self.centred)
        if self.rectify:
            shift = episode.support.mean(1, keepdim=True) - episode.query.mean(1, keepdim=True)
            episode = replace(episode, query=episode.query + shift)
        means = _rectified_means(episode) if self.rectify else class_means(episode)
        logits = own = among_present(-squared_distances(episode.query, means), episode)
        distances = squared_distances(episode.query, episode.query)
        distances.diagonal(dim1=1, dim2=2).fill_(torch.inf)
        nearest = distances.topk(min(self.neighbours, distances.shape[1] - 1), largest=False).indices
        links = torch.zeros_like(distances).scatter(2, nearest, 1.0)
        for _ in range(self.iterations):
            logits = own + self.weight * links @ logits.softmax(-1)
        return logits


def _rectified_means(episode: Episode) -> Tensor:
    """A class that no example is nearest to keeps its own mean."""
    examples, means = torch.cat([episode.support, episode.query], 1), class_means(episode)
    likeness = among_present(_SHARPNESS * cosines(examples, means), episode)
    is_nearest = torch.zeros_like(likeness).scatter(2, likeness.argmax(-1, keepdim=True), 1.0)
    counts = is_nearest.sum(1)[..., None]
    return ((is_nearest * likeness.softmax(-1)).mT @ examples / counts.clamp_min(1)).where(counts > 0, means)
