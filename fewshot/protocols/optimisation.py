"""An optimiser is judged by the loss of the network that it trains, over all of its steps."""

from typing import ClassVar

from torch import Tensor

from fewshot.data.base import Dataset
from fewshot.data.episode import Episode
from fewshot.data.split import Split
from fewshot.methods.base import Method, Optimiser
from fewshot.metrics import LIKELIHOOD
from fewshot.protocols.on_features import OnFeatures


class Optimisation(OnFeatures):
    """The likelihood is exp(-mean loss): the geometric mean of the probability of the right class."""

    name, is_default = "optimisation", True
    measures: ClassVar = {LIKELIHOOD.name: LIKELIHOOD}
    selects_on = LIKELIHOOD.name

    @classmethod
    def suits(cls, method: type[Method], dataset: Dataset) -> bool:
        return super().suits(method, dataset) and issubclass(method, Optimiser)

    def measure(self, episode: Episode, labels: Tensor, numbers: range, split: Split) -> Tensor:
        assert isinstance(self.method, Optimiser)
        return (-self.method.training_losses(episode).mean(1, keepdim=True)).exp()
