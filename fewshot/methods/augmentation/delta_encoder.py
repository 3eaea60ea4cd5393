from functools import partial

import torch
from torch import Tensor, nn

from fewshot.config.options import Count, Natural, NonNegative, Positive
from fewshot.methods.augmentation.base import Augmenting, joined, partners
from fewshot.methods.base import Backbone, Episode, Setup, Traits
from fewshot.methods.parts import perceptron

_KEPT_DELTAS, _BASE_EXAMPLES = 256, 8


class DeltaEncoder(Augmenting):
    """The delta-encoder (Schwartz et al. 2018, arXiv 1806.04734).

    An encoder turns two features x and y of one class into `size` numbers, and a decoder must rebuild x from those and
    y. With e its absolute errors, the loss is the sum of e * e^2 / |e|^2. At test, the codes of pairs from the base
    classes are decoded with a support example as y.

    Departures: the encoder reads x - y, and the decoder's output is added to y. What is made from one example is moved
    so that its mean is that example, as the decoder pulls towards the base classes. All examples get the same few
    codes. Nothing is chosen by query accuracy, as it is in the authors' code.
    """

    traits = Traits(base_examples=_BASE_EXAMPLES)
    deltas: Tensor

    def __init__(
        self,
        backbone: Backbone,
        setup: Setup,
        *,
        samples: Natural = 20,  # made for each class
        noise: NonNegative = 0.0,  # above 0, a control: this much Gaussian noise in the generator's place
        inverse_penalty: Positive = 1.0,  # C, of the logistic regression
        hidden: Count = 512,
        size: Count = 16,  # of a difference's code
    ) -> None:
        super().__init__(backbone, setup, samples, noise, inverse_penalty)
        self.encoder = perceptron(setup.features, hidden, size, activation=partial(nn.LeakyReLU, 0.2))
        self.decoder = perceptron(size + setup.features, hidden, setup.features, activation=partial(nn.LeakyReLU, 0.2))
        self.register_buffer("deltas", torch.zeros(_KEPT_DELTAS, size))

    def generator_loss(self, episode: Episode, query_labels: Tensor) -> Tensor:
        anchors = partners(episode, query_labels)
        errors = (self._decoded(self.encoder(episode.query - anchors), anchors) - episode.query).abs()
        return (errors.pow(3).sum(-1) / errors.square().sum(-1).clamp_min(1e-12)).mean()

    def study_base_classes(self, features: Tensor, labels: Tensor) -> None:
        if len(firsts := (labels[:-1] == labels[1:]).nonzero()[:, 0]):
            firsts = firsts[torch.randint(len(firsts), [_KEPT_DELTAS], generator=torch.Generator().manual_seed(0))]
            self.deltas.copy_(self.encoder(features[firsts] - features[firsts + 1]))

    def made(self, episode: Episode, each: int) -> Tensor:
        places = torch.arange(each, device=self.deltas.device) % _KEPT_DELTAS
        anchors = episode.support[:, :, None]
        made = self._decoded(self.deltas[places], anchors)
        return made - made.mean(2, keepdim=True) + anchors

    def _decoded(self, deltas: Tensor, anchors: Tensor) -> Tensor:
        return anchors + self.decoder(joined(deltas, anchors))
