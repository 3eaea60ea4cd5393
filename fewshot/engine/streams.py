"""How fast a method learns along a stream: its accuracy at a class's first, second, ... appearance."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch

from fewshot import ranks
from fewshot.data.batching import chunked
from fewshot.data.loader import Loader
from fewshot.data.sampling import EpisodeSpec, draw_episodes
from fewshot.data.split import Split
from fewshot.engine.evaluator import EmbeddedOnce
from fewshot.engine.signals import stop_if_asked
from fewshot.methods.base import StreamMethod
from fewshot.metrics import ACCURACY
from fewshot.stats import ci95

APPEARANCES = (1, 2, 5, 10)
_STREAMS_AT_ONCE = 128


@torch.no_grad()
def rows_by_appearance(
    method: StreamMethod, loader: Loader, split: Split, way: int, streams: int, seed: int
) -> list[dict[str, Any]]:
    """For each appearance, the accuracy within every stream in which some class gets that far."""
    # A stream is the first half of a shuffle. In a whole one, the last labels could be had by counting.
    spec = EpisodeSpec(way, min(2 * APPEARANCES[-1], int(split.sizes.min())), query=0)
    length, features, parts = way * spec.shot // 2, EmbeddedOnce(method.eval(), loader, split), []
    for chunk in chunked(range(streams), _STREAMS_AT_ONCE):
        ranks.on_all(stop_if_asked)
        whole, _ = features.episode(draw_episodes(split, spec, seed, chunk))
        episode = replace(whole, support=whole.support[:, :length], support_labels=whole.support_labels[:, :length])
        right = method.classify_stream(episode).argmax(-1) == episode.support_labels
        appearance = episode.membership().cumsum(1).gather(2, episode.support_labels[..., None])
        counted = appearance == torch.tensor(APPEARANCES, device=appearance.device)
        parts.append((counted & right[..., None]).sum(1).cpu().double() / counted.sum(1).cpu())
    columns = torch.cat(parts).numpy().T
    return [
        {"split": split.name, "way": way, "appearance": number, "streams": len(values), "metric": ACCURACY.name}
        | ACCURACY.entries(float(values.mean()))
        | {"ci95": ci95(values)}
        for number, column in zip(APPEARANCES, columns, strict=True)
        if len(values := column[~np.isnan(column)]) > 1
    ]
