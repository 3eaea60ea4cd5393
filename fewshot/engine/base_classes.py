"""The pass over the base classes that some methods need, once their backbone is trained."""

import numpy as np
import torch

from fewshot.data.loader import Loader
from fewshot.data.split import Split
from fewshot.engine.whole_set import embed_examples
from fewshot.methods.base import EmbeddingMethod, Method


@torch.no_grad()
def show_base_classes(method: Method, loader: Loader, split: Split | None) -> None:
    if not isinstance(method, EmbeddingMethod) or not method.traits.base_examples or not split:
        return
    # Each class's last examples, as `train.held_out` keeps back its first.
    examples = np.flatnonzero(
        (split.starts + split.sizes)[split.labels] - np.arange(len(split)) <= method.traits.base_examples
    )
    method.study_base_classes(embed_examples(method, loader, split, examples), loader.tensor(split.labels[examples]))
