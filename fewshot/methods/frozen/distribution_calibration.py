from dataclasses import replace

import torch
from torch import Tensor

from fewshot.config.options import Count, Natural, NonNegative, Positive
from fewshot.errors import UsageError
from fewshot.methods.base import Backbone, Episode, Setup, Traits
from fewshot.methods.finetune.heads import Head
from fewshot.methods.finetune.pretrained import Pretrained
from fewshot.methods.frozen.base import base_examples_for
from fewshot.methods.geometry import signed_power, squared_distances
from fewshot.methods.logistic import logistic_regression


class DistributionCalibration(Pretrained):
    """Distribution Calibration (Yang, Liu and Xu 2021, arXiv 2101.06395).

    Features are raised to `power`. A support example then stands for a Gaussian, whose mean is that of itself and of
    its nearest base class means. Its covariance is the mean of those classes', with `spread` added to every entry.
    A logistic regression is fitted to the support set and to about `samples` draws for each class.

    The authors' code leaves the base features as they are, and so on another scale: `power_of_base=false`. Where
    features are large, the base means then drown the example, and the method answers by chance.

    Departures: a covariance is that of a sample of its class, and is kept as that sample. Every task takes the same
    random numbers. A negative feature keeps its sign.
    """

    traits = Traits(test_options=("neighbours", "spread", "samples", "inverse_penalty", "iterations"))
    base_means: Tensor  # [classes, features]
    base_roots: Tensor  # [classes, examples, features]: a class's covariance is R^T R

    def __init__(
        self,
        backbone: Backbone,
        setup: Setup,
        *,
        power: Positive = 0.5,
        power_of_base: bool = True,  # false, as in the authors' code: the base classes' features are not raised to it
        neighbours: Count = 2,  # base classes for each support example
        spread: NonNegative = 0.21,  # added to every entry of a covariance
        samples: Natural = 750,  # for each class
        inverse_penalty: Positive = 1.0,  # C of the logistic regression
        iterations: Count = 30,
    ) -> None:
        super().__init__(backbone, setup, Head("linear"))
        if not setup.train_classes:
            raise UsageError("Distribution Calibration needs base classes. Train it on a data set, then pass run=RUN.")
        self.power, self.power_of_base, self.spread = power, power_of_base, spread
        self.neighbours, self.samples = min(neighbours, setup.train_classes), samples
        self.inverse_penalty, self.iterations = inverse_penalty, iterations
        self.base_examples = base_examples_for(setup)
        self.values_per_example = samples * setup.features // 8
        self.register_buffer("base_means", torch.zeros(setup.train_classes, setup.features))
        self.register_buffer("base_roots", torch.zeros(setup.train_classes, self.base_examples, setup.features))

    def study_base_classes(self, features: Tensor, labels: Tensor) -> None:
        features = signed_power(features, self.power) if self.power_of_base else features
        for label, own in enumerate(features.split(labels.bincount().tolist())):
            self.base_means[label] = own.mean(0)
            self.base_roots[label, : len(own)] = (own - own.mean(0)) / max(1, len(own) - 1) ** 0.5

    def classify(self, episode: Episode) -> Tensor:
        episode = episode.embedded(lambda features: signed_power(features, self.power))
        support, labels = episode.support, episode.support_labels
        if each := -(-self.samples * episode.way // support.shape[1]):
            support = torch.cat([support, self.drawn_around(support, each).flatten(1, 2)], 1)
            labels = torch.cat([labels, labels.repeat_interleave(each, dim=1)], 1)
        enlarged = replace(episode, support=support, support_labels=labels)
        return logistic_regression(enlarged, self.inverse_penalty, self.iterations)

    def drawn_around(self, support: Tensor, count: int) -> Tensor:
        """[tasks, supports, count, features]"""
        nearest = squared_distances(support, self.base_means).topk(self.neighbours, largest=False).indices
        means = (support + self.base_means[nearest].sum(2)) / (self.neighbours + 1)
        roots = self.base_roots[nearest].flatten(2, 3) / self.neighbours**0.5
        noise = torch.randn(support.shape[1], count, roots.shape[2] + 1, generator=torch.Generator().manual_seed(0))
        noise = noise.to(support)
        return means[:, :, None] + noise[..., 1:] @ roots + self.spread**0.5 * noise[..., :1]
