import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Literal

import torch
from torch import Tensor
from torch.nn import functional as F

from fewshot.config.options import Count, Fraction, Natural, NonNegative, Positive
from fewshot.errors import UsageError
from fewshot.logs import log
from fewshot.methods.base import Backbone, Episode, Setup, Traits
from fewshot.methods.finetune.heads import Head, HeadKind, random_weight
from fewshot.methods.finetune.pretrained import Pretrained
from fewshot.methods.functional import run_with
from fewshot.methods.geometry import among_present, class_means, cosines, mean_entropy
from fewshot.methods.inner_loop import SGD, Adam, Parameters, adapt, map_tasks, minibatches, trainable
from fewshot.methods.once import solved_once

_LEAST_MOVEMENT = 0.01  # of a weight, in all steps together; a random one starts at about 0.05


class Finetune(Pretrained):
    """Pretrain, then fit softmax(W f(x) + b) to each support set; W is [way, features].

    `init=prototypes` starts W at the unit-length class means, and `entropy` adds that multiple of the queries'
    mean entropy to the loss, which makes the method transductive (both Dhillon et al. 2020, arXiv 1909.02729).
    `init=pretrained` keeps the head of pretraining, for tasks that share their outputs, as sine waves do.
    `tune_backbone` fits f too; its batch norm keeps the running statistics. The presets `baseline` and
    `baseline_pp` are those of Chen et al. 2019 (arXiv 1904.04232). The `classifier` serves in pretraining too.

    Departure: the random start of W and the order of minibatches are the same in every task.
    """

    traits = Traits(
        targets=("classes", "numbers"),
        hint_for_one_query="For an inductive answer, set method.entropy=0.",
        test_options=(
            *("init", "entropy", "tune_backbone", "inner_epochs", "inner_batch", "inner_optimizer", "inner_lr"),
            *("inner_momentum", "inner_dampening", "inner_weight_decay"),
        ),
    )

    def __init__(
        self,
        backbone: Backbone,
        setup: Setup,
        *,
        classifier: HeadKind = "linear",  # linear, cosine, or cosine_with_length (a learned length for each class)
        scale: Positive = 10.0,  # multiplies the cosines
        init: Literal["prototypes", "random", "pretrained"] = "prototypes",  # W starts at the class means, or at random
        entropy: NonNegative = 0.0,  # the weight of the queries' entropy; above 0 the method is transductive
        tune_backbone: bool = False,
        inner_epochs: Natural = 25,  # passes over the support set
        inner_batch: Count | None = None,  # null: the whole support set, so an epoch is one step
        inner_optimizer: Literal["adam", "sgd"] = "adam",
        inner_lr: Positive = 1e-3,
        inner_momentum: Fraction = 0.9,
        inner_dampening: Fraction = 0.0,
        inner_weight_decay: NonNegative = 0.0,
    ) -> None:
        super().__init__(backbone, setup, Head(classifier, scale))
        if setup.target_size and (init, classifier, entropy) != ("pretrained", "linear", 0):
            raise UsageError("Numbers need method.init=pretrained, a linear classifier and no entropy.")
        if init == "pretrained" and not setup.target_size:
            raise UsageError("method.init=pretrained keeps the head of pretraining, which knows no novel class.")
        self.has_learned_head = init == "pretrained"
        self.init, self.entropy, self.batch = init, entropy, inner_batch
        self.test_steps: int = inner_epochs
        self.transductive = entropy > 0 and inner_epochs > 0
        self.embeds_once = not tune_backbone
        self.rule: SGD | Adam = (
            SGD(inner_lr, inner_momentum, inner_dampening, inner_weight_decay)
            if inner_optimizer == "sgd"
            else Adam(inner_lr, beta1=inner_momentum, weight_decay=inner_weight_decay)
        )
        fits_head_alone = backbone.is_frozen or not tune_backbone
        if init == "random" and fits_head_alone and 0 < inner_lr * inner_epochs < _LEAST_MOVEMENT:
            log.warning(
                "At this method.inner_lr the head stays nearly random. Raise it, or set method.init=prototypes."
            )

    def idle_options(self) -> dict[str, str]:
        idle = {"scale": "method.classifier is linear"} if self.head.kind == "linear" else {}
        if self.backbone.is_frozen and not self.embeds_once:
            idle["tune_backbone"] = "the backbone is frozen (see backbone.frozen and backbone.trained_blocks)"
        return idle | ({"inner_dampening": "method.inner_optimizer is adam"} if isinstance(self.rule, Adam) else {})

    def classify(self, episode: Episode) -> Tensor:
        return self._fit(episode, self._first_weights(episode), {}, lambda _, features: features)

    def forward(self, episode: Episode) -> Tensor:
        if self.embeds_once:
            return super().forward(episode)
        support = replace(episode, query=episode.support[:, :0])
        weights = solved_once("start", lambda: self._first_weights(support.embedded(self.embed)))
        return self._fit(episode, weights, trainable(self.backbone), partial(run_with, self.backbone))

    def learn_session(self, memory: Tensor, episode: Episode) -> Tensor:
        """The memory is a cosine head's weights. All of it is fitted to the new examples alone, and so it forgets."""
        start = {"weight": F.normalize(torch.cat([memory, self._first_weights(episode)[0]]), dim=-1)}
        support, labels = episode.support[0], len(memory) + episode.support_labels[0]

        def loss(parameters: Parameters, batch: Tensor | slice) -> Tensor:
            return F.cross_entropy(self.recall(parameters["weight"], support[batch]), labels[batch])

        return adapt(loss, start, self._batches(episode), self.rule)[0]["weight"]

    def recall(self, memory: Tensor, queries: Tensor) -> Tensor:
        return self.head.scale * cosines(queries, memory)

    def _batches(self, episode: Episode) -> Sequence[Tensor | slice]:
        supports = episode.support.shape[1]
        return minibatches(supports, self.batch, self.test_steps * math.ceil(supports / (self.batch or supports)))

    def _first_weights(self, features: Episode) -> Tensor:
        if self.init == "prototypes":
            return F.normalize(class_means(features), dim=-1)
        weight = random_weight(features.way, features.support.shape[-1], torch.Generator().manual_seed(0))
        return weight.to(features.support).expand(features.tasks, -1, -1)

    def _fit(
        self, episode: Episode, weights: Tensor, body: Parameters, embed: Callable[[Parameters, Tensor], Tensor]
    ) -> Tensor:
        batches = self._batches(episode)

        def logits(parameters: Parameters, inputs: Tensor) -> Tensor:
            return self.head(parameters, embed({name: parameters[f"body.{name}"] for name in body}, inputs))

        def solve(weight: Tensor, support: Tensor, labels: Tensor, query: Tensor) -> Tensor:
            balance = self.task.weights(labels, episode.way)

            def loss(parameters: Parameters, batch: Tensor | slice) -> Tensor:
                fit = self.task.loss(logits(parameters, support[batch]), labels[batch], balance[batch])
                return fit + self.entropy * mean_entropy(logits(parameters, query)) if self.entropy else fit

            head = dict(self.pretraining) if self.init == "pretrained" else self.head.start(weight)
            start = head | {f"body.{name}": value for name, value in body.items()}
            return logits(solved_once("tuned", lambda: adapt(loss, start, batches, self.rule)[0]), query)

        outputs = map_tasks(solve, weights, episode.support, episode.support_labels, episode.query)
        return outputs if self.init == "pretrained" else among_present(outputs, episode)
