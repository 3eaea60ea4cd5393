"""An optimiser is judged by the loss of the network that it trains, over all of its steps."""

from torch import Tensor

from fewshot.data.episode import Episode
from fewshot.data.split import Split
from fewshot.methods.base import Optimiser
from fewshot.protocols.further_test import FurtherTest


class Optimisation(FurtherTest):
    """The likelihood is exp(-mean loss): the geometric mean of the probability of the right class."""

    name = "optimisation"
    measures = ("training likelihood",)
    selects = True

    def measure(self, episode: Episode, labels: Tensor, numbers: range, split: Split) -> Tensor:
        assert isinstance(self.method, Optimiser)
        return (-self.method.training_losses(episode).mean(1, keepdim=True)).exp()
