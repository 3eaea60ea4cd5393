from dataclasses import replace

import torch
from torch import Tensor
from torch.nn import functional as F

from fewshot.config.options import Count, Natural, NonNegative, Positive
from fewshot.methods.augmentation.base import Augmenting, joined, partners
from fewshot.methods.base import Backbone, Episode, Setup
from fewshot.methods.frozen.base import base_examples_for
from fewshot.methods.functional import run_with
from fewshot.methods.geometry import class_means, cosines
from fewshot.methods.inner_loop import Parameters, trainable
from fewshot.methods.parts import perceptron

_NOISE_SIZE, _BASE_EXAMPLES = 16, 16
_SHARPNESS = 10.0  # of the softmax over related classes, and of the discriminator's
_SINGULAR_VALUES, _ITERATIONS = 10, 4


class CovarianceGAN(Augmenting):
    """Covariance-preserving adversarial augmentation (Gao et al. 2018, arXiv 1810.11730).

    A generator translates an example of a related base class, with noise, into one of the new class. Classes are
    related by a softmax over minus the squared distances of their means. A second generator translates back, under the
    weight `cycle`. The discriminator names the class, or says "fake". `covariance` weighs the sum of the 10 largest
    singular values of the difference between the covariances of the generated examples and their originals.

    Departures: the paper trains anew for each set of new classes. Here base classes pose as new in episodes, and a
    class is told to the networks by an example or by its mean, so nothing is trained at test. The noise is one
    Gaussian. Both players take their step at once.
    """

    base_means: Tensor
    base_deviations: Tensor  # [classes, examples, features]

    def __init__(
        self,
        backbone: Backbone,
        setup: Setup,
        *,
        samples: Natural = 20,  # made for each class
        noise: NonNegative = 0.0,  # above 0, a control: this much Gaussian noise in the generator's place
        inverse_penalty: Positive = 1.0,  # C, of the logistic regression
        hidden: Count = 256,
        cycle: NonNegative = 5.0,
        covariance: NonNegative = 5.0,
    ) -> None:
        super().__init__(backbone, setup, samples, noise, inverse_penalty)
        self.cycle = cycle
        self.covariance = covariance
        self.base_examples = min(_BASE_EXAMPLES, base_examples_for(setup))
        self.there, self.back = (perceptron(2 * setup.features + _NOISE_SIZE, hidden, setup.features) for _ in range(2))
        self.discriminator = perceptron(setup.features, hidden, hidden + 1)
        self.register_buffer("base_means", torch.zeros(setup.train_classes, setup.features))
        self.register_buffer("base_deviations", torch.zeros(setup.train_classes, self.base_examples, setup.features))

    def generator_loss(self, episode: Episode, query_labels: Tensor) -> Tensor:
        real, anchors = episode.query, partners(episode, query_labels)
        means = class_means(replace(episode, support=real, support_labels=query_labels))
        own_means = means.take_along_dim(query_labels[..., None], 1)
        related = _relatedness(anchors, own_means).masked_fill(query_labels[..., None] == query_labels[:, None], -1e4)
        sources = _sampled(related, torch.randn_like(related))[..., None]
        deviations, centres = (real - own_means).take_along_dim(sources, 1), own_means.take_along_dim(sources, 1)
        moves = self.there(joined(deviations, anchors, self.gaussian(real, _NOISE_SIZE)))
        cycle = F.mse_loss(self.back(joined(moves, centres, self.gaussian(real, _NOISE_SIZE))), deviations)

        fixed = {name: value.detach() for name, value in trainable(self.discriminator).items()}
        fake = torch.full_like(query_labels, episode.way)
        judging = self._verdict({}, real, query_labels, episode) + self._verdict(
            {}, (anchors + moves).detach(), fake, episode
        )
        fooling = self._verdict(fixed, anchors + moves, query_labels, episode)
        members = (query_labels[:, None] == torch.arange(episode.way, device=real.device)[:, None]).to(real.dtype)
        apart = covariance_gap(moves, deviations, members).mean() / real.shape[-1]
        return judging + fooling + self.cycle * cycle + self.covariance * apart

    def study_base_classes(self, features: Tensor, labels: Tensor) -> None:
        for label, own in enumerate(features.split(labels.bincount().tolist())):
            self.base_means[label] = own.mean(0)
            self.base_deviations[label] = (own - own.mean(0))[torch.arange(self.base_examples) % len(own)]

    def made(self, episode: Episode, each: int) -> Tensor:
        support = episode.support
        related = _relatedness(support, self.base_means)[:, :, None]
        classes = _sampled(related, self.gaussian(support, each, len(self.base_means), seed=1))
        deviations = self.base_deviations[classes, torch.arange(each, device=classes.device) % self.base_examples]
        return support[:, :, None] + self.there(
            joined(deviations, support[:, :, None], self.gaussian(support, each, _NOISE_SIZE))
        )

    def _verdict(self, weights: Parameters, features: Tensor, answers: Tensor, episode: Episode) -> Tensor:
        """The discriminator's loss, where `way` stands for "fake"."""
        judged, classes = (run_with(self.discriminator, weights, each) for each in (features, class_means(episode)))
        logits = torch.cat([_SHARPNESS * cosines(judged[..., 1:], classes[..., 1:]), _SHARPNESS * judged[..., :1]], -1)
        return F.cross_entropy(logits.flatten(0, 1), answers.flatten())


def covariance_gap(made: Tensor, originals: Tensor, members: Tensor, iterations: int = _ITERATIONS) -> Tensor:
    """[tasks, way], for `members` as [tasks, way, examples]. Orthogonal iteration finds the singular vectors."""
    shares = (members / members.sum(-1, keepdim=True).clamp_min(1))[..., None]

    def covariance_times(vectors: Tensor, examples: Tensor) -> Tensor:
        projected = examples[:, None] @ vectors
        return examples[:, None].mT @ (shares * (projected - (shares * projected).sum(2, keepdim=True)))

    def difference_times(vectors: Tensor) -> Tensor:
        return covariance_times(vectors, made) - covariance_times(vectors, originals)

    vectors = made.new_empty(*members.shape[:2], made.shape[-1], min(_SINGULAR_VALUES, made.shape[-1])).normal_()
    with torch.no_grad():
        for _ in range(iterations):
            vectors = torch.linalg.qr(difference_times(vectors)).Q
    return (difference_times(vectors).square().sum(-2) + 1e-12).sqrt().sum(-1)


def _relatedness(features: Tensor, means: Tensor) -> Tensor:
    return 2 * _SHARPNESS * cosines(features, means)  # minus the squared distance at unit length, up to a constant


def _sampled(logits: Tensor, noise: Tensor) -> Tensor:
    """From their softmax, given Gaussian numbers (Gumbel's trick)."""
    return (logits - (-torch.special.log_ndtr(noise)).log()).argmax(-1)
