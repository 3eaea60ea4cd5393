"""A method bound to one support set, of any shots, that answers any number of queries."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from fewshot.data.episode import Episode
from fewshot.engine import chunks
from fewshot.methods.base import EmbeddingMethod, Method

_MOST_EMBEDDED = 256
_MOST_HELD_OUT = 200
_MOST_FITS_TO_TEXT = 4


class Encoder:
    """Inputs -> what the method needs of each on its own: features where it can take them, else the inputs."""

    def __init__(self, method: Method, shape: Sequence[int], device: torch.device, takes_features: bool) -> None:
        self.method = method.eval()
        self._batch = min(chunks.examples_to_embed(shape, device), _MOST_EMBEDDED)
        self._embed: Callable[[Tensor], Tensor] | None = method.backbone if takes_features else None
        self.solve: Callable[[Episode], Tensor] = method
        if isinstance(method, EmbeddingMethod) and method.embeds_once:
            self._embed, self.solve = method.embed, method.classify
        self.tunes_on_text = not self._embed and not shape
        # A method that fits weights to the support set does so again for each group.
        self.queries_at_once = 256 if self._embed or method.transductive else 4096 if self.tunes_on_text else 64
        self.takes_groups_whole = method.transductive or self.tunes_on_text

    @torch.no_grad()
    def __call__(self, inputs: Tensor) -> Tensor:
        if self._embed is None:
            return inputs
        if not inputs.is_floating_point():  # sentences, whose rounding changes with their lengths anyway
            return self._embed(inputs)
        return torch.cat([self._embed(_filled(part, self._batch))[: len(part)] for part in inputs.split(self._batch)])


@dataclass(frozen=True)
class Classifier:
    encoder: Encoder
    support: Tensor  # encoded
    labels: Tensor
    way: int
    class_vectors: Tensor | None = None  # [1, way, size]

    def probabilities(self, query: Tensor) -> Tensor:
        """[queries, way], for one group of encoded queries."""
        size = len(query) if self.encoder.takes_groups_whole else self.encoder.queries_at_once
        return self._logits(slice(None), _filled(query, size))[: len(query)].double().softmax(-1)

    def held_out_answers(self, digests: Sequence[str]) -> Iterator[tuple[int, int]]:
        """Support examples by place, each with the label that the others give it. Its copies are held out with it."""
        labels = self.labels.tolist()
        for fold in self._folds(labels, digests):
            held = {digests[place] for place in fold}
            others = [place for place, digest in enumerate(digests) if digest not in held]
            if len({labels[place] for place in others}) == self.way:
                yield from zip(fold, self._logits(others, self.support[fold]).argmax(-1).tolist(), strict=True)

    def _folds(self, labels: list[int], digests: Sequence[str]) -> list[list[int]]:
        members: dict[int, dict[str, int]] = {}
        for place, (label, digest) in enumerate(zip(labels, digests, strict=True)):
            members.setdefault(label, {}).setdefault(digest, place)
        places = [list(distinct.values()) for distinct in members.values() if len(distinct) > 1]
        # A round takes one of each class, so a sample of the first rounds is balanced.
        rounds = [[own[turn] for own in places if turn < len(own)] for turn in range(_MOST_HELD_OUT)]
        if self.encoder.method.transductive:  # it needs several queries
            return [fold for fold in rounds[: max(1, _MOST_HELD_OUT // self.way)] if len(fold) > 1]
        if self.encoder.tunes_on_text:  # a fit may take minutes
            return [fold for fold in rounds[:_MOST_FITS_TO_TEXT] if fold]
        return [[place] for fold in rounds for place in fold][:_MOST_HELD_OUT]

    @torch.no_grad()
    def _logits(self, places: slice | list[int], query: Tensor) -> Tensor:
        support = self.support[places] if len(self.labels) else query[:0]
        episode = Episode(support[None], self.labels[places][None], query[None], self.way, self.class_vectors)
        return self.encoder.solve(episode)[0]


def _filled(examples: Tensor, size: int) -> Tensor:
    """Always a full batch: kernels, and so rounding, may change with the batch size."""
    return examples[torch.arange(size, device=examples.device) % len(examples)]
