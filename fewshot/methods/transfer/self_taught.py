import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fewshot.config.options import Count, Fraction
from fewshot.errors import UsageError
from fewshot.methods.base import Backbone, EmbeddingMethod, Episode, Setup
from fewshot.methods.geometry import among_present, class_means, cosines


class SelfTaught(EmbeddingMethod):
    """Self-taught learning (Raina et al. 2007): a representation from unlabelled images, for a few labelled ones.

    The backbone is the encoder of a denoising autoencoder (Vincent et al. 2008). It sees an image under a random affine
    map, whose entries move by up to `warp`, and with the share `noise` of its pixels at zero. A decoder must give the
    image as it was, at up to `size` pixels a side, by squared error. At test, a query takes the nearest class mean by
    cosine, as with `prototypes`.

    Departure: Raina et al. learn a sparse code, and not an autoencoder.
    """

    def __init__(
        self,
        backbone: Backbone,
        setup: Setup,
        *,
        hidden: Count = 256,  # of the decoder
        size: Count = 32,  # the image is reconstructed at this size, at most
        warp: Fraction = 0.2,  # the encoder sees the image under an affine map, whose entries move by up to this
        noise: Fraction = 0.0,  # and with this share of its pixels at zero
    ) -> None:
        super().__init__(backbone, setup)
        if not setup.input_shape:
            raise UsageError("method=self_taught reconstructs images. For unlabelled text, use dataset=smlmt.")
        self.trains_on = "nothing" if backbone.is_frozen else "unlabelled"
        self.warp, self.noise, self.size = warp, noise, min(size, setup.input_shape[-1])
        values = math.prod([setup.input_shape[0], self.size, self.size])
        self.decoder = nn.Sequential(nn.Linear(setup.features, hidden), nn.ReLU(), nn.Linear(hidden, values))

    def loss(self, episode: Episode, query_labels: Tensor) -> Tensor:
        assert episode.unlabelled is not None
        images = episode.unlabelled[0]
        return F.mse_loss(
            self.decoder(self.embed(self._corrupted(images))), F.adaptive_avg_pool2d(images, self.size).flatten(1)
        )

    def classify(self, episode: Episode) -> Tensor:
        return among_present(cosines(episode.query, class_means(episode)), episode)

    def _corrupted(self, images: Tensor) -> Tensor:
        moves = images.new_empty(len(images), 2, 3).uniform_(-self.warp, self.warp)
        grid = F.affine_grid(torch.eye(2, 3, device=moves.device) + moves, list(images.shape), align_corners=False)
        warped = F.grid_sample(images, grid, padding_mode="border", align_corners=False)
        return warped * (torch.rand_like(images[:, :1]) >= self.noise)
