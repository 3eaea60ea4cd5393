"""Scores of a method that needs no support set, on all examples of a split."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from fewshot import ranks
from fewshot.data.base import Data
from fewshot.data.batching import chunked
from fewshot.data.episode import Episode
from fewshot.data.loader import Loader
from fewshot.data.split import Split
from fewshot.engine.calibration import calibration_sums, nll_and_ece
from fewshot.engine.class_scores import ClassScore, is_undefined
from fewshot.engine.progress import Progress
from fewshot.engine.signals import stop_if_asked
from fewshot.errors import RunError
from fewshot.hashing import fingerprint
from fewshot.methods.base import EmbeddingMethod, Method
from fewshot.metrics import ACCURACY


@dataclass(frozen=True, kw_only=True)
class WholeSetScore(ClassScore):
    candidates: Sequence[str]  # the classes that an answer is chosen from

    def query_rows(self, data: Data) -> Iterator[tuple[object, ...]]:
        examples = zip(data.origins(self.split), self.split.labels, *self.answers, *self.confidences, strict=True)
        for origin, label, chosen, confidence in examples:
            name, answer = self.split.classes[label], self.candidates[chosen]
            yield 0, origin, name, answer, round(float(confidence), 4), int(name == answer)


@dataclass(frozen=True)
class Embedded:
    """A split's features, to be scored against one set of candidate classes or several."""

    method: EmbeddingMethod
    split: Split
    features: Tensor

    def logits(self, vectors: np.ndarray) -> Tensor:
        return _logits(self.method, self.features, len(vectors), vectors)

    def score(
        self,
        split_name: str,
        task: str,
        candidates: Sequence[str],
        vectors: np.ndarray | None = None,
        offsets: Tensor | float = 0,
    ) -> WholeSetScore:
        """In place of an episode, an interval counts each image; or, with class `vectors`, each class."""
        split = self.split
        logits = _logits(self.method, self.features, len(candidates), vectors) + offsets
        answers, confidences = logits.argmax(-1).numpy(), logits.softmax(-1).amax(-1).numpy()
        places = {name: place for place, name in enumerate(candidates)}
        labels = torch.tensor([places.get(name, -1) for name in split.classes])[split.labels]
        right = np.array(candidates)[answers] == np.array(split.classes)[split.labels]
        by_class = np.bincount(2 * split.labels + right, minlength=2 * len(split.classes)).reshape(-1, 2)
        return WholeSetScore(
            split_name=split_name,
            condition={"task": task, "way": len(candidates), "shot": 0, "query": len(split)},
            metric=ACCURACY,
            values=right.astype(float) if vectors is None else by_class[:, 1] / split.sizes,
            episodes_id=fingerprint([split.content_fingerprint, list(candidates), vectors is None]),
            split=split,
            by_class=by_class,
            answers=[answers],
            confidences=[confidences],
            more=nll_and_ece(calibration_sums(logits, labels)) if labels.min() >= 0 else {},
            candidates=candidates,
        )


def embed_split(method: Method, loader: Loader, split: Split) -> Embedded:
    assert isinstance(method, EmbeddingMethod)
    return Embedded(method, split, embed_examples(method, loader, split, np.arange(len(split))))


@torch.no_grad()
def embed_examples(method: EmbeddingMethod, loader: Loader, split: Split, examples: np.ndarray) -> Tensor:
    parts = []
    with Progress(f"{split.name} features", "example", len(examples)) as progress:
        for batch in chunked(range(len(examples)), loader.batching.examples_to_embed()):
            ranks.on_all(stop_if_asked)
            parts.append(method.eval().embed(loader.inputs(split, examples[batch.start : batch.stop])))
            progress.reach(batch.stop)
    return torch.cat(parts)


@torch.no_grad()
def _logits(method: EmbeddingMethod, features: Tensor, way: int, class_vectors: np.ndarray | None) -> Tensor:
    vectors = None if class_vectors is None else torch.from_numpy(class_vectors).to(features.device)[None]
    no_labels = features.new_zeros((1, 0), dtype=torch.int64)
    logits = method.classify(Episode(features[None, :0], no_labels, features[None], way, vectors))[0]
    if is_undefined(logits):
        raise RunError("The method's logits are not finite, so there is no accuracy.")
    return logits.cpu()
