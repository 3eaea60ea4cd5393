"""A method as a detector's head: the boxes are its support set, and the background is one more class."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import torch
from torch import Tensor
from torchvision.ops import batched_nms

from fewshot.data.episode import Episode
from fewshot.detection.average_precision import MOST_BOXES, Found
from fewshot.detection.regions import Regions
from fewshot.detection.scenes import Box, Scene
from fewshot.errors import RunError
from fewshot.methods.base import EmbeddingMethod
from fewshot.methods.once import Solutions, keeping

# Chosen on NWPU's base classes.
_BACKGROUNDS, _MOST_OVERLAP = 1024, 0.3
_CANDIDATES = 4 * MOST_BOXES
Shown = tuple[Scene, Regions, Tensor]  # with its regions' features


@dataclass(frozen=True)
class Head:
    method: EmbeddingMethod
    labels: Sequence[str]
    support: Tensor  # [examples, features]
    support_labels: Tensor  # 0 for the background, and then as `labels`
    solutions: Solutions = field(default_factory=dict)

    @staticmethod
    def of(method: EmbeddingMethod, labels: Sequence[str], shots: Sequence[tuple[Shown, Sequence[Box]]]) -> "Head":
        """A box is the region that overlaps it most. Half of the background is the regions most like those."""
        objects = torch.cat(
            [features[[regions.showing(box) for box in boxes]] for (_, regions, features), boxes in shots]
        )
        background = torch.cat(
            [features[regions.background(scene).tolist()] for (scene, regions, features), _ in shots]
        )
        if len(background) > _BACKGROUNDS:
            hard, rest = (background @ objects.T).amax(1).argsort(descending=True).tensor_split([_BACKGROUNDS // 2])
            background = background[torch.cat([hard, rest[:: len(rest) // len(hard)][: len(hard)]])]
        numbers = [1 + labels.index(box.label) for _, boxes in shots for box in boxes] + [0] * len(background)
        return Head(method, labels, torch.cat([objects, background]), torch.tensor(numbers, device=objects.device))

    def __call__(self, regions: Regions, features: Tensor) -> list[Found]:
        episode = Episode(self.support[None], self.support_labels[None], features[None], 1 + len(self.labels))
        with keeping(self.solutions):
            chances = self.method.classify(episode)[0].cpu().double().softmax(-1)[:, 1:]
        if chances.isnan().any():
            raise RunError("The method's logits are not finite, so there is no box. Lower method.inner_lr.")
        return best_boxes(regions.boxes, chances.logit(1e-15), self.labels)


def best_boxes(regions: Tensor, log_odds: Tensor, labels: Sequence[str]) -> list[Found]:
    """Of [regions, labels]: the likeliest first, without those that overlap a likelier one of their class."""
    scores, places = log_odds.cpu().float().flatten().topk(min(_CANDIDATES, log_odds.numel()))
    boxes, classes = regions[places // len(labels)], places % len(labels)
    kept = batched_nms(boxes, scores, classes, _MOST_OVERLAP)[:MOST_BOXES]
    found = zip(classes[kept].tolist(), scores[kept].tolist(), boxes[kept].tolist(), strict=True)
    return [Found(labels[label], score, tuple(edges)) for label, score, edges in found]
