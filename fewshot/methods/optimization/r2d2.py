import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fewshot.config.options import Fraction, Positive
from fewshot.methods.base import Backbone, EmbeddingMethod, Episode, Setup, Traits
from fewshot.methods.geometry import among_present
from fewshot.methods.once import solved_once
from fewshot.methods.ridge import dual_ridge


class R2D2(EmbeddingMethod):
    """Ridge Regression Differentiable Discriminator (Bertinetto et al. 2019, arXiv 1805.08136).

    Fit W = X^T (X X^T + penalty I)^-1 Y, where X holds the support features and a column of ones, and Y the one-hot
    labels. In this dual form the system is [tasks, supports, supports], however many features there are. The
    logits are scale * X_query W. `penalty` and `scale` are starting values; their logarithms are learned.

    The authors' code divides X and Y by the root of the number of support examples, which is the same as
    multiplying the penalty by that number: `penalty_per_example`. It keeps the penalty fixed, and learns the scale
    itself (`linear_scale`). It also draws the shot of each training episode (`random_shots`). Here that is from 1
    to `episode.train_shot`, and the support examples that are left over count as queries.

    Departure: the paper also learns one number to add to all logits, which a softmax cannot notice.
    """

    traits = Traits(training_options=("label_smoothing", "random_shots", "learned_penalty"))

    def __init__(
        self,
        backbone: Backbone,
        setup: Setup,
        *,
        penalty: Positive = 50.0,  # where the learned ridge penalty starts
        scale: Positive = 10.0,  # where the learned multiplier of the logits starts
        penalty_per_example: bool = True,  # multiply it by the number of support examples, as the authors' code does
        learned_penalty: bool = True,
        linear_scale: bool = False,  # true: learn the multiplier itself, not its logarithm
        # train on 1 to episode.train_shot shots; the rest of the support set joins the queries
        random_shots: bool = False,
        label_smoothing: Fraction = 0.0,
    ) -> None:
        super().__init__(backbone, setup)
        self.penalty_per_example, self.linear_scale = penalty_per_example, linear_scale
        self.random_shots, self.label_smoothing = random_shots, label_smoothing
        self.log_penalty = nn.Parameter(torch.tensor(math.log(penalty)), requires_grad=learned_penalty)
        if linear_scale:
            self.scale = nn.Parameter(torch.tensor(scale))
        else:
            self.log_scale = nn.Parameter(torch.tensor(math.log(scale)))

    def classify(self, episode: Episode) -> Tensor:
        weights = solved_once("weights", lambda: self._fit(episode))
        return among_present(_with_ones(episode.query) @ weights, episode)

    def loss(self, episode: Episode, query_labels: Tensor) -> Tensor:
        features = episode.embedded(self.embed)
        if not self.random_shots:
            return self._losses(self.classify(features), query_labels).mean()
        fitted = random_first_shots(features)
        logits = _with_ones(torch.cat([features.support, features.query], 1)) @ self._fit(features, fitted)
        losses = self._losses(among_present(logits, features), torch.cat([features.support_labels, query_labels], 1))
        asked = F.pad(~fitted, (0, query_labels.shape[1]), value=True)
        return ((asked * losses).sum(1) / asked.sum(1)).mean()

    def _fit(self, episode: Episode, fitted: Tensor | None = None) -> Tensor:
        """scale * W, from the support examples that `fitted` marks. A row of zeros in X has no effect on W."""
        support = _with_ones(episode.support)
        examples = support.shape[1] if fitted is None else fitted.sum(1)[:, None, None]
        if fitted is not None:
            support = support * fitted[..., None]
        penalty = self.log_penalty.exp() * (examples if self.penalty_per_example else 1)
        scale = self.scale if self.linear_scale else self.log_scale.exp()
        return support.mT @ (scale * dual_ridge(support @ support.mT, episode, penalty))

    def _losses(self, logits: Tensor, labels: Tensor) -> Tensor:
        flat = logits.flatten(0, 1), labels.flatten()
        return F.cross_entropy(*flat, reduction="none", label_smoothing=self.label_smoothing).view_as(labels)


def random_first_shots(episode: Episode) -> Tensor:
    """[tasks, supports]: true for the first k examples of each class, with k drawn for each task."""
    membership = episode.membership()
    places = (membership.cumsum(1) * membership).sum(-1)  # within the example's class, from 1
    most = max(membership.shape[1] // episode.way, 1)
    return places <= torch.randint(1, most + 1, (episode.tasks, 1), device=places.device)


def _with_ones(features: Tensor) -> Tensor:
    return F.pad(features, (0, 1), value=1.0)
