"""`fit` and `predict` on boxes."""

import io
import json
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from PIL import Image, ImageDraw

from fewshot.config.catalog import Catalog
from fewshot.data.decode import in_colour
from fewshot.data.source import Picture
from fewshot.data.table.writing import TABLE_SUFFIXES
from fewshot.detection.average_precision import in_cocos_form
from fewshot.detection.detector import Detected, Detector, image_files
from fewshot.detection.layouts import ACCEPTED, PREDICTED
from fewshot.detection.scenes import Scene
from fewshot.errors import RunError, UsageError
from fewshot.inference.options import KEYS
from fewshot.inference.request import Request, working
from fewshot.logs import log
from fewshot.pages import render
from fewshot.runs.csv_files import write_csv
from fewshot.runs.overwriting import publishing
from fewshot.terminal import aligned, say

Answers = Sequence[tuple[Scene, list[Detected]]]
_OF_CLASSIFIERS = (*KEYS, "classes", "keep_columns", "top_k", "to_label")
_MOST_SHOWN, _SIZE = 200, 560
_COLOURS = ("#ff2d2d", "#00e5ff", "#ffe600", "#39ff14", "#ff4df0", "#ff9100", "#ffffff", "#7a7aff")


def fit(words: Sequence[str], catalog: Catalog) -> None:
    request = Request("fit on boxes", words, ("support",), unused=_OF_CLASSIFIERS)
    if not request.path("support"):
        raise UsageError(f"fit needs support=PATH: {ACCEPTED}.")
    request.make_room(out := request.output("out", "model.fewshot"))
    with working():
        _detector(request, catalog).save(out, overwrite=request.overwrite)
    say(f"Wrote {out}")


def predict(words: Sequence[str], catalog: Catalog) -> None:
    request = Request("predict on boxes", words, ("support", "query", "sheet", "threshold"), unused=_OF_CLASSIFIERS)
    query, out = request.path("query"), request.output("out", "predictions.csv")
    sheet = request.output("sheet", "") if request.text("sheet") else None
    if not query or not (request.path("support") or request.text("model")):
        raise UsageError("predict needs support=PATH or model=FILE; and query=PATH, an image or a folder.")
    if out.suffix.lower() not in TABLE_SUFFIXES or (sheet and sheet.suffix.lower() != ".html"):
        raise UsageError("out= must name a CSV, TSV or .xlsx file, or a .json for COCO's layout; and sheet= an .html.")
    threshold, answers = _threshold(request.text("threshold")), []
    for key, path in (("out", out), ("sheet", sheet or out)):
        request.make_room(path, key)
    with working():
        files, detector = image_files(query), _detector(request, catalog)
        for scene, found in detector.answers(files, threshold):
            log.warning("%s", found) if isinstance(found, UsageError) else answers.append((scene, found))
        if not answers:
            raise UsageError("No query could be read.")
        _write(out, answers, detector.classes_, query if query.is_dir() else query.parent, request.overwrite)
        if sheet:
            page = render(
                "boxes.html",
                count=len(answers),
                images=[_drawn(*each, detector.classes_) for each in answers[:_MOST_SHOWN]],
            )
            with publishing(sheet, request.overwrite) as partial:
                partial.write_text(page, encoding="utf-8", errors="backslashreplace")
    counts = Counter(box.label for _, found in answers for box in found)
    say(aligned([["class", "boxes"], *([name, str(counts[name])] for name in detector.classes_)]))
    say(f"{sum(not found for _, found in answers)} of {len(answers)} images have no box.")
    say(f"Wrote {out}" + f" and {sheet}" * bool(sheet))
    if unread := len(files) - len(answers):
        raise RunError(f"{unread} of {len(files)} queries could not be read. They are named above, and have no row.")


def _detector(request: Request, catalog: Catalog) -> Detector:
    if (support := request.path("support")) and request.text("model"):
        raise UsageError("A saved detector takes no further boxes. Fit anew on all of them, without model=.")
    detector = Detector(*request.overrides, config_dir=next(iter(catalog.user_dirs), None))
    if support:
        say(detector.fit(support).summary())
    return detector


def _threshold(text: str | None) -> float | None:
    try:
        if text is None or 0 <= float(text) <= 1:
            return None if text is None else float(text)
    except ValueError:
        pass
    raise UsageError(f"'threshold' is a confidence from 0 to 1, and not '{text}'.")


def _write(out: Path, answers: Answers, classes: list[str], folder: Path, overwrite: bool) -> None:
    if out.suffix.lower() != ".json":
        boxes = (box for _, found in answers for box in found)
        rows = ([*box[:2], round(box.confidence, 4), *(round(edge, 1) for edge in box[3:])] for box in boxes)
        return write_csv(out, Detected._fields, rows, overwrite)
    images, annotations = [], list[dict[str, Any]]()
    for number, (scene, found) in enumerate(answers, start=1):
        name = scene.path.relative_to(folder).as_posix()
        images.append({"id": number, "file_name": name, "width": scene.size[0], "height": scene.size[1]})
        for box in found:
            place = [round(each, 1) for each in in_cocos_form(box[3:])]
            annotations.append(
                {"id": len(annotations) + 1, "image_id": number, "category_id": classes.index(box.label) + 1}
                | {
                    "bbox": place,
                    "area": round(place[2] * place[3], 1),
                    "iscrowd": 0,
                    "score": round(box.confidence, 4),
                }
            )
    categories = [{"id": number, "name": name} for number, name in enumerate(classes, start=1)]
    with publishing(out, overwrite) as partial:
        partial.write_text(
            json.dumps(
                {
                    "info": {"description": PREDICTED},
                    "images": images,
                    "categories": categories,
                    "annotations": annotations,
                }
            )
        )
    return None


def _drawn(scene: Scene, found: Sequence[Detected], classes: list[str]) -> dict[str, Any]:
    """The names stand beside the picture, where any script can be shown."""
    image = Image.fromarray(in_colour(Picture("", scene.path, str(scene.path))))
    image.thumbnail((_SIZE, _SIZE))
    pen, scale = ImageDraw.Draw(image), image.width / scene.size[0]
    for number, box in enumerate(found, start=1):
        edges, colour = [scale * edge for edge in box[3:]], _COLOURS[classes.index(box.label) % len(_COLOURS)]
        pen.rectangle(edges, outline=colour, width=2)
        pen.text((edges[0] + 3, edges[1] + 2), str(number), colour, stroke_width=1, stroke_fill="black")
    image.save(jpeg := io.BytesIO(), "JPEG", quality=85)
    return {"name": scene.path.name, "jpeg": jpeg.getvalue(), "boxes": found}
