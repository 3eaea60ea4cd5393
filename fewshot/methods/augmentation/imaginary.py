import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fewshot.config.options import Count, Natural, NonNegative
from fewshot.methods.augmentation.base import Augmenting, joined
from fewshot.methods.base import Backbone, Episode, Setup, Traits
from fewshot.methods.geometry import among_present, class_means, cosines
from fewshot.methods.parts import perceptron


class Imaginary(Augmenting):
    """Learning from imaginary data (Wang, Girshick, Hebert and Hariharan 2018, arXiv 1801.05401).

    A network of three layers turns a support feature and `noise_size` Gaussian numbers into another feature of its
    class. Nothing asks for realism: the query loss of a nearest class mean on the enlarged set alone trains it.

    Departures: the network's output is added to its input. The learner is ProtoNet with a cosine, where the paper's
    best is its prototype matching network.
    """

    traits = Traits(test_options=("samples", "noise"))

    def __init__(
        self,
        backbone: Backbone,
        setup: Setup,
        *,
        samples: Natural = 7,  # made for each class
        noise: NonNegative = 0.0,  # above 0, a control: this much Gaussian noise in the generator's place
        hidden: Count = 256,
        noise_size: Natural = 64,
    ) -> None:
        super().__init__(backbone, setup, samples, noise, inverse_penalty=1.0)
        self.noise_size = noise_size
        self.generator = perceptron(setup.features + noise_size, hidden, hidden, setup.features)
        self.log_scale = nn.Parameter(torch.tensor(math.log(10)))

    def made(self, episode: Episode, each: int) -> Tensor:
        seeds = episode.support[:, :, None]
        return seeds + self.generator(joined(seeds, self.gaussian(episode.support, each, self.noise_size)))

    def classify(self, episode: Episode) -> Tensor:
        return among_present(
            self.log_scale.exp() * cosines(episode.query, class_means(self.enlarged(episode))), episode
        )

    def loss(self, episode: Episode, query_labels: Tensor) -> Tensor:
        return F.cross_entropy(self(episode).flatten(0, 1), query_labels.flatten())
