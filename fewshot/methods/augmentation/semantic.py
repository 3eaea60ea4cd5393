import torch
from torch import Tensor
from torch.nn import functional as F

from fewshot.config.options import Count, Natural, NonNegative, Positive
from fewshot.methods.augmentation.base import Augmenting
from fewshot.methods.base import Backbone, Episode, Setup, Traits
from fewshot.methods.geometry import same_class, squared_distances
from fewshot.methods.parts import perceptron


class SemanticAugmentation(Augmenting):
    """Semantic feature augmentation (Chen et al. 2018, arXiv 1804.05298).

    An encoder maps a feature to its class's vector, such as that of its name, and a decoder maps back. Both learn by
    squared error. At test a support example is encoded, moved by Gaussian noise whose length is `spread` times its
    distance to the nearest other class, and decoded.

    `scrambled` is the control: each class gets a random vector of its own, which carries no meaning.

    Departures: only the backbone's last features are used, where the paper has four depths. Its second kind of noise,
    from nearby words, is left out.
    """

    traits = Traits(classes_from="support and vectors", test_options=(*Augmenting.traits.test_options, "spread"))

    def __init__(
        self,
        backbone: Backbone,
        setup: Setup,
        *,
        samples: Natural = 4,  # made for each class
        noise: NonNegative = 0.0,  # above 0, a control: this much Gaussian noise in the generator's place
        inverse_penalty: Positive = 1.0,  # C, of the logistic regression
        hidden: Count = 512,
        spread: NonNegative = 0.15,  # of the noise, as a share of the distance to the nearest other class
        scrambled: bool = False,  # a control: random class vectors
    ) -> None:
        super().__init__(backbone, setup, samples, noise, inverse_penalty)
        self.spread, self.scrambled, size = spread, scrambled, setup.vector_size or 1
        self.encoder, self.decoder = perceptron(setup.features, hidden, size), perceptron(size, hidden, setup.features)

    def generator_loss(self, episode: Episode, query_labels: Tensor) -> Tensor:
        assert episode.class_vectors is not None
        vectors = F.normalize(episode.class_vectors.to(episode.query.dtype), dim=-1)
        if self.scrambled:
            vectors = F.normalize((1000 * (vectors + 1).cumsum(-1)).sin(), dim=-1)
        targets = vectors.take_along_dim(query_labels[..., None], 1) * vectors.shape[-1] ** 0.5
        codes = self.encoder(episode.query)
        return F.mse_loss(codes, targets) + F.mse_loss(self.decoder(codes), episode.query)

    def made(self, episode: Episode, each: int) -> Tensor:
        codes, is_other = self.encoder(episode.support), ~same_class(episode, episode.support_labels)
        nearest = squared_distances(codes, codes).where(is_other, torch.inf).amin(-1).nan_to_num(posinf=0).relu().sqrt()
        directions = F.normalize(self.gaussian(codes, each, codes.shape[-1]), dim=-1)
        return self.decoder(codes[:, :, None] + self.spread * nearest[..., None, None] * directions)
