"""The training that this family shares."""

from torch import Tensor, nn
from torch.nn import functional as F

from fewshot.backbones.base import Backbone
from fewshot.data.episode import Episode
from fewshot.methods.base import EmbeddingMethod, Method, Setup
from fewshot.methods.finetune.heads import Head, random_weight


class Pretraining(Method):
    """Trains the backbone under an ordinary classifier of all training classes.

    Where the data joins several sets, each has a softmax of its own: that is multi-task training.
    """

    def __init__(self, backbone: Backbone, setup: Setup, head: Head) -> None:
        super().__init__(backbone, setup)
        self.head = head
        self.pretraining = nn.ParameterDict(head.start(random_weight(setup.train_classes, setup.features)))
        self.trains_on = "nothing" if backbone.is_frozen else "examples"

    def loss(self, episode: Episode, query_labels: Tensor) -> Tensor:
        logits = self.head(dict(self.pretraining), self.backbone(episode.query.flatten(0, 1)))
        among = episode.among or range(logits.shape[1])
        return F.cross_entropy(logits[:, among.start : among.stop], query_labels.flatten() - among.start)


class Pretrained(Pretraining, EmbeddingMethod):
    """At test, only the backbone's features are used."""
