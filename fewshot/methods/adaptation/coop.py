from dataclasses import replace

import torch
from torch import Tensor

from fewshot.config.options import Count, Positive
from fewshot.methods.adaptation.descent import train_as_coop
from fewshot.methods.adaptation.prompted import Prompted, among_its_own
from fewshot.methods.base import Backbone, EmbeddingMethod, Episode, Setup, Traits
from fewshot.methods.geometry import cosines
from fewshot.methods.once import solved_once

_EPOCHS_UP_TO = {1: 50, 4: 100}  # by shots


class CoOp(Prompted, EmbeddingMethod):
    """Context optimisation (Zhou, Yang, Loy and Liu 2022, arXiv 2109.01134).

    Each class's prompt is "[V1] ... [Vn] name.", where the V are vectors in place of words, shared by all classes.
    They alone are trained, through the frozen text encoder. So they serve classes without examples too.

    Departure: no augmentation, so each image is embedded once.
    """

    traits = Traits(test_options=("scale", "context", "inner_epochs", "inner_batch", "inner_lr"))

    def __init__(
        self,
        backbone: Backbone,
        setup: Setup,
        *,
        scale: Positive = 100.0,  # multiplies the cosines to the prompts
        context: Count = 16,  # n
        inner_epochs: Count | None = None,  # null: 50 at 1 shot, 100 up to 4, and else 200
        inner_batch: Count = 32,
        inner_lr: Positive = 2e-3,
    ) -> None:
        super().__init__(backbone, setup)
        self.scale, self.context, self.batch, self.lr = scale, context, inner_batch, inner_lr
        self.test_steps = inner_epochs

    def classify(self, episode: Episode) -> Tensor:
        return self.scale * cosines(episode.query, solved_once("prompts", lambda: self._learned_prompts(episode)))

    def _learned_prompts(self, episode: Episode) -> Tensor:
        tokens = self.tokens("{}.", episode, room=self.context)
        own, present = among_its_own(replace(episode, query=episode.support))
        start = torch.randn(self.context, self.text.width, generator=torch.Generator().manual_seed(0))
        context, shots = (0.02 * start).to(episode.support).requires_grad_(), own.support.shape[1] / own.way
        epochs = self.test_steps or next((count for most, count in _EPOCHS_UP_TO.items() if shots <= most), 200)

        def logits(batch: Tensor) -> Tensor:
            return self.scale * cosines(own.support[:, batch], self.read(tokens[present], context))

        train_as_coop([context], logits, own, epochs, self.batch, self.lr)
        return self.read(tokens, context.detach())
