from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

import torch
from torch import Tensor, nn

from fewshot.config.options import Natural, Positive
from fewshot.errors import UsageError
from fewshot.methods.base import Backbone, Setup, Traits
from fewshot.methods.functional import run_with
from fewshot.methods.inner_loop import Parameters
from fewshot.methods.transfer.base import Network, Transfer, untrained_weights


class Progressive(Transfer):
    """Progressive networks (Rusu et al. 2016, arXiv 1606.04671): a new column learns beside the source's frozen one.

    The new column is the backbone's layout with untrained weights. Its block i + 1 reads h_i + U_i s_i, where h_i and
    s_i are the outputs of block i in the new and the source column, and U_i is a learned [channels, channels] matrix.
    The classifier reads both columns' features. Nothing of the source column moves, so nothing is forgotten.

    Departures: a lateral connection is linear, starts at zero, and joins before the next block's convolution. Each
    task gets one new column, beside the one of the source.
    """

    traits = Traits(test_options=("inner_steps", "inner_lr"))

    def __init__(
        self,
        backbone: Backbone,
        setup: Setup,
        *,
        inner_steps: Natural = 30,  # of Adam, on the whole support set
        inner_lr: Positive = 1e-3,
    ) -> None:
        super().__init__(backbone, setup, inner_steps, inner_lr)
        if not isinstance(blocks := getattr(backbone, "blocks", None), nn.Sequential):
            raise UsageError("method=progressive needs a backbone of convolutional blocks, such as conv4 or resnet12.")
        self._joined = list(blocks)[:-1]

    def network(self, like: Tensor) -> tuple[Parameters, Network]:
        column, everything = untrained_weights(self.backbone), set(self.backbone.parameters())
        source_maps = self.source_column(like)[1]
        laterals = {f"lateral{n}": like.new_zeros(maps.shape[1], maps.shape[1]) for n, maps in enumerate(source_maps)}

        def features(parameters: Parameters, inputs: Tensor) -> Tensor:
            source_features, source_maps = self.source_column(inputs)

            def join(number: int, maps: Tensor) -> Tensor:
                return maps + (source_maps[number].movedim(1, -1) @ parameters[f"lateral{number}"].T).movedim(-1, 1)

            with self._after_each_block(join):
                own = self.with_new_blocks({name: parameters[name] for name in column}, inputs, everything, len(like))
            return torch.cat([nn.functional.normalize(each) for each in (source_features, own)], dim=-1)

        return column | laterals, features

    def source_column(self, inputs: Tensor) -> tuple[Tensor, list[Tensor]]:
        """Its features, and the outputs of all blocks but the last."""
        outputs: list[Tensor] = []
        with self._after_each_block(lambda _, maps: outputs.append(maps)):
            return run_with(self.backbone, {}, inputs), outputs

    @contextmanager
    def _after_each_block(self, act: Callable[[int, Tensor], Tensor | None]) -> Iterator[None]:
        with ExitStack() as hooks:
            for block in self._joined:
                hooks.enter_context(block.register_forward_hook(lambda b, _, maps: act(self._joined.index(b), maps)))
            yield
