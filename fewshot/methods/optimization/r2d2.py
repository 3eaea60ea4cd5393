import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fewshot.backbones.base import Backbone
from fewshot.config.options import Positive
from fewshot.data.episode import Episode
from fewshot.methods.base import EmbeddingMethod, Setup
from fewshot.methods.geometry import among_present
from fewshot.methods.once import solved_once
from fewshot.methods.ridge import dual_ridge


class R2D2(EmbeddingMethod):
    """Ridge Regression Differentiable Discriminator (Bertinetto et al. 2019, arXiv 1805.08136).

    Fit W = X^T (X X^T + penalty I)^-1 Y, where X holds the support features and a column of ones, and Y the one-hot
    labels. In this dual form the system is [tasks, supports, supports], however many features there are. The
    logits are scale * X_query W. `penalty` and `scale` are starting values; their logarithms are learned.

    The authors' code divides X and Y by the root of the number of support examples, which is the same as
    multiplying the penalty by that number: `penalty_per_example`.

    Departure: the paper also learns one number to add to all logits, which a softmax cannot notice.
    """

    def __init__(
        self,
        backbone: Backbone,
        setup: Setup,
        *,
        penalty: Positive = 50.0,
        scale: Positive = 10.0,
        penalty_per_example: bool = False,
    ) -> None:
        super().__init__(backbone, setup)
        self.penalty_per_example = penalty_per_example
        self.log_penalty = nn.Parameter(torch.tensor(math.log(penalty)))
        self.log_scale = nn.Parameter(torch.tensor(math.log(scale)))

    def classify(self, episode: Episode) -> Tensor:
        support, query = (F.pad(features, (0, 1), value=1.0) for features in (episode.support, episode.query))
        penalty = self.log_penalty.exp() * (support.shape[1] if self.penalty_per_example else 1)
        weights = solved_once("weights", lambda: support.mT @ dual_ridge(support @ support.mT, episode, penalty))
        return among_present(self.log_scale.exp() * query @ weights, episode)
