from collections.abc import Callable
from dataclasses import replace
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional as F

from fewshot.config.options import Fraction, Natural, NonNegative, Positive
from fewshot.methods.base import Backbone, Episode, Setup, Traits
from fewshot.methods.finetune.heads import Head
from fewshot.methods.finetune.pretrained import Pretrained
from fewshot.methods.functional import run_with
from fewshot.methods.geometry import among_present, balancing_weights, class_means, mean_entropy, weighted_cross_entropy
from fewshot.methods.inner_loop import Adam, Parameters, adapt, map_tasks, trainable


class TransductiveFinetune(Pretrained):
    """Transductive fine-tuning (Dhillon, Chaudhari, Ravichandran and Soatto 2020, arXiv 1909.02729).

    A new layer, softmax(scale * W z + b), reads z at unit length. W, [way, size of z], starts at the support set's
    class means, at unit length too. Each epoch is two steps of Adam: one on the support loss, then one on the
    mean entropy of the queries' predictions.

    The paper has `on_logits`, where z is the pretrained classifier's logits after a ReLU and not the features;
    `tune_backbone`, where every weight moves and not only the new layer; and a `scale` of 1. It pretrains with
    `label_smoothing` and `mixup`, which are as in `Prototypes`.

    Departure: batch norm keeps its running statistics.
    """

    traits = Traits(test_options=("scale", "on_logits", "tune_backbone", "inner_epochs", "inner_lr"))

    def __init__(
        self,
        backbone: Backbone,
        setup: Setup,
        *,
        scale: Positive = 30.0,  # multiplies the cosines; the paper has 1
        on_logits: bool = False,  # true, as in the paper: the new layer reads the pretrained classifier's logits
        tune_backbone: bool = False,  # true, as in the paper: every weight moves
        inner_epochs: Natural = 25,
        inner_lr: Positive = 3e-3,
        label_smoothing: Fraction = 0.0,  # in pretraining, as for prototypes
        mixup: NonNegative = 0.0,  # likewise
    ) -> None:
        super().__init__(backbone, setup, Head("linear"), label_smoothing, mixup)
        self.scale, self.rule = scale, Adam(inner_lr)
        self.test_steps: int = inner_epochs
        self.transductive = inner_epochs > 0
        # On a frozen backbone no classifier is pretrained.
        self.on_logits = self.has_learned_head = on_logits and not backbone.is_frozen
        self.values_per_example = setup.train_classes * self.on_logits
        self.embeds_once = not tune_backbone or backbone.is_frozen

    def idle_options(self) -> dict[str, str]:
        reason = "the backbone is frozen (see backbone.frozen and backbone.trained_blocks)"
        options = ("on_logits", "tune_backbone", "label_smoothing", "mixup")
        return dict.fromkeys(options, reason) if self.backbone.is_frozen else {}

    def classify(self, episode: Episode) -> Tensor:
        return self._fit(episode.embedded(partial(self._unit_z, {})), {}, lambda _, z: z)

    def forward(self, episode: Episode) -> Tensor:
        if self.embeds_once:
            return super().forward(episode)

        def embed(body: Parameters, inputs: Tensor) -> Tensor:
            own = {name.removeprefix("backbone."): v for name, v in body.items() if name.startswith("backbone.")}
            return self._unit_z(body, run_with(self.backbone, own, inputs))

        body = {name: v for name, v in trainable(self).items() if self.on_logits or name.startswith("backbone.")}
        return self._fit(episode, body, embed)

    def _unit_z(self, body: Parameters, features: Tensor) -> Tensor:
        if self.on_logits:
            classifier = {name: body.get(f"pretraining.{name}", value) for name, value in self.pretraining.items()}
            features = self.head(classifier, features).relu()
        return F.normalize(features, dim=-1)

    def _fit(self, episode: Episode, body: Parameters, embed: Callable[[Parameters, Tensor], Tensor]) -> Tensor:
        def logits(parameters: Parameters, inputs: Tensor) -> Tensor:
            return F.linear(self.scale * embed(parameters, inputs), parameters["weight"], parameters["bias"])

        def solve(weight: Tensor, support: Tensor, labels: Tensor, query: Tensor) -> Tensor:
            balance = balancing_weights(labels, episode.way)

            def loss(parameters: Parameters, on_queries: bool) -> Tensor:
                if on_queries:
                    return mean_entropy(logits(parameters, query))
                return weighted_cross_entropy(logits(parameters, support), labels, balance)

            start = body | {"weight": weight, "bias": torch.zeros_like(weight[:, 0])}
            return logits(adapt(loss, start, [False, True] * self.test_steps, self.rule)[0], query)

        z = embed(body, episode.support.flatten(0, 1)).unflatten(0, episode.support.shape[:2])
        weights = F.normalize(class_means(replace(episode, support=z)), dim=-1)
        return among_present(map_tasks(solve, weights, episode.support, episode.support_labels, episode.query), episode)
