"""What several of these methods know of the base classes."""

import torch
from torch import Tensor
from torch.nn import functional as F

from fewshot.methods.base import Backbone, Setup
from fewshot.methods.finetune.heads import Head
from fewshot.methods.finetune.pretrained import Pretrained

_OF_EACH_CLASS, _IN_ALL = 100, 2**15


def base_examples_for(setup: Setup) -> int:
    return min(_OF_EACH_CLASS, max(2, _IN_ALL // max(1, setup.train_classes)))


class Centred(Pretrained):
    """Knows the mean feature of the base classes, from up to 100 examples of each. Without any, that is zero."""

    base_mean: Tensor

    def __init__(self, backbone: Backbone, setup: Setup) -> None:
        super().__init__(backbone, setup, Head("linear"))
        self.base_examples = base_examples_for(setup)
        self.register_buffer("base_mean", torch.zeros(setup.features))

    def study_base_classes(self, features: Tensor, labels: Tensor) -> None:
        self.base_mean.copy_(features.mean(0))

    def centred(self, features: Tensor) -> Tensor:
        """Less that mean, and at unit length."""
        return F.normalize(features - self.base_mean, dim=-1)
