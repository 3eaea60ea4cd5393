"""Boxes in COCO's, VOC's and YOLO's layouts, as labelling tools save them."""

import json
import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import takewhile
from pathlib import Path, PurePosixPath
from typing import Any, NoReturn
from urllib.parse import unquote

import yaml
from lxml import etree

from fewshot.data.cache import stamp
from fewshot.data.own_files import IMAGES, SPLIT_NAMES, all_files_below, class_name
from fewshot.data.table.text_files import text_of
from fewshot.detection.scenes import Annotation, Box, Edges, Scene
from fewshot.errors import UsageError, first_few
from fewshot.logs import log

ACCEPTED = "a folder of images with their boxes in COCO's, VOC's or YOLO's layout, or a COCO file or a data.yaml in it"
MOST_BYTES = 2**31
_NAMES_OF_CLASSES = re.compile(r"classes\.txt|_?darknet\.labels|.*\.names|.*\.ya?ml", re.IGNORECASE)
_OF_A_LAYOUT = re.compile(rf"(?i)({'|'.join(SPLIT_NAMES)})\d*|.*images?( set)?|segmentation.*|data|runs|obj_\w+_data")
_LISTS = ("classes.txt", "train.txt", "val.txt", "valid.txt", "test.txt")
_YOLO_LINE = rb"\A\W*\d+[ \t]+[\d.]+\s"
PREDICTED = "Boxes that fewshot predict found"  # in the info of our own COCO files, which are nobody's labels
_SNIFFED_BYTES = 2**16


def read_scenes(root: Path) -> tuple[str, list[Scene]]:
    """With the name of their layout. They are in the order of their contents, and each image stands once."""
    if not root.exists() or not (found := (files := _Files(root)).layout()):
        raise UsageError(f"There are no boxes in {root}. It must be {ACCEPTED}.")
    layout, read = found
    annotations, scenes, faults = list(read()), dict[str, Scene](), list[str]()
    for annotation in annotations:
        try:
            scene = Scene.of(annotation)
        except UsageError as error:
            faults.append(str(error))
            continue
        scenes[scene.digest] = scenes.get(scene.digest, scene).joined(scene)
    if faults := [*dict.fromkeys(files.faults + faults)]:
        raise UsageError(first_few(faults, 20, separator="\n"))
    if not any(scene.objects(scene.labels) for scene in scenes.values()):
        raise UsageError(f"The images in {root} have no box.")
    log.info("Read the boxes of %d images in %s's layout.", len(scenes), layout.upper())
    others = sorted(map(str, set(files.images) - {each.image for each in annotations}))
    if others and (root.is_dir() or layout == "yolo"):
        log.info("Passing over images that no annotation names: %s", first_few(others, 3))
    return layout, [scenes[digest] for digest in sorted(scenes)]


def holds_boxes(root: Path) -> bool:
    """Not a folder for each class, whatever lies beside its images."""
    if not root.is_dir():
        return root.suffix.lower() in (".yaml", ".yml") or (root.is_file() and _is_coco(root))
    files = _Files(root)
    folders = {parts[0] for image in files.images if (parts := image.relative_to(root).parts)[1:]}
    return bool(files.images) and sum(not _OF_A_LAYOUT.fullmatch(name) for name in folders) < 2 and bool(files.layout())


