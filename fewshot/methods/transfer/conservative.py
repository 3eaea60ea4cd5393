from functools import partial
from typing import Literal

from torch import Tensor
from torch.nn import functional as F

from fewshot.config.options import Natural, NonNegative, Positive
from fewshot.errors import UsageError
from fewshot.methods.base import Backbone, Setup, Traits
from fewshot.methods.functional import run_with
from fewshot.methods.inner_loop import Parameters
from fewshot.methods.transfer.base import Network, Transfer


class Conservative(Transfer):
    """Fine-tuning that is held near the source model, so that a few examples cannot undo it.

    `hold=outputs` adds strength * the mean of |f(x) - f0(x)|^2 over the support set, on features of unit length (after
    Li and Hoiem 2016, arXiv 1606.09282). `parameters` adds strength * |w - w0|^2 (Li, Grandvalet and Davoine 2018,
    arXiv 1802.01483). `layers` moves only the last `blocks`.

    Departure: the outputs are the backbone's features, where Li and Hoiem keep the source classifier's probabilities.
    """

    traits = Traits(test_options=("hold", "strength", "blocks", "inner_steps", "inner_lr"))

    def __init__(
        self,
        backbone: Backbone,
        setup: Setup,
        *,
        # outputs, parameters, or layers (only the last ones move)
        hold: Literal["outputs", "parameters", "layers"] = "parameters",
        strength: NonNegative = 0.1,  # of the penalty on outputs or parameters
        blocks: Natural = 1,  # that move, with hold=layers
        inner_steps: Natural = 30,  # of Adam, on the whole support set
        inner_lr: Positive = 1e-3,
    ) -> None:
        super().__init__(backbone, setup, inner_steps, inner_lr)
        self.hold, self.strength, self.blocks = hold, strength, blocks
        if hold == "layers" and blocks > len(backbone.parameter_blocks()):
            raise UsageError(f"The backbone has {len(backbone.parameter_blocks())} blocks. Lower method.blocks.")

    def idle_options(self) -> dict[str, str]:
        return {"strength" if self.hold == "layers" else "blocks": f"method.hold is {self.hold}"}

    def network(self, like: Tensor) -> tuple[Parameters, Network]:
        blocks = self.backbone.parameter_blocks()[::-1][: self.blocks if self.hold == "layers" else None]
        moved = self.named(value for block in blocks for value in block if value.requires_grad)
        return moved, partial(run_with, self.backbone)

    def penalty(self, parameters: Parameters, features: Tensor, first_features: Tensor) -> Tensor | float:
        if self.hold == "outputs":
            return self.strength * (F.normalize(features) - F.normalize(first_features)).square().sum(-1).mean()
        if self.hold == "parameters":
            source = dict(self.backbone.named_parameters())
            return self.strength * sum((value - source[name]).square().sum() for name, value in parameters.items())
        return 0.0
