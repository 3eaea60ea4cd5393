"""One HTML page of thumbnails: each class's support images, beside the queries that were given its name."""

import heapq
import io
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import PurePath
from typing import Any, NamedTuple

from PIL import Image, ImageOps

from fewshot.data.decode import in_colour
from fewshot.data.source import Picture
from fewshot.errors import UsageError
from fewshot.inference.classifier import Classifier, Prediction
from fewshot.pages import render

NONE_OF_THESE = "(none of these)"
_MOST_SUPPORTS, _MOST_QUERIES = 8, 48
_SIZE = 112


class _Thumbnail(NamedTuple):
    name: str  # of the file, without its folders: the page may be passed on
    jpeg: bytes
    confidence: str


class ContactSheet:
    """Keeps the least confident queries of each class, where the mistakes are, so its size is bounded."""

    def __init__(self, classifier: Classifier) -> None:
        self._support: dict[str, list[Any]] = {name: [] for name in classifier.classes}
        for picture in classifier.support.given:
            self._support[picture.class_name].append(picture)
        self._shots = Counter(example.class_name for example in classifier.support.examples)
        self._kept: dict[str, list[tuple[float, int, Picture]]] = defaultdict(list)
        self._counts: Counter[str] = Counter()

    def add(self, query: Any, answer: Prediction) -> None:
        label = answer.label if answer.label in self._support or not answer.label else next(iter(answer.probabilities))
        self._counts[label] += 1
        push = heapq.heappush if len(self._kept[label]) < _MOST_QUERIES else heapq.heappushpop
        push(self._kept[label], (1 - answer.confidence, -self._counts[label], query))

    def page(self) -> str:
        names = [*self._support, *[""] * bool(self._counts[""])]
        return render("contact_sheet.html", size=_SIZE, classes=map(self._shown, names))

    def _shown(self, name: str) -> dict[str, object]:
        support, kept = self._support.get(name, []), sorted(self._kept[name], reverse=True)
        return {
            "name": name or NONE_OF_THESE,
            "supports": self._shots[name],
            "queries": self._counts[name],
            "shown_supports": list(_thumbnails([(picture, "") for picture in support[:_MOST_SUPPORTS]])),
            "shown_queries": list(
                _thumbnails([(picture, f"{1 - doubt:.0%}" * bool(name)) for doubt, _, picture in kept])
            ),
        }


def _thumbnails(captioned: Sequence[tuple[Picture, str]]) -> Iterator[_Thumbnail]:
    for picture, confidence in captioned:
        with suppress(UsageError):
            whole = ImageOps.pad(Image.fromarray(in_colour(picture)), (_SIZE, _SIZE), color="white")
            whole.save(jpeg := io.BytesIO(), "JPEG")
            yield _Thumbnail(PurePath(picture.origin).name, jpeg.getvalue(), confidence)
