import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fewshot.config.options import Natural, NonNegative, Positive
from fewshot.methods.base import Backbone, Episode, Setup, Traits
from fewshot.methods.finetune.finetune import Finetune
from fewshot.methods.finetune.heads import random_weight

_ADAPTER_WIDTH = 16


class Multitask(Finetune):
    """Multi-task learning (Caruana 1997): one backbone, trained under a classifier for each data set at once.

    A step has a batch of the source and one of the target's training classes, and the loss is
    source_weight * the source's + the target's. Where the two differ in size or channels, the source keeps its own,
    and has two convolutions of its own before the shared layers. Testing is that of `finetune`.
    """

    traits = Traits(
        targets=("classes",), from_target="examples", test_options=("tune_backbone", "inner_epochs", "inner_lr")
    )

    def __init__(
        self,
        backbone: Backbone,
        setup: Setup,
        *,
        source_weight: NonNegative = 1.0,  # of the source's loss
        tune_backbone: bool = False,  # at test, as for finetune
        inner_epochs: Natural = 25,
        inner_lr: Positive = 1e-3,
    ) -> None:
        super().__init__(
            backbone,
            setup,
            classifier="cosine",
            tune_backbone=tune_backbone,
            inner_epochs=inner_epochs,
            inner_lr=inner_lr,
        )
        self.source_weight, self.has_source = source_weight, setup.source_shape is not None
        self.adapter: nn.Module = nn.Identity()
        if self.has_source:
            self.target_head = nn.ParameterDict(self.head.start(random_weight(setup.target_classes, setup.features)))
        if setup.source_shape and setup.source_shape != setup.input_shape:
            self.adapter = nn.Sequential(
                nn.Conv2d(setup.source_shape[0], _ADAPTER_WIDTH, 3, padding=1),
                nn.ReLU(),
                nn.Conv2d(_ADAPTER_WIDTH, setup.input_shape[0], 1),
                nn.Upsample(setup.input_shape[1:], mode="bilinear"),
            )

    def idle_options(self) -> dict[str, str]:
        return super().idle_options() | ({} if self.has_source else {"source_weight": "there is no source="})

    def unadapted_logits(self, inputs: Tensor) -> Tensor:
        return self.head(dict(self.target_head if self.has_source else self.pretraining), self.backbone(inputs))

    def loss(self, episode: Episode, query_labels: Tensor) -> Tensor:
        if not self.has_source:
            return super().loss(episode, query_labels)
        # One batch, so that batch norm's running statistics are those that both were trained with.
        source, target = self.adapter(episode.query[0]), episode.support[0]
        of_source, of_target = self.backbone(torch.cat([source, target])).split([len(source), len(target)])
        source_loss = F.cross_entropy(self.head(dict(self.pretraining), of_source), query_labels[0])
        target_loss = F.cross_entropy(self.head(dict(self.target_head), of_target), episode.support_labels[0])
        return self.source_weight * source_loss + target_loss
