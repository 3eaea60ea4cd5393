from torch import Tensor, nn
from torch.nn import functional as F

from fewshot.config.options import Positive
from fewshot.methods.base import Backbone, EmbeddingMethod, Episode, Setup, Traits
from fewshot.methods.geometry import cosines


class ClassNames(EmbeddingMethod):
    """Zero-shot classification by name (Radford et al. 2021, arXiv 2103.00020).

    A logit is `scale` times the cosine between an input's features and those of the class's name. Where the backbone
    reads the names too, as an image-text model or a sentence encoder does, nothing need be trained. With any other
    class vectors, a linear map from the features to their space is learned on the base classes.
    """

    traits = Traits(classes_from="vectors", test_options=("scale",))

    def __init__(self, backbone: Backbone, setup: Setup, *, scale: Positive = 100.0) -> None:
        super().__init__(backbone, setup)
        self.scale, self.has_learned_head = scale, not setup.vectors_are_features
        # Without data there is no size, and the untrained method is refused.
        self.projection = nn.Linear(setup.features, setup.vector_size or 1) if self.has_learned_head else nn.Identity()
        self.trains_on = "examples"

    def classify(self, episode: Episode) -> Tensor:
        return self.by_name(episode)

    def by_name(self, episode: Episode) -> Tensor:
        return self.scale * self.cosines_to_names(episode.query, episode)

    def cosines_to_names(self, features: Tensor, episode: Episode) -> Tensor:
        assert episode.class_vectors is not None
        return cosines(self.projection(features), episode.class_vectors.to(features.dtype))

    def loss(self, episode: Episode, query_labels: Tensor) -> Tensor:
        return F.cross_entropy(self.by_name(episode.embedded(self.embed)).flatten(0, 1), query_labels.flatten())
