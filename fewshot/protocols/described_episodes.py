"""Episodes whose classes have a vector, such as that of their name, beside their support examples."""

from collections.abc import Sequence

from torch import Tensor

from fewshot.config.schema import Settings
from fewshot.data.base import Data, Dataset
from fewshot.methods.base import Method
from fewshot.modalities.base import Modality
from fewshot.model import Model
from fewshot.protocols.class_descriptions import require_space_of_training, vectors_for, with_class_vectors
from fewshot.protocols.episodic import Episodic


class DescribedEpisodes(Episodic):
    @classmethod
    def suits(cls, method: type[Method], dataset: Dataset) -> bool:
        return method.traits.classes_from == "support and vectors"

    @classmethod
    def load_data(
        cls, settings: Settings, method: type[Method], modality: Modality, dataset: Dataset, source: Dataset | None
    ) -> Data:
        data = super().load_data(settings, method, modality, dataset, source)
        return with_class_vectors(data, settings, as_attributes=method.traits.classes_from == "attributes")

    @classmethod
    def unused_keys(cls, settings: Settings) -> dict[str, str]:
        return {key: reason for key, reason in super().unused_keys(settings).items() if key != "class_vectors.*"}

    @classmethod
    def class_vectors(cls, model: Model, dataset: Dataset, names: Sequence[str]) -> Tensor:
        return vectors_for(names, model, dataset)

    def check(self, split: str) -> None:
        require_space_of_training(self.model, self.data.vector_space)
        super().check(split)
