"""A feature map as a set of local descriptors, one for each position."""

from torch import Tensor
from torch.nn import functional as F

from fewshot.methods.base import EmbeddingMethod


class DescriptorMethod(EmbeddingMethod):
    needs_feature_maps = True

    def embed(self, inputs: Tensor) -> Tensor:
        """[examples, positions, channels], each descriptor at unit length."""
        return F.normalize(self.backbone.feature_map(inputs).flatten(2).mT, dim=-1)
