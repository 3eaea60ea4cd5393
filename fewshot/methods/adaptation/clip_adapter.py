from collections.abc import Iterator
from functools import partial

import torch
from torch import Tensor

from fewshot.config.options import Count, Fraction, Natural, Positive
from fewshot.methods.adaptation.descent import train_as_coop, uniform_start
from fewshot.methods.base import Backbone, Candidate, Episode, Setup, Traits
from fewshot.methods.geometry import cosines
from fewshot.methods.once import solved_once
from fewshot.methods.zero_shot.class_names import ClassNames

_RATIOS = (0.8, 0.6, 0.4, 0.2)
Layers = tuple[Tensor, Tensor]


class ClipAdapter(ClassNames):
    """CLIP-Adapter (Gao et al. 2021, arXiv 2110.04544).

    A feature f becomes (1 - ratio) f + ratio relu(W2 relu(W1 f)), and is then compared with the classes' names. The
    bottleneck is trained on the support set as CoOp's context is. Validation examples choose the ratio.

    Departure: no augmentation.
    """

    traits = Traits(
        classes_from="support and vectors",
        test_options=("scale", "ratio", "reduction", "inner_epochs", "inner_batch", "inner_lr"),
        chosen_options=("ratio",),
    )

    def __init__(
        self,
        backbone: Backbone,
        setup: Setup,
        *,
        scale: Positive = 100.0,  # multiplies the cosines to the names
        ratio: Fraction = 0.2,
        reduction: Count = 4,  # the bottleneck is this many times narrower than the features
        inner_epochs: Natural = 200,
        inner_batch: Count = 32,
        inner_lr: Positive = 2e-3,
    ) -> None:
        super().__init__(backbone, setup, scale=scale)
        self.ratio, self.reduction, self.batch, self.lr = ratio, reduction, inner_batch, inner_lr
        self.test_steps: int = inner_epochs

    def classify(self, episode: Episode) -> Tensor:
        layers = solved_once("layers", lambda: self._trained(episode, self.ratio))
        return self.adapted(episode, layers, self.ratio, episode.query)

    def candidates(self, episode: Episode) -> Iterator[Candidate]:
        return (partial(self.adapted, episode, self._trained(episode, ratio), ratio) for ratio in _RATIOS)

    def adapted(self, episode: Episode, layers: Layers, ratio: float, features: Tensor) -> Tensor:
        assert episode.class_vectors is not None
        features = self.projection(features)
        blended = features.lerp(((features @ layers[0].mT).relu() @ layers[1].mT).relu(), ratio)
        return self.scale * cosines(blended, episode.class_vectors.to(features.dtype))

    def _trained(self, episode: Episode, ratio: float) -> Layers:
        assert episode.class_vectors is not None
        wide, generator = episode.class_vectors.shape[-1], torch.Generator().manual_seed(0)
        narrow = max(1, wide // self.reduction)
        down, up = (
            uniform_start(*shape, like=episode.support, generator=generator)
            .repeat(episode.tasks, 1, 1)
            .requires_grad_()
            for shape in ((narrow, wide), (wide, narrow))
        )

        def logits(batch: Tensor) -> Tensor:
            return self.adapted(episode, (down, up), ratio, episode.support[:, batch])

        train_as_coop([down, up], logits, episode, self.test_steps, self.batch, self.lr)
        return down.detach(), up.detach()
