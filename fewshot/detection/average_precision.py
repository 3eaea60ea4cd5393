"""COCO's average precision, by pycocotools."""

import io
from collections.abc import Mapping, Sequence
from contextlib import redirect_stdout
from typing import Any, NamedTuple

from fewshot import weights
from fewshot.detection.scenes import Edges, Scene
from fewshot.metrics import Metric

AP50, AP = Metric("ap50", in_percent=True), Metric("ap", in_percent=True)
MOST_BOXES = 100  # of a class in an image


class Found(NamedTuple):
    label: str
    score: float
    edges: Edges


def average_precisions(found: Mapping[Scene, Sequence[Found]], labels: Sequence[str]) -> dict[Metric, float]:
    """At an IoU of 0.5, and the mean from 0.5 to 0.95. Each is a mean over those of `labels` that the scenes have."""
    evaluation = _matched(found, labels)
    with redirect_stdout(io.StringIO()):
        evaluation.accumulate()
    precisions = evaluation.eval["precision"][..., 0, 0]  # [IoUs, recalls, classes]
    precisions = precisions[..., precisions[0, 0] >= 0]
    return {AP50: float(precisions[0].mean()), AP: float(precisions.mean())}


def hits(found: Mapping[Scene, Sequence[Found]], labels: Sequence[str]) -> list[tuple[float, bool]]:
    """Each found box's score, and whether it is right at an IoU of 0.5. Those on a crowd are left out."""
    return [
        (score, bool(match))
        for each in filter(None, _matched(found, labels).evalImgs)
        for score, match, is_ignored in zip(each["dtScores"], each["dtMatches"][0], each["dtIgnore"][0], strict=True)
        if not is_ignored
    ]


def in_cocos_form(edges: Edges) -> list[float]:
    return [edges[0], edges[1], edges[2] - edges[0], edges[3] - edges[1]]


def _matched(found: Mapping[Scene, Sequence[Found]], labels: Sequence[str]) -> Any:
    weights.require_extra("pycocotools", "detection", "Boxes")
    from pycocotools.coco import COCO
    from pycocotools.cocoeval import COCOeval

    def indexed(entries: list[tuple[int, Any, dict[str, Any]]]) -> Any:
        coco = COCO()
        annotations = [
            {"id": number, "image_id": image, "category_id": labels.index(box.label), "bbox": in_cocos_form(box.edges)}
            | more
            for number, (image, box, more) in enumerate(entries, start=1)
            if box.label in labels
        ]
        images, categories = ([{"id": number} for number in range(len(each))] for each in (found, labels))
        coco.dataset = {"images": images, "categories": categories, "annotations": annotations}
        coco.createIndex()
        return coco

    # The library ignores an object whose area is out of range, which is what VOC does with a difficult one.
    truth = [
        (image, box, {"iscrowd": int(box.kind == "crowd"), "area": -1 if box.kind == "difficult" else 1})
        for image, scene in enumerate(found)
        for box in scene.boxes
    ]
    answers = [(image, box, {"score": box.score, "area": 1}) for image, own in enumerate(found.values()) for box in own]
    with redirect_stdout(io.StringIO()):
        evaluation = COCOeval(indexed(truth), indexed(answers), "bbox")
        evaluation.params.areaRng, evaluation.params.maxDets = [[0, 2]], [MOST_BOXES]
        evaluation.evaluate()
    return evaluation
