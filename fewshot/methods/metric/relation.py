from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fewshot.backbones.task_norm import BatchNorm, task_norms_for_now
from fewshot.config.options import Count
from fewshot.methods.base import Backbone, EmbeddingMethod, Episode, Setup, Traits
from fewshot.methods.geometry import among_present, class_means
from fewshot.methods.query_groups import in_query_groups

_LEAST_UNPADDED_SIDE = 10  # the paper pads its 5x5 maps, and not its 19x19 ones


class RelationNet(EmbeddingMethod):
    """Relation Network (Sung et al. 2018, arXiv 1711.06025).

    A class's feature map is stacked on a query's, and a learned module scores the pair: twice [convolution, batch
    norm, ReLU, pool], a hidden layer, and a sigmoid. The loss is the squared error against 1 for the right class and
    0 for the others. The logits, [tasks, queries, way], are the scores before the sigmoid.

    The paper's recipe sets three options. With `transductive`, a task's support set, its queries and its pairs are
    three batches, each normalised by its own statistics, at test too. A `class_map` is the sum of the support maps,
    where the mean also serves other numbers of shots. With `small_start`, the module starts as the authors' does.
    """

    traits = Traits(
        needs_feature_maps=True,
        has_learned_head=True,
        test_options=("transductive",),
        hint_for_one_query="For an inductive answer, set method.transductive=false.",
    )

    def __init__(
        self,
        backbone: Backbone,
        setup: Setup,
        *,
        filters: Count = 64,  # of the module's two convolutions
        hidden: Count = 8,  # the units of its hidden layer
        # true: the support, the queries and the pairs each use their own batch statistics, at test too
        transductive: bool = False,
        class_map: Literal["mean", "sum"] = "mean",  # of a class's support maps: mean or sum
        small_start: bool = False,  # true: the module's linear layers start at N(0, 0.01²), with biases of 1
    ) -> None:
        super().__init__(backbone, setup)
        self.transductive, self.class_map = transductive, class_map
        self.embeds_once = not (transductive and self._unfrozen_norms())
        channels, *sides = setup.feature_shape
        padding = int(min(sides) < _LEAST_UNPADDED_SIDE)
        pools = []
        for _ in range(2):
            sides = [side - 2 + 2 * padding for side in sides]
            pools.append(nn.MaxPool2d(window := min(2, *sides)))
            sides = [side // window for side in sides]
        self.of_the_stack = nn.Conv2d(2 * channels, filters, 3, padding=padding, bias=False)
        self.score = nn.Sequential(
            *(nn.BatchNorm2d(filters), pools[0], nn.ReLU()),
            *(
                nn.Conv2d(filters, filters, 3, padding=padding, bias=False),
                nn.BatchNorm2d(filters),
                pools[1],
                nn.ReLU(),
            ),
            *(nn.Flatten(), nn.Linear(filters * sides[0] * sides[1], hidden), nn.ReLU(), nn.Linear(hidden, 1)),
        )
        if small_start:
            self._start_small()

    def forward(self, episode: Episode) -> Tensor:
        if self.embeds_once:
            return super().forward(episode)
        with self._batch_statistics():
            support, query = (torch.stack([*map(self.embed, tasks)]) for tasks in (episode.support, episode.query))
        return self.classify(replace(episode, support=support, query=query))

    def classify(self, episode: Episode) -> Tensor:
        if not self.transductive:
            return self._logits(episode)
        with self._batch_statistics():
            return torch.cat([self._logits(episode.of_tasks(slice(task, task + 1))) for task in range(episode.tasks)])

    def loss(self, episode: Episode, query_labels: Tensor) -> Tensor:
        relations = self(episode).sigmoid()
        return F.mse_loss(relations, relations.new_zeros(relations.shape).scatter(2, query_labels[..., None], 1.0))

    def _logits(self, episode: Episode) -> Tensor:
        maps = class_means(replace(episode, support=episode.support.flatten(2)))
        if self.class_map == "sum":
            maps = maps * episode.membership().sum(1)[..., None]
        maps = maps.unflatten(2, episode.support.shape[2:])
        # The convolution of a stack is the sum of its halves' convolutions, so each map is convolved once.
        classes, queries = map(self._convolved, (maps, episode.query), self.of_the_stack.weight.chunk(2, dim=1))

        def score(group: Tensor) -> Tensor:
            pairs = group[:, :, None] + classes[:, None]
            return self.score(pairs.flatten(0, 2).movedim(-1, 1)).view(pairs.shape[:3])

        is_one_batch = self.training or self.transductive
        logits = score(queries) if is_one_batch else in_query_groups(score, queries, classes[0].numel())
        return among_present(logits, episode)

    def _convolved(self, maps: Tensor, filters: Tensor) -> Tensor:
        """[tasks, maps, height, width, filters]"""
        convolved = F.conv2d(maps.flatten(0, 1), filters, padding=self.of_the_stack.padding)
        return convolved.movedim(1, -1).unflatten(0, maps.shape[:2])

    def _batch_statistics(self) -> AbstractContextManager[object]:
        """In training, batch norm takes them anyway, and keeps running ones for a test with transductive=false."""
        return task_norms_for_now(self, of=set() if self.training else self._unfrozen_norms())

    def _unfrozen_norms(self) -> set[nn.Parameter]:
        """Their weights."""
        norms = (each for each in self.modules() if isinstance(each, BatchNorm))
        return {norm.weight for norm in norms if norm not in self.backbone.frozen_modules}

    def _start_small(self) -> None:
        for layer in (self.of_the_stack, *self.score):
            if isinstance(layer, nn.Conv2d):
                nn.init.kaiming_normal_(layer.weight, mode="fan_out")
            elif isinstance(layer, nn.Linear):
                nn.init.normal_(layer.weight, std=0.01)
                nn.init.ones_(layer.bias)
