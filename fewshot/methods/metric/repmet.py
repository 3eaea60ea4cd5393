import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fewshot.config.options import Count, Fraction, NonNegative, Positive
from fewshot.methods.base import Backbone, EmbeddingMethod, Episode, Setup, Traits
from fewshot.methods.geometry import best_of_each_class, cosines, squared_distances


class RepMet(EmbeddingMethod):
    """The head of RepMet (Karlinsky et al. 2019, arXiv 1806.04728). It classifies whole images, and is no detector.

    A small network embeds features at unit length. A class's score is the highest exp(-d^2 / (2 spread^2)) over its
    representatives, and the background's is 1 minus the best class's. In training the representatives are learned, and
    the loss is the cross-entropy of those scores + max(0, d+ - d- + margin), for the nearest right and wrong ones.
    At test they are the support examples. A logit is the logarithm of a score, so the best logit tells the background.

    Departure: there are no background regions. In their place, each step hides the share `background` of the classes.
    """

    traits = Traits(trains_on="examples", freezes_parent=True, has_learned_head=True)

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
    ) -> None:
        super().__init__(backbone, setup)
        self.spread, self.margin, self.background = spread, margin, background
        self.embedding = nn.Sequential(
            nn.Linear(setup.features, hidden, bias=False), nn.BatchNorm1d(hidden), nn.ReLU(), nn.Linear(hidden, size)
        )
        self.representatives = nn.Parameter(torch.randn(setup.train_classes, representatives, size) / size**0.5)

    def embed(self, inputs: Tensor) -> Tensor:
        return F.normalize(self.embedding(self.backbone(inputs)), dim=-1)

    def classify(self, episode: Episode) -> Tensor:
        return best_of_each_class(-squared_distances(episode.query, episode.support) / (2 * self.spread**2), episode)

    def loss(self, episode: Episode, query_labels: Tensor) -> Tensor:
        is_shown = self.representatives.new_empty(len(self.representatives)).uniform_() >= self.background
        return self.loss_among(is_shown, self.embed(episode.query[0]), query_labels[0])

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
