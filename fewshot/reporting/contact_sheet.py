"""One HTML page of thumbnails: each class's support images, beside the queries that were given its name."""

import base64
import heapq
import html
import io
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from PIL import Image

from fewshot.data.decode import Pixels, decode_all
from fewshot.data.preprocessing import PixelFormat
from fewshot.data.source import Picture

_MOST_SUPPORTS, _MOST_QUERIES = 8, 48
_THUMBNAIL = PixelFormat(112, 3, keep_aspect=True)
_HEAD = f"""<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>Predictions</title>
<style>
  body {{ font: 15px/1.4 system-ui, sans-serif; color: #222; background: #fff; margin: 2rem; }}
  h2 {{ margin: 2rem 0 0; border-top: 1px solid #222; padding-top: .5rem; }}
  p {{ color: #555; margin: .5rem 0; }}
  div {{ display: flex; flex-wrap: wrap; gap: .5rem; }}
  figure {{ margin: 0; width: {_THUMBNAIL.size}px; font-size: 12px; overflow-wrap: anywhere; }}
  img {{ display: block; outline: 1px solid #ddd; }}
</style>
<h1>Predictions</h1>"""


class ContactSheet:
    """Keeps the least confident queries of each class, where the mistakes are, so its size is bounded."""

    def __init__(self, support: Sequence[Picture], classes: Sequence[str]) -> None:
        self._support: dict[str, list[Picture]] = {name: [] for name in classes}
        for picture in support:
            self._support[picture.class_name].append(picture)
        self._kept: dict[str, list[tuple[float, int, Picture]]] = defaultdict(list)
        self._counts: Counter[str] = Counter()

    def add(self, query: Picture, label: str, doubt: float) -> None:
        """`doubt` is the probability of the other classes, which keeps its digits where the confidence is 1."""
        self._counts[label] += 1
        push = heapq.heappush if len(self._kept[label]) < _MOST_QUERIES else heapq.heappushpop
        push(self._kept[label], (doubt, -self._counts[label], query))

    def page(self) -> str:
        parts = [_HEAD]
        for label, support in sorted(self._support.items()):
            kept, count = sorted(self._kept[label], reverse=True), self._counts[label]
            shown = f"the {len(kept)} least confident" if len(kept) < count else "the least confident first"
            parts += [
                f"<h2>{html.escape(label)}</h2><p>Support images: {len(support)}</p><div>",
                *_figures([(picture, "") for picture in support[:_MOST_SUPPORTS]]),
                f"</div><p>Queries given this name: {count}{f', {shown}' * (count > 1)}</p><div>",
                *_figures([(picture, f"<b>{1 - doubt:.0%}</b> ") for doubt, _, picture in kept]),
                "</div>",
            ]
        return "\n".join(parts) + "\n"


def _figures(captioned: Sequence[tuple[Picture, str]]) -> Iterator[str]:
    thumbnails = decode_all([picture for picture, _ in captioned], _THUMBNAIL)
    for (picture, pixels), (_, caption) in zip(thumbnails, captioned, strict=True):
        if isinstance(pixels, Pixels):
            jpeg, path = io.BytesIO(), html.escape(picture.origin)
            Image.frombytes("RGB", (_THUMBNAIL.size,) * 2, pixels.values).save(jpeg, "JPEG")
            image = f'<img alt="{path}" src="data:image/jpeg;base64,{base64.b64encode(jpeg.getvalue()).decode()}">'
            yield f'<figure title="{path}">{image}<figcaption>{caption}{path.rpartition("/")[2]}</figcaption></figure>'
