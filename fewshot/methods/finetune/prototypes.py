from contextlib import ExitStack
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fewshot.config.options import Fraction, NonNegative, Positive
from fewshot.errors import UsageError
from fewshot.methods.base import Backbone, Episode, Setup, Traits
from fewshot.methods.finetune.heads import Head, HeadKind
from fewshot.methods.finetune.pretrained import Pretrained, blended
from fewshot.methods.geometry import among_present, class_means, cosines

_BLENDED_BLOCKS = 3  # manifold mixup blends the images, or what one of this many last blocks gives
_TURNS = 4


class Prototypes(Pretrained):
    """The nearest class mean on a pretrained backbone (the Classifier-Baseline of Chen et al. 2021, arXiv 2003.04390).

    M, [tasks, way, features], holds the class means at unit length, and q is a query's features at unit length.
    The prediction is softmax(M q). Nothing is fitted at test. `classifier` is the head of the pretraining: the
    paper's is linear, and Gidaris and Komodakis 2018 (arXiv 1804.09458) found that a cosine one gives better means.

    Pretraining may use `label_smoothing` (Szegedy et al. 2016), and `mixup` (Zhang et al. 2018), which blends pairs
    of images and their labels by a share from Beta(mixup, mixup).

    S2M2 (Mangla et al. 2020, arXiv 1907.12087) adds two things. `manifold` blends the maps at a random depth.
    `rotation` also shows a quarter of the batch in all four quarter turns, and adds the mean of two losses on those:
    that of their classes, and that of a linear classifier of the turn.
    """

    traits = Traits(training_options=("classifier", "scale", "label_smoothing", "mixup", "manifold", "rotation"))

    def __init__(
        self,
        backbone: Backbone,
        setup: Setup,
        *,
        classifier: HeadKind = "linear",  # of the pretraining: linear, cosine or cosine_with_length, as for finetune
        scale: Positive = 10.0,  # multiplies its cosines
        label_smoothing: Fraction = 0.0,  # in pretraining
        mixup: NonNegative = 0.0,  # likewise: blend pairs of images, by a share from Beta(mixup, mixup)
        manifold: bool = False,  # blend their maps at a random depth instead, as S2M2 does
        rotation: bool = False,  # also learn by how many quarter turns an image was turned, as S2M2 does
    ) -> None:
        super().__init__(backbone, setup, Head(classifier, scale), label_smoothing, mixup)
        if rotation and len(setup.input_shape) != 3:
            raise UsageError("method.rotation turns images, and nothing else. Leave it out.")
        if manifold and not isinstance(getattr(backbone, "blocks", None), nn.Sequential):
            raise UsageError("method.manifold needs a backbone of convolutional blocks, such as conv4 or wrn28_10.")
        self.manifold, self.turn = manifold, nn.Linear(setup.features, _TURNS) if rotation else None

    def idle_options(self) -> dict[str, str]:
        if self.backbone.is_frozen:
            options = ("classifier", "scale", "label_smoothing", "mixup", "manifold", "rotation")
            return dict.fromkeys(options, "the backbone is frozen, so no classifier is pretrained")
        idle = {"scale": "method.classifier is linear"} if self.head.kind == "linear" else {}
        return idle | ({} if self.mixup else {"manifold": "method.mixup is 0"})

    def loss(self, episode: Episode, query_labels: Tensor) -> Tensor:
        loss = super().loss(episode, query_labels)
        if self.turn is None:
            return loss
        count = max(1, query_labels.numel() // _TURNS)
        images, labels = episode.query.flatten(0, 1)[:count], query_labels.flatten()[:count]
        features = self.backbone(torch.cat([images.rot90(turns, (2, 3)) for turns in range(_TURNS)]))
        turns = torch.arange(_TURNS * count, device=labels.device) // count
        of_classes = self.class_loss(features, labels.repeat(_TURNS), episode.among)
        return loss + (of_classes + F.cross_entropy(self.turn(features), turns)) / 2

    def blended_features(self, inputs: Tensor, share: Tensor) -> Tensor:
        if not self.manifold:
            return super().blended_features(inputs, share)
        blocks = list(self.backbone.get_submodule("blocks").children())[-_BLENDED_BLOCKS:]
        # Every depth blends, all but one by a share of 0, so that the host need not know which.
        depths = torch.arange(len(blocks) + 1, device=share.device)
        first, *later = share * (depths == torch.randint(len(depths), (), device=share.device))
        with ExitStack() as hooks:
            for block, its_share in zip(blocks, later, strict=True):
                hooks.enter_context(block.register_forward_hook(partial(_blended_output, its_share)))
            return super().blended_features(inputs, first)

    def classify(self, episode: Episode) -> Tensor:
        return among_present(cosines(episode.query, class_means(episode)), episode)


def _blended_output(share: Tensor, _block: nn.Module, _inputs: object, maps: Tensor) -> Tensor:
    return blended(maps, share)
