"""What a run shows in TensorBoard."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.utils.tensorboard import SummaryWriter
from torchvision.utils import make_grid

from fewshot.data.episode import Episode

_MOST_ROWS, _MOST_COLUMNS = 10, 20


class Board:
    def __init__(self, folder: Path, resumed_at: int) -> None:
        # Hides what a killed run wrote past its last checkpoint.
        self._writer = SummaryWriter(str(folder), purge_step=resumed_at + 1 if resumed_at else 0)

    def __enter__(self) -> "Board":
        return self

    def __exit__(self, *_: object) -> None:
        self._writer.close()

    def flush(self) -> None:
        self._writer.flush()

    def scalars(self, step: int, values: Mapping[str, float]) -> None:
        for name, value in values.items():
            self._writer.add_scalar(name, value, step)

    def hyperparameters(self, settings: Mapping[str, Any], metrics: Mapping[str, float], step: int) -> None:
        plain = {key: value if isinstance(value, int | float | str) else str(value) for key, value in settings.items()}
        self._writer.add_hparams(plain, dict(metrics), run_name=".", global_step=step)

    def episode(self, pixels: Episode, query_labels: Tensor) -> None:
        """The first task, a row a class: its support examples, a gap, then its queries."""
        support, query = pixels.support[0], pixels.query[0]
        gap = torch.full_like(query[:1], 0.5)
        rows = [
            torch.cat([support[pixels.support_labels[0] == label], gap, query[query_labels[0] == label]])
            for label in range(min(pixels.way, _MOST_ROWS))
        ]
        shown = torch.stack(rows)[:, :_MOST_COLUMNS]
        self._writer.add_image("episode", make_grid(shown.flatten(0, 1), nrow=shown.shape[1], pad_value=0.5), 0)
