from typing import Annotated

from pydantic import Field
from torch import Tensor

from fewshot.config.options import Natural, Positive
from fewshot.methods.base import Backbone, Episode, Setup, Traits
from fewshot.methods.finetune.tim import TIM

Order = Annotated[float, Field(gt=1)]


class AlphaTIM(TIM):
    """α-TIM (Veilleux, Boudiaf, Piantanida and Ben Ayed 2021, arXiv 2204.11181).

    TIM, with Tsallis's entropy (1 - sum of p^alpha) / (alpha - 1) in both of its terms on the queries, and all three
    weights at 1. That entropy is flat near an even spread, so the method tolerates unbalanced queries.

    Left unset, `alpha` is the paper's: 2 at one shot, rising evenly to 7 at five shots and more.
    """

    traits = Traits(test_options=("scale", "alpha", "inner_steps", "inner_lr"))

    def __init__(
        self,
        backbone: Backbone,
        setup: Setup,
        *,
        scale: Positive = 15.0,
        alpha: Order | None = None,  # null: 2 at one shot, rising to 7 at five
        inner_steps: Natural = 1000,
        inner_lr: Positive = 1e-4,
    ) -> None:
        super().__init__(
            backbone, setup, scale=scale, support_weight=1, entropy=1, inner_steps=inner_steps, inner_lr=inner_lr
        )
        self.alpha = alpha

    def mean_entropy(self, logits: Tensor, episode: Episode) -> Tensor:
        shots = episode.support.shape[1] / episode.way
        alpha = self.alpha or min(7, max(2, 2 + 1.25 * (shots - 1)))
        return (1 - (alpha * logits.log_softmax(-1)).exp().sum(-1)).mean() / (alpha - 1)
