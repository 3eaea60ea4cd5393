"""Scores of a method that needs no support set, on all examples of a split."""

import numpy as np
import torch
from torch import Tensor

from fewshot import ranks
from fewshot.data.episode import Episode
from fewshot.data.loader import Loader
from fewshot.data.split import Split
from fewshot.engine import chunks
from fewshot.engine.signals import stop_if_asked
from fewshot.errors import RunError
from fewshot.methods.base import EmbeddingMethod


@torch.no_grad()
def features_of(method: EmbeddingMethod, loader: Loader, split: Split) -> Tensor:
    parts = []
    for batch in chunks.chunked(range(len(split)), chunks.examples_to_embed(loader.example_shape, loader.device)):
        ranks.on_all(stop_if_asked)
        parts.append(method.eval().embed(loader.inputs(split, np.array(batch))))
    return torch.cat(parts)


@torch.no_grad()
def answers_to(
    method: EmbeddingMethod, features: Tensor, way: int, class_vectors: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Each example's label among the `way`, and its softmax."""
    vectors = None if class_vectors is None else torch.from_numpy(class_vectors).to(features.device)[None]
    no_labels = features.new_zeros((1, 0), dtype=torch.int64)
    logits = method.classify(Episode(features[None, :0], no_labels, features[None], way, vectors))[0]
    if logits.isnan().any():
        raise RunError("The method's logits are not finite, so there is no accuracy.")
    return logits.argmax(-1).cpu().numpy(), logits.softmax(-1).amax(-1).cpu().numpy()