class _Files:
    def __init__(self, root: Path) -> None:
        self.root, self.faults = root, list[str]()
        self.folder = root if root.is_dir() else root.parent
        if not root.is_dir() and root.parent.name.lower() == "annotations":
            self.folder = root.absolute().parents[1]
        self.all = all_files_below(self.folder)
        self.images = list(filter(IMAGES.has, self.all))

    def layout(self) -> tuple[str, Callable[[], Iterator[Annotation]]] | None:
        named = self.all if self.root.is_dir() else [self.root]
        coco = [path for path in filter(_is_coco, named) if path == self.root or not _has(path, PREDICTED.encode())]
        if coco:
            return "coco", lambda: (each for path in coco for each in self._coco(path))
        if voc := [path for path in named if path.suffix.lower() == ".xml" and _has(path, rb"<annotation[\s>]")]:
            voc += [path for path in named if path.suffix.lower() == ".xml" and not _has(path, rb"\S")]  # to be named
            return "voc", lambda: (each for path in voc for each in self._voc(path))
        if cvat := [
            path for path in named if path.suffix.lower() == ".xml" and _has(path, rb"<annotations>\s*<version")
        ]:
            return "cvat", lambda: _refused(f"{cvat[0]} is in CVAT's own layout. Export as COCO, Pascal VOC or YOLO.")
        names = [path for path in named if _NAMES_OF_CLASSES.fullmatch(path.name)]
        names = [path for path in names if "y" not in path.suffix.lower() or _has(path, rb"names\s*:")]
        return ("yolo", lambda: self._yolo(names)) if names or any(map(self._label_of, self.images)) else None

    def _coco(self, path: Path) -> Iterator[Annotation]:
        with _reading(path, "COCO's JSON"):
            content = json.loads(_text(path))
            labels = {
                str(each["id"]): "" if each["name"] is None else str(each["name"]) for each in content["categories"]
            }
            boxes: dict[str, list[Box]] = {str(image["id"]): [] for image in content["images"]}
            if len(boxes) < len(content["images"]):
                raise ValueError("two images have one id")
            for each in content["annotations"]:
                if "segments_info" in each:  # panoptic: its boxes are also of sky and grass
                    return
                left, top, width, height = map(float, each["bbox"])
                flags = (each.get("attributes") or {}) | each
                is_difficult = _is_set(flags.get("difficult")) or _is_set(flags.get("ignore"))
                kind: Any = "crowd" if _is_set(each.get("iscrowd")) else "difficult" if is_difficult else "object"
                edges = _around((left, top, left + width, top + height), float(flags.get("rotation") or 0))
                boxes[str(each["image_id"])].append(Box(labels[str(each["category_id"])], edges, kind))
            for image in content["images"]:
                if file := self._image(str(image["file_name"]), path):
                    frame = _frame(image.get("width"), image.get("height"))
                    yield Annotation(file, boxes[str(image["id"])], f"{path}, at {file.name},", frame)

    def _voc(self, path: Path) -> Iterator[Annotation]:
        with _reading(path, "VOC's XML"):
            parser = etree.XMLParser(resolve_entities=False, no_network=True)
            tree = etree.fromstring(re.sub(r"^\s*<\?xml.*?\?>", "", _text(path)), parser)
            boxes = []
            for each in tree.findall("object"):
                edges: Any = tuple(_number(each.findtext(f"bndbox/{end}")) for end in ("xmin", "ymin", "xmax", "ymax"))
                edges = _around(edges, _number(each.findtext("attributes/attribute[name='rotation']/value") or "0"))
                kind: Any = "difficult" if _is_set(each.findtext("difficult")) else "object"
                boxes.append(Box(each.findtext("name") or "", edges, kind))
            # Files are renamed in pairs more often than the name inside is kept true.
            twins = self._by_stem.get(class_name(path.stem))
            if (
                file := self._nearest(twins, path.stem, path)
                if twins
                else self._image(tree.findtext("filename") or path.stem, path)
            ):
                yield Annotation(
                    file, boxes, str(path), _frame(tree.findtext("size/width"), tree.findtext("size/height"))
                )

    def _yolo(self, files_of_names: Sequence[Path]) -> Iterator[Annotation]:
        """An image without a file of labels has no object, unless none in its folder has one."""
        lists = {path: _class_names(path) for path in files_of_names}
        if not lists:
            raise UsageError(
                f"{self.root} has YOLO's labels, and no classes.txt or data.yaml that names their classes."
            )
        names = next(iter(lists.values()))
        if other := next((path for path, own in lists.items() if own != names), None):
            raise UsageError(f"{files_of_names[0]} and {other} name the classes differently. Remove the wrong one.")
        labels = {image: self._label_of(image) for image in self.images}
        labelled, used = {image.parent for image, label in labels.items() if label}, set(labels.values())
        if lost := [
            str(path) for path in self.all if path.suffix == ".txt" and path not in used and _has(path, _YOLO_LINE)
        ]:
            log.warning("These have boxes, and are passed over, as their images are not found: %s", first_few(lost))
        has_keypoints = any(_has(path, rb"kpt_shape\s*:") for path in files_of_names)
        for image, label in labels.items():
            if image.parent not in labelled:
                continue
            boxes = []
            for number, line in enumerate(_text(label).splitlines() if label else (), start=1):
                with _reading(f"{label}, line {number},", "a class's number and a box in shares of the image"):
                    boxes += [_yolo_box(line.split()[: 5 if has_keypoints else None], names)] if line.strip() else []
            yield Annotation(image, boxes, str(label), are_shares=True)

    def _label_of(self, image: Path) -> Path | None:
        parts = image.relative_to(self.folder).with_suffix(".txt").parts
        mirrored = [(*parts[:at], "labels", *parts[at + 1 :]) for at, part in enumerate(parts) if part == "images"]
        places = (self.folder.joinpath(*each) for each in (*reversed(mirrored), parts, ("labels", *parts)))
        known = (path for path in places if path in self._known)
        return next((path for path in known if path.name not in _LISTS or _has(path, _YOLO_LINE)), None)

    def _image(self, name: str, named_in: Path) -> Path | None:
        """Tools store paths of the machine that they ran on, so only the end of one counts."""
        wanted = PurePosixPath(class_name(name.replace("\\", "/")))
        found = [path for path in self._by_stem.get(wanted.stem, ()) if path.suffix.lower() == wanted.suffix.lower()]
        if not (found := found or self._by_stem.get(wanted.name, [])):
            if unquote(name) != name:  # Label Studio stores an address
                return self._image(unquote(name), named_in)
            self.faults.append(f"{named_in} names the image {name}, which is not in {self.folder}.")
            return None
        return self._nearest(found, str(wanted), named_in)

    def _nearest(self, found: Sequence[Path], name: str, named_in: Path) -> Path | None:
        def closeness(path: Path) -> tuple[int, bool, int]:
            as_named = _shared(path.parent.parts[::-1], PurePosixPath(name).parent.parts[::-1])
            is_its_split = path.parent.name in (*re.split(r"[_.]", named_in.name), named_in.parent.name)
            return as_named, is_its_split, _shared(path.parts, named_in.parts)

        best, *others = sorted(found, key=closeness, reverse=True)
        if others and closeness(others[0]) == closeness(best) and others[0].read_bytes() != best.read_bytes():
            self.faults.append(f"{named_in} names the image {name}, which may be {best} or {others[0]}.")
            return None
        return best

    @cached_property
    def _known(self) -> set[Path]:
        return set(self.all)

    @cached_property
    def _by_stem(self) -> dict[str, list[Path]]:
        found = defaultdict(list)
        for path in self.images:
            if not path.parent.name.startswith("Segmentation"):  # VOC's masks
                found[class_name(path.stem)].append(path)
        return found


