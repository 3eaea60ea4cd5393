import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fewshot.backbones.base import Backbone
from fewshot.config.options import Count, Fraction, Positive
from fewshot.data.episode import Episode
from fewshot.methods.base import EmbeddingMethod, Setup
from fewshot.methods.geometry import among_present, class_means, squared_distances


class ProtoNet(EmbeddingMethod):
    """Prototypical Networks (Snell, Swersky and Zemel 2017, arXiv 1703.05175).

    A class's prototype is the mean of its support features, [tasks, way, features]. A query's logit is minus
    its squared Euclidean distance to the prototype, over `temperature`. With the options at their defaults, there is no
    departure from the paper.

    A temperature changes no prediction of given weights. It helps training: between wide features the first
    distances are in the hundreds, and the network would spend its early steps on shrinking them. With
    `learned_scale` they are divided by the number of features, and multiplied by a trained number (Lee et al. 2019).

    Training averages the loss over `splits` random splits of an episode's examples into a support set and queries. They
    are embedded once, so this costs little. The expected loss stays the same, and its gradient is less noisy.
    """

    training_options = ("label_smoothing", "splits")

    def __init__(
        self,
        backbone: Backbone,
        setup: Setup,
        *,
        temperature: Positive = 1.0,
        learned_scale: bool = False,
        label_smoothing: Fraction = 0.0,
        splits: Count = 1,
    ) -> None:
        super().__init__(backbone, setup)
        self.label_smoothing, self.splits = label_smoothing, splits
        self.temperature = temperature * setup.features if learned_scale else temperature
        self.scale = nn.Parameter(torch.tensor(1.0)) if learned_scale else 1.0

    def classify(self, episode: Episode) -> Tensor:
        distances = squared_distances(episode.query, class_means(episode))
        return among_present(-self.scale * distances / self.temperature, episode)

    def loss(self, episode: Episode, query_labels: Tensor) -> Tensor:
        features = episode.embedded(self.embed)
        if self.splits > 1:
            features, query_labels = split_anew(features, query_labels, self.splits)
        logits = self.classify(features).flatten(0, 1)
        return F.cross_entropy(logits, query_labels.flatten(), label_smoothing=self.label_smoothing)


def split_anew(episode: Episode, query_labels: Tensor, splits: int) -> tuple[Episode, Tensor]:
    """Each task `splits` times over, with the examples of each class shuffled among that class's places."""
    examples = torch.cat([episode.support, episode.query], 1)
    labels = torch.cat([episode.support_labels, query_labels], 1).repeat_interleave(splits, 0)
    by_class = labels.argsort(stable=True)
    shuffled = (labels + torch.rand(labels.shape, device=labels.device) / 2).argsort()
    tasks = torch.arange(episode.tasks, device=labels.device).repeat_interleave(splits)
    rows = tasks[:, None] * labels.shape[1] + by_class.scatter(1, by_class, shuffled)
    supports = [episode.support.shape[1]]
    support, query = (F.embedding(own, examples.flatten(0, 1)) for own in rows.tensor_split(supports, 1))
    support_labels, query_labels = labels.tensor_split(supports, 1)
    return Episode(support, support_labels, query, episode.way), query_labels
