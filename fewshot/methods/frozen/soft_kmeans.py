import torch
from torch import Tensor
from torch.nn import functional as F

from fewshot.config.options import Natural, Positive
from fewshot.methods.base import Backbone, Episode, Setup, Traits
from fewshot.methods.frozen.base import Centred
from fewshot.methods.geometry import among_present, class_means, squared_distances


class SoftKMeans(Centred):
    """Soft k-means (Ren et al. 2018, arXiv 1803.00676).

    The centres start at the class means. Each unlabelled example is shared among them by softmax(-scale * squared
    distance), and each centre moves to the weighted mean of its support examples and those shares. With
    `episode.unlabelled=0` the queries are the unlabelled examples, which makes the method transductive.

    With a `radius`, one more cluster takes up distractors: every example is at that distance from it.

    Departures: the features are SimpleShot's, where the paper trains a ProtoNet through the refinement. So the scale
    and the radius are options, and are not learned.
    """

    traits = Traits(test_options=("scale", "iterations", "radius"))

    def __init__(
        self,
        backbone: Backbone,
        setup: Setup,
        *,
        scale: Positive = 10.0,  # multiplies the squared distances
        iterations: Natural = 1,
        radius: Positive | None = None,  # the distance of one more cluster, for distractors; features have unit length
    ) -> None:
        super().__init__(backbone, setup)
        self.scale, self.iterations, self.radius = scale, iterations, radius
        self.transductive = iterations > 0 and not setup.unlabelled

    def classify(self, episode: Episode) -> Tensor:
        episode = episode.embedded(self.centred)
        unlabelled = episode.query if self.transductive else episode.unlabelled
        centres, members = class_means(episode), episode.membership().to(episode.support.dtype)

        def logits(features: Tensor) -> Tensor:
            return among_present(-self.scale * squared_distances(features, centres), episode)

        for _ in range(self.iterations):
            if unlabelled is not None:
                of_no_class = -self.scale * self.radius**2 if self.radius else -torch.inf
                shares = F.pad(logits(unlabelled), (0, 1), value=of_no_class).softmax(-1)[..., :-1]
                weights = torch.cat([members, shares], 1).mT
                centres = weights @ torch.cat([episode.support, unlabelled], 1) / weights.sum(-1, True).clamp_min(1)
        return logits(episode.query)
