from torch import Tensor

from fewshot.backbones.base import Backbone
from fewshot.config.options import Positive
from fewshot.data.episode import Episode
from fewshot.methods.base import EmbeddingMethod, Setup
from fewshot.methods.geometry import among_present, class_means, squared_distances


class ProtoNet(EmbeddingMethod):
    """Prototypical Networks (Snell, Swersky and Zemel 2017, arXiv 1703.05175).

    A class's prototype is the mean of its support features, [tasks, way, features]. A query's logit is minus
    its squared Euclidean distance to the prototype, over `temperature`. At 1, there is no departure from the paper.

    A temperature changes no prediction of given weights. It helps training: between wide features the first
    distances are in the hundreds, and the network would spend its early steps on shrinking them.
    """

    def __init__(self, backbone: Backbone, setup: Setup, *, temperature: Positive = 1.0) -> None:
        super().__init__(backbone, setup)
        self.temperature = temperature

    def classify(self, episode: Episode) -> Tensor:
        return among_present(-squared_distances(episode.query, class_means(episode)) / self.temperature, episode)
