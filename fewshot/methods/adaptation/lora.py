from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import chain, islice

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fewshot.config.options import Count, Fraction, Positive
from fewshot.config.schema import AugmentSettings
from fewshot.data.augment import NUMBERS_PER_IMAGE, augment
from fewshot.methods.adaptation.descent import cosine, epochs_of, support_loss, take_step, uniform_start
from fewshot.methods.adaptation.prompted import Prompted, among_its_own
from fewshot.methods.base import Backbone, Episode, Setup, Traits
from fewshot.methods.geometry import cosines
from fewshot.methods.once import solved_once

_ADAPTED, _LAST_LR = ("q_proj", "k_proj", "v_proj"), 1e-6
Updates = dict[str, tuple[Tensor, Tensor]]  # A and B, by their layer's name


class LoRA(Prompted):
    """CLIP-LoRA (Zanella and Ben Ayed 2024, arXiv 2405.18541), after Hu et al. 2021.

    In the attention of both encoders, each W x of the queries, keys and values becomes W x + B A x / sqrt(rank), with
    B = 0 at first. A and B alone are trained, on random crops of the support set. Nothing is validated.
    """

    traits = Traits(
        needs_inputs=True,
        test_options=("scale", "prompt", "rank", "dropout", "crop", "inner_steps", "inner_batch", "inner_lr"),
    )

    def __init__(
        self,
        backbone: Backbone,
        setup: Setup,
        *,
        scale: Positive = 100.0,  # multiplies the cosines to the prompts
        prompt: str = "{}",  # its config takes the first of class_vectors.prompt
        rank: Count = 2,
        dropout: Fraction = 0.25,  # of what A is given
        crop: Fraction = 0.08,  # the least share of an image that a crop keeps; 0: no crops and no flips
        inner_steps: Count = 500,  # for each shot
        inner_batch: Count = 32,
        inner_lr: Positive = 2e-4,
    ) -> None:
        super().__init__(backbone, setup)
        self.scale, self.prompt, self.rank, self.dropout = scale, prompt, rank, dropout
        self.augmentation = AugmentSettings(resized_crop=crop, flip=crop > 0)
        self.test_steps: int = inner_steps
        self.batch, self.lr = inner_batch, inner_lr

    def forward(self, episode: Episode) -> Tensor:
        with self.updated(solved_once("updates", lambda: self._trained(episode))):
            prompts = solved_once("prompts", lambda: self.read(self.tokens(self.prompt, episode)))
            return self.scale * cosines(self.backbone(episode.query[0]), prompts)[None]

    @contextmanager
    def updated(self, updates: Updates, dropout: float = 0.0) -> Iterator[None]:
        def add(down: Tensor, up: Tensor, _layer: nn.Module, inputs: tuple[Tensor], output: Tensor) -> Tensor:
            return output + F.linear(F.linear(F.dropout(inputs[0], dropout), down), up) * self.rank**-0.5

        with ExitStack() as hooks:
            for name, (down, up) in updates.items():
                hooks.enter_context(self.get_submodule(name).register_forward_hook(partial(add, down, up)))
            yield

    def _trained(self, episode: Episode) -> Updates:
        (own, present), generator = among_its_own(episode), torch.Generator().manual_seed(0)
        tokens, images = self.tokens(self.prompt, episode)[present], episode.support[0]
        updates = {
            name: (
                uniform_start(self.rank, layer.in_features, like=images, generator=generator).requires_grad_(),
                images.new_zeros(layer.out_features, self.rank, requires_grad=True),
            )
            for name, layer in self.named_modules()
            if name.endswith(_ADAPTED) and isinstance(layer, nn.Linear)
        }
        optimizer = torch.optim.AdamW([each for pair in updates.values() for each in pair])

        def loss(batch: Tensor) -> Tensor:
            numbers = (2 * torch.rand(len(batch), NUMBERS_PER_IMAGE, generator=generator) - 1).to(images)
            features = self.backbone(augment(images[batch], numbers, self.augmentation))
            return support_loss(self.scale * cosines(features, self.read(tokens))[None], own, batch)

        steps = self.test_steps * round(len(images) / own.way)
        with self.updated(updates, self.dropout):
            for step, batch in enumerate(islice(chain.from_iterable(epochs_of(own, self.batch)), steps)):
                take_step(optimizer, partial(loss, batch), _LAST_LR + (self.lr - _LAST_LR) * cosine(step / steps))
        return {name: (down.detach(), up.detach()) for name, (down, up) in updates.items()}
