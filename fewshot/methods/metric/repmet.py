from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fewshot.config.options import Count, Fraction, Natural, NonNegative, Positive
from fewshot.methods.base import Backbone, EmbeddingMethod, Episode, Setup, Traits
from fewshot.methods.geometry import best_of_each_class, cosines, squared_distances
from fewshot.methods.inner_loop import Adam, Parameters, adapt, map_tasks
from fewshot.methods.once import solved_once

_WEIGHT_OF_BACKGROUND = 3  # against all boxes. Chosen on NWPU's base classes


class RepMet(EmbeddingMethod):
    """The head of RepMet (Karlinsky et al. 2019, arXiv 1806.04728). It classifies images, or a detector's regions.

    A small network embeds features at unit length. A class's score is the highest exp(-d^2 / (2 spread^2)) over its
    representatives, and the background's is 1 minus the best class's. In training the representatives are learned, and
    the loss is the cross-entropy of those scores + max(0, d+ - d- + margin), for the nearest right and wrong ones.
    At test they are the support examples. A logit is the logarithm of a score, so the best logit tells the background.

    Among regions, `inner_steps` tune a linear map of the embedding by that cross-entropy, on the support's boxes and
    background. With `residual`, the network only adds to the features, so it also serves untrained.

    Departure: whole images have no background. In its place, each step hides the share `background` of the classes.
    """

    traits = Traits(
        trains_on="examples", freezes_parent=True, has_learned_head=True, test_options=("inner_steps", "inner_lr")
    )

    def __init__(
        self,
        backbone: Backbone,
        setup: Setup,
        *,
        hidden: Count = 1024,
        size: Count = 256,  # of the embedding
        representatives: Count = 5,  # of each base class
        spread: Positive = 0.5,
        margin: NonNegative = 0.5,
        background: Fraction = 0.2,  # the share of the base classes that a training step hides
        residual: bool = False,  # embed as the features plus the network's output, which starts at 0
        inner_steps: Natural = 0,  # of Adam on a support set of boxes
        inner_lr: Positive = 5e-3,
    ) -> None:
        super().__init__(backbone, setup)
        self.spread, self.margin, self.background = spread, margin, background
        self.residual, self.has_learned_head, self.rule = residual, not residual, Adam(inner_lr)
        self.test_steps = inner_steps if self.task.has_background else None
        size = setup.features if residual else size
        self.embedding = nn.Sequential(
            nn.Linear(setup.features, hidden, bias=False), nn.BatchNorm1d(hidden), nn.ReLU(), nn.Linear(hidden, size)
        )
        for last in self.embedding[-1].parameters() if residual else ():
            nn.init.zeros_(last)
        self.representatives = nn.Parameter(torch.randn(setup.train_classes, representatives, size) / size**0.5)

    def idle_options(self) -> dict[str, str]:
        idle = {"size": "method.residual keeps that of the features"} if self.residual else {}
        if self.task.has_background:
            return idle | {"background": "boxes have a background of their own"}
        return idle | dict.fromkeys(("inner_steps", "inner_lr"), "it is for boxes")

    def embed(self, inputs: Tensor) -> Tensor:
        embedded = self.embedding(features := self.backbone(inputs))
        return F.normalize(features + embedded if self.residual else embedded, dim=-1)

    def classify(self, episode: Episode) -> Tensor:
        if self.task.has_background:
            return map_tasks(
                partial(self._among_regions, episode.way), episode.support, episode.support_labels, episode.query
            )
        return best_of_each_class(-squared_distances(episode.query, episode.support) / (2 * self.spread**2), episode)

    def loss(self, episode: Episode, query_labels: Tensor) -> Tensor:
        is_shown = self.representatives.new_empty(len(self.representatives)).uniform_() >= self.background
        if self.task.has_background:
            is_shown = torch.arange(len(is_shown), device=is_shown.device) > 0
        return self.loss_among(is_shown, self.embed(episode.query[0]), query_labels[0])

    def _among_regions(self, way: int, support: Tensor, labels: Tensor, query: Tensor) -> Tensor:
        [boxes], is_box = labels.nonzero(as_tuple=True), labels > 0
        is_of_class = labels[boxes] == torch.arange(1, way, device=labels.device)[:, None]  # [classes, boxes]
        # A box is judged by the others of its class, if there are any.
        is_itself = (torch.arange(len(labels), device=labels.device)[:, None] == boxes) & (
            labels.bincount()[labels[boxes]] > 1
        )
        shares = torch.where(is_box, 1 / is_box.sum(), _WEIGHT_OF_BACKGROUND / (~is_box).sum().clamp_min(1))

        def logits(change: Tensor, regions: Tensor, is_hidden: Tensor) -> Tensor:
            near = cosines(regions + regions @ change, support[boxes] + support[boxes] @ change).masked_fill(
                is_hidden, -1
            )
            scores = (near[:, None].where(is_of_class, -1).amax(-1) - 1) / self.spread**2
            return torch.cat([(1 - scores.amax(1, keepdim=True).exp()).clamp_min(1e-6).log(), scores], 1)

        def loss(parameters: Parameters, _: object) -> Tensor:
            return shares.to(support.dtype) @ F.cross_entropy(
                logits(parameters["change"], support, is_itself), labels, reduction="none"
            )

        start = {"change": support.new_zeros(support.shape[1], support.shape[1])}
        tuned = solved_once("change", lambda: adapt(loss, start, range(self.test_steps or 0), self.rule)[0])
        return logits(tuned["change"], query, is_box.new_zeros(()))

    def loss_among(self, is_shown: Tensor, embedded: Tensor, labels: Tensor) -> Tensor:
        nearest = cosines(embedded, self.representatives.flatten(0, 1)).unflatten(1, (len(is_shown), -1)).amax(-1)
        squares = (2 - 2 * nearest).clamp_min(1e-6)
        scores = (-squares / (2 * self.spread**2)).exp() * is_shown
        background = 1 - scores.amax(-1)
        own = scores.gather(1, labels[:, None])[:, 0].where(is_shown[labels], background)
        is_own = labels[:, None] == torch.arange(len(is_shown), device=labels.device)
        right, wrong = (squares.where(among, 4).amin(-1).sqrt() for among in (is_own, is_shown & ~is_own))
        hinge = (right - wrong + self.margin).relu() * is_shown[labels]
        return (hinge - (own / (scores.sum(-1) + background)).clamp_min(1e-12).log()).mean()