def _around(edges: Edges, degrees: float) -> Edges:
    """The upright box around one that CVAT has turned about its centre."""
    (left, top, right, bottom), angle = edges, math.radians(degrees)
    cos, sin, width, height = abs(math.cos(angle)), abs(math.sin(angle)), right - left, bottom - top
    wider, higher = (width * cos + height * sin - width) / 2, (width * sin + height * cos - height) / 2
    return left - wider, top - higher, right + wider, bottom + higher


def _refused(message: str) -> NoReturn:
    raise UsageError(message)


def _shared(one: Sequence[str], other: Sequence[str]) -> int:
    return sum(takewhile(bool, map(str.__eq__, one, other)))


def _yolo_box(words: Sequence[str], names: dict[int, str]) -> Box:
    """A centre and a size, perhaps with a confidence; or the corners of an outline."""
    number, *shares = map(_number, words)
    if number not in names:
        raise ValueError(f"the class {number:g} has no name")
    if max(map(abs, shares)) > 2:
        raise ValueError("its numbers look like pixels")
    if len(shares) in (4, 5):
        x, y, width, height = shares[:4]
        return Box(names[int(number)], (x - width / 2, y - height / 2, x + width / 2, y + height / 2))
    if len(shares) < 6 or len(shares) % 2:
        raise ValueError(f"it has {len(words)} numbers")
    return Box(names[int(number)], (min(shares[::2]), min(shares[1::2]), max(shares[::2]), max(shares[1::2])))


def _class_names(path: Path) -> dict[int, str]:
    with _reading(path, "a list of class names"):
        if "y" not in path.suffix.lower():
            return dict(enumerate(line.strip() for line in _text(path).rstrip().splitlines()))
        names = yaml.load(_text(path), yaml.BaseLoader)["names"]  # which leaves 'no' and 010 as text
        pairs = names.items() if isinstance(names, dict) else enumerate(names if isinstance(names, list) else None)  # type: ignore[arg-type]
        return {int(number): name.strip() for number, name in pairs}


def _is_coco(path: Path) -> bool:
    return path.suffix.lower() == ".json" and _has(
        path, rb'\A[^\w\[{]*\{.*"(images|annotations|categories)"\s*:\s*\[\s*[{\]]'
    )


def _has(path: Path, pattern: bytes) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return bool(re.search(pattern, file.read(_SNIFFED_BYTES).replace(b"\0", b""), re.DOTALL))


def _text(path: Path) -> str:
    if stamp(path)[1] > MOST_BYTES:
        raise UsageError(f"{path} is over {MOST_BYTES >> 30} GiB, the limit for a file of boxes.")
    return text_of(path, path.read_bytes())


def _number(text: str | None) -> float:
    if text is None:
        raise ValueError("a box lacks an edge")
    return float(text.replace(",", "."))


def _frame(width: Any, height: Any) -> tuple[float, float] | None:
    """Some tools write 0."""
    frame = _number(str(width or 0)), _number(str(height or 0))
    return frame if min(frame) > 0 else None


def _is_set(flag: object) -> bool:
    return str(flag).strip().lower() in ("1", "true", "yes")


@contextmanager
def _reading(place: object, form: str) -> Iterator[None]:
    try:
        yield
    except (KeyError, ValueError, TypeError, AttributeError, RecursionError, etree.LxmlError, yaml.YAMLError) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else " ".join(str(error).split())[:200]
        raise UsageError(f"{place} is not {form}: {cause}.") from error
