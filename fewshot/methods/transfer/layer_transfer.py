from typing import Literal

from torch import Tensor

from fewshot.config.options import Natural, Positive
from fewshot.errors import UsageError
from fewshot.methods.base import Backbone, Setup, Traits
from fewshot.methods.inner_loop import Parameters
from fewshot.methods.transfer.base import Network, Transfer, untrained_weights


class LayerTransfer(Transfer):
    """Yosinski et al. 2014 (arXiv 1411.1792): copy some of the source's blocks, and learn the rest on the target.

    The `copied_blocks` at the `first` or `last` end stay as they are or, with `tune`, move too. The others start
    untrained. With none copied, this is training from scratch.

    Departure: the target is a support set, not half of ImageNet.
    """

    traits = Traits(test_options=("copied_blocks", "end", "tune", "inner_steps", "inner_lr"))

    def __init__(
        self,
        backbone: Backbone,
        setup: Setup,
        *,
        copied_blocks: Natural | None = None,  # null: all but one; 0 trains from scratch
        end: Literal["first", "last"] = "first",  # copy the first or the last blocks
        tune: bool = False,  # the copied blocks move too
        inner_steps: Natural = 30,  # of Adam, on the whole support set
        inner_lr: Positive = 1e-3,
    ) -> None:
        super().__init__(backbone, setup, inner_steps, inner_lr)
        blocks = len(backbone.parameter_blocks())
        self.copied = max(blocks - 1, 0) if copied_blocks is None else copied_blocks
        self.end, self.tune = end, tune
        if self.copied > blocks:
            raise UsageError(f"The backbone has {blocks} blocks. Lower method.copied_blocks.")

    def network(self, like: Tensor) -> tuple[Parameters, Network]:
        blocks = self.backbone.parameter_blocks()[:: 1 if self.end == "first" else -1]
        new = {value for block in blocks[self.copied :] for value in block}
        tuned = self.named(value for value in self.backbone.parameters() if self.tune and value.requires_grad)
        untrained = untrained_weights(self.backbone)
        start = tuned | {name: untrained[name] for name in self.named(new)}
        return start, lambda weights, inputs: self.with_new_blocks(weights, inputs, new, len(like))
