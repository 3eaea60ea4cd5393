"""The training that this family shares."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fewshot.errors import UsageError
from fewshot.methods.base import Backbone, EmbeddingMethod, Episode, Method, Setup, Traits
from fewshot.methods.finetune.heads import Head, random_weight


def blended(examples: Tensor, share: Tensor) -> Tensor:
    """A batch is in random order, so each example is mixed with its neighbour."""
    return examples.lerp(examples.roll(1, 0), share.to(examples.dtype))


class Pretraining(Method):
    """Trains the backbone under an ordinary classifier of all training classes.

    Where the data joins several sets, each has a softmax of its own: that is multi-task training.
    """

    traits = Traits(training_options=("label_smoothing", "mixup"))

    def __init__(
        self, backbone: Backbone, setup: Setup, head: Head, label_smoothing: float = 0.0, mixup: float = 0.0
    ) -> None:
        super().__init__(backbone, setup)
        if mixup and len(setup.input_shape) != 3:
            raise UsageError("method.mixup blends images, and nothing else. Leave it out.")
        self.head, self.label_smoothing, self.mixup = head, label_smoothing, mixup
        self.pretraining = nn.ParameterDict(
            head.start(random_weight(setup.target_size or setup.train_classes, setup.features))
        )
        self.trains_on = "nothing" if backbone.is_frozen else "examples"

    def loss(self, episode: Episode, query_labels: Tensor) -> Tensor:
        inputs, labels = episode.query.flatten(0, 1), query_labels.flatten(0, 1)
        if not self.mixup:
            return self.class_loss(self.backbone(inputs), labels, episode.among)
        concentration = inputs.new_full((), self.mixup)
        share = torch.distributions.Beta(concentration, concentration, validate_args=False).sample()
        features = self.blended_features(inputs, share)
        own, neighbours = (self.class_loss(features, each, episode.among) for each in (labels, labels.roll(1)))
        return own.lerp(neighbours, share)

    def unadapted_logits(self, inputs: Tensor) -> Tensor:
        return self.head(dict(self.pretraining), self.backbone(inputs))

    def blended_features(self, inputs: Tensor, share: Tensor) -> Tensor:
        return self.backbone(blended(inputs, share))

    def class_loss(self, features: Tensor, labels: Tensor, among: range | None) -> Tensor:
        logits = self.head(dict(self.pretraining), features)
        if among:
            logits, labels = logits[:, among.start : among.stop], labels - among.start
        if self.label_smoothing:
            return F.cross_entropy(logits, labels, label_smoothing=self.label_smoothing)
        return self.task.loss(logits, labels)


class Pretrained(Pretraining, EmbeddingMethod):
    """At test, only the backbone's features are used."""
