import torch
from torch import Tensor, nn

from fewshot.config.options import Positive
from fewshot.methods.base import Backbone, EmbeddingMethod, Episode, Setup
from fewshot.methods.geometry import among_present, class_means, cosines


class MetaBaseline(EmbeddingMethod):
    """Meta-Baseline (Chen, Liu, Xu, Darrell and Wang 2021, arXiv 2003.04390).

    A query's logit is a learned multiple of its cosine to the class mean. The paper trains this on episodes after
    pretraining a classifier, which is `pretrain=` here. No departure from the paper.
    """

    def __init__(
        self,
        backbone: Backbone,
        setup: Setup,
        *,
        scale: Positive = 10.0,  # where the learned multiplier starts
    ) -> None:
        super().__init__(backbone, setup)
        self.scale = nn.Parameter(torch.tensor(float(scale)))

    def classify(self, episode: Episode) -> Tensor:
        return among_present(self.scale * cosines(episode.query, class_means(episode)), episode)
