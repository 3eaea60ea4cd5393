import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fewshot.config.options import Count, Fraction, Positive
from fewshot.methods.base import Backbone, EmbeddingMethod, Episode, Setup, Traits
from fewshot.methods.geometry import among_present, class_means, squared_distances
from fewshot.methods.resplitting import split_anew


class ProtoNet(EmbeddingMethod):
    """Prototypical Networks (Snell, Swersky and Zemel 2017, arXiv 1703.05175).

    A class's prototype is the mean of its support features, [tasks, way, features]. A query's logit is minus
    its squared Euclidean distance to the prototype. The options' defaults are the paper's.
    """

    traits = Traits(training_options=("label_smoothing", "splits"))

    def __init__(
        self,
        backbone: Backbone,
        setup: Setup,
        *,
        temperature: Positive = 1.0,  # divides the distances. It changes no prediction, and speeds up training
        learned_scale: bool = False,  # also divide by the number of features, and train a factor (Lee et al. 2019)
        label_smoothing: Fraction = 0.0,
        splits: Count = 1,  # average the loss over this many random splits of an episode into support and queries
    ) -> None:
        super().__init__(backbone, setup)
        self.label_smoothing, self.splits = label_smoothing, splits
        self.temperature = temperature * setup.features if learned_scale else temperature
        self.scale = nn.Parameter(torch.tensor(1.0)) if learned_scale else 1.0

    def classify(self, episode: Episode) -> Tensor:
        distances = squared_distances(episode.query, class_means(episode))
        return among_present(-self.scale * distances / self.temperature, episode)

    def loss(self, episode: Episode, query_labels: Tensor) -> Tensor:
        features, labels = split_anew(episode.embedded(self.embed), query_labels, self.splits)
        logits = self.classify(features).flatten(0, 1)
        return F.cross_entropy(logits, labels.flatten(), label_smoothing=self.label_smoothing)
