import math
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fewshot.config.options import Count, Fraction, Natural, NonNegative, Positive
from fewshot.methods.base import Backbone, EmbeddingMethod, Episode, Setup, Traits
from fewshot.methods.geometry import among_present, balancing_weights, class_means, cosines, weighted_cross_entropy
from fewshot.methods.inner_loop import LearnedRates, Parameters, adapt
from fewshot.methods.once import solved_once
from fewshot.methods.parts import perceptron

_LOGIT_SCALE = 10.0
_FIRST_LOG_SPREAD = -3.0


class LEO(EmbeddingMethod):
    """Latent Embedding Optimization (Rusu et al. 2019, arXiv 1807.05960).

    An encoder gives each support example `size` numbers, and a relation network reads all pairs of those. Its mean
    over a class is a Gaussian code z, [way, size], which a linear decoder turns into a Gaussian over the softmax's
    weights. The inner loop takes `latent_steps` on z, and then `tuning_steps` on the weights, each at learned rates.
    Training samples both Gaussians, and testing takes their means.

    The loss adds `kl` times z's divergence from N(0, I), `drift` times how far the inner loop moved z, and
    `decorrelation` times the squared correlations among the decoder's columns.

    Departures: features are standardised and then scaled to length 10. A task samples once, and not at every step.
    The spreads start small. The penalty on all weights is `optimizer.weight_decay`.
    """

    traits = Traits(freezes_parent=True, has_learned_head=True, test_options=("latent_steps", "tuning_steps"))

    def __init__(
        self,
        backbone: Backbone,
        setup: Setup,
        *,
        size: Count = 64,  # of a class's code
        latent_steps: Natural = 5,
        latent_lr: Positive = 1.0,  # where its learned rates start
        tuning_steps: Natural = 5,  # on the classifier's weights, afterwards
        tuning_lr: Positive = 1e-3,
        dropout: Fraction = 0.5,  # of the features
        kl: NonNegative = 1e-3,
        drift: NonNegative = 1e-9,
        decorrelation: NonNegative = 1e-3,
    ) -> None:
        super().__init__(backbone, setup)
        self.latent_steps, self.tuning_steps, self.dropout = latent_steps, tuning_steps, dropout
        self.kl, self.drift, self.decorrelation = kl, drift, decorrelation
        self.standardise = nn.BatchNorm1d(setup.features, affine=False)
        self.encoder = nn.Linear(setup.features, size, bias=False)
        self.relation = perceptron(*[2 * size] * 4, bias=False)
        self.decoder = nn.Linear(size, 2 * setup.features, bias=False)
        nn.init.xavier_uniform_(self.decoder.weight)
        self.log_latent_lr = nn.Parameter(torch.full((size,), math.log(latent_lr)))
        self.log_tuning_lr = nn.Parameter(torch.full((setup.features,), math.log(tuning_lr)))
        self.values_per_example = 8 * setup.features

    def embed(self, inputs: Tensor) -> Tensor:
        features = _LOGIT_SCALE * F.normalize(self.standardise(self.backbone(inputs)), dim=-1)
        return F.dropout(features, self.dropout, self.training)

    def classify(self, episode: Episode) -> Tensor:
        return among_present(episode.query @ solved_once("weights", lambda: self.fitted(episode)[0]).mT, episode)

    def loss(self, episode: Episode, query_labels: Tensor) -> Tensor:
        features = episode.embedded(self.embed)
        weights, penalty = self.fitted(features)
        logits = among_present(features.query @ weights.mT, features)
        centred = self.decoder.weight - self.decoder.weight.mean(0)
        correlations = cosines(centred.T, centred.T) - torch.eye(centred.shape[1], device=centred.device)
        penalty = penalty + self.decorrelation * correlations.square().mean()
        return F.cross_entropy(logits.flatten(0, 1), query_labels.flatten()) + penalty

    def codes(self, episode: Episode) -> tuple[Tensor, Tensor]:
        """The mean and the log spread of z, each [tasks, way, size]."""
        own = self.encoder(episode.support)
        pairs = torch.cat(torch.broadcast_tensors(own[:, :, None], own[:, None]), -1)
        mean, log_spread = class_means(replace(episode, support=self.relation(pairs).mean(2))).chunk(2, -1)
        return mean, log_spread + _FIRST_LOG_SPREAD

    def fitted(self, episode: Episode) -> tuple[Tensor, Tensor]:
        """The weights as [tasks, way, features], and the penalties on z. One inner loop serves all tasks."""
        mean, log_spread = self.codes(episode)
        first = mean + self.training * log_spread.exp() * torch.randn_like(mean)
        noise = self.training * mean.new_empty(*mean.shape[:2], episode.support.shape[-1]).normal_()
        balance = balancing_weights(episode.support_labels, episode.way).flatten()

        def decoded(z: Tensor) -> Tensor:
            centre, log_spread = self.decoder(z).chunk(2, -1)
            return centre + (log_spread + 2 * _FIRST_LOG_SPREAD).exp() * noise

        def stepped(start: Tensor, as_weights: Any, log_rates: Tensor, steps: int) -> Tensor:
            def loss(parameters: Parameters, _step: int) -> Tensor:
                logits = among_present(episode.support @ as_weights(parameters["own"]).mT, episode).flatten(0, 1)
                return episode.tasks * weighted_cross_entropy(logits, episode.support_labels.flatten(), balance)

            rule = LearnedRates(lambda _step: {"own": log_rates.exp()})
            return adapt(loss, {"own": start}, range(steps), rule, second_order=True)[0]["own"]

        last = stepped(first, decoded, self.log_latent_lr, self.latent_steps)
        weights = stepped(decoded(last), lambda own: own, self.log_tuning_lr, self.tuning_steps)
        divergence = (((2 * log_spread).exp() + mean.square() - 1) / 2 - log_spread).mean()
        return weights, self.kl * divergence + self.drift * (first - last.detach()).square().mean()
