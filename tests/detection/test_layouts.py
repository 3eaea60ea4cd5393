import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps

from fewshot.detection.layouts import holds_boxes, read_scenes
from fewshot.detection.scenes import Annotation, Box, Scene
from fewshot.errors import UsageError
from tests.support import noise

WIDTH, HEIGHT = 60, 40
BOXES = {"a": [("no", 3, 4, 30.5, 20), ("café", 10, 10, 70, 45)], "b": [("café", 0, 0, 5, 7)], "empty": []}
NAMES = ["no", "café"]


def images_in(folder):
    Path(folder).mkdir(parents=True, exist_ok=True)
    for seed, name in enumerate(BOXES):
        Image.fromarray(noise(seed, WIDTH)[:HEIGHT]).save(f"{folder}/{name}.png")


def coco(file="coco/annotations/instances.json", folder="coco/images", prefix="", boxes=BOXES, **more):
    images_in(folder)
    listed = [(number, box) for number, own in enumerate(boxes.values()) for box in own]
    content = {
        "images": [
            {"id": n, "file_name": f"{prefix}{name}.png", "width": WIDTH, "height": HEIGHT}
            for n, name in enumerate(boxes)
        ],
        "categories": [{"id": 7 + n, "name": name} for n, name in enumerate([*NAMES, "unused"])],
        "annotations": [
            {"image_id": n, "category_id": 7 + NAMES.index(name), "bbox": [x, y, right - x, bottom - y], **more}
            for n, (name, x, y, right, bottom) in listed
        ],
    }
    Path(file).parent.mkdir(exist_ok=True)
    Path(file).write_text(json.dumps(content, ensure_ascii=False), encoding="utf-8-sig")
    return Path(Path(file).parts[0])


def voc(labels="voc/Annotations", folder="voc/JPEGImages", size=(WIDTH, HEIGHT), scale=1, more=""):
    images_in(folder)
    Path(labels).mkdir(exist_ok=True)
    for name, own in BOXES.items():
        objects = ""
        for label, *edges in own:
            ends = "".join(
                f"<{end}>{scale * edge}</{end}>"
                for end, edge in zip(("xmin", "ymin", "xmax", "ymax"), edges, strict=True)
            )
            objects += f"<object><name>{label}</name>{more}<bndbox>{ends}</bndbox></object>"
        head = f"<filename>renamed.jpg</filename><size><width>{size[0]}</width><height>{size[1]}</height></size>"
        Path(labels, f"{name}.xml").write_text(
            f'<?xml version="1.0" encoding="utf-8"?>\n<annotation>{head}{objects}</annotation>', "utf-8"
        )
    return Path("voc")


def yolo(
    labels="yolo/labels/train", folder="yolo/images/train", names=("yolo/data.yaml", "names: [no, café]"), outline=False
):
    images_in(folder)
    Path(labels).mkdir(parents=True, exist_ok=True)
    Path(names[0]).write_text(names[1], encoding="utf-8")
    for name, own in BOXES.items():
        lines = []
        for label, *edges in own:
            left, top, right, bottom = np.divide(edges, (WIDTH, HEIGHT) * 2)
            box = (left + right) / 2, (top + bottom) / 2, right - left, bottom - top
            shares = (left, top, right, top, right, bottom) if outline else box
            lines.append(f"{NAMES.index(label)} {' '.join(f'{share:.6f}' for share in shares)}\r\n")
        if own:
            Path(labels, f"{name}.txt").write_bytes("".join(lines).encode())
    return Path("yolo")


def contents(root):
    return {scene.path.stem: scene.boxes for scene in read_scenes(root)[1]}


@pytest.mark.parametrize(
    "saved",
    [
        coco,
        lambda: coco() / "annotations/instances.json",
        lambda: coco("coco/_annotations.coco.json", "coco"),
        lambda: coco("coco/result.json", prefix="C:\\label-studio\\images\\"),
        lambda: coco(prefix="my%20upload/"),
        voc,
        lambda: (images_in("voc/SegmentationClass"), images_in("voc/SegmentationObject"), voc())[-1],
        lambda: voc("voc", "voc", size=(0, 0)),
        lambda: voc(size=(2 * WIDTH, 2 * HEIGHT), scale=2),
        yolo,
        lambda: yolo(outline=True) / "data.yaml",
        lambda: yolo("yolo/train/labels", "yolo/train/images", ("yolo/data.yaml", "names:\n  0: no\n  1: café")),
        lambda: yolo("yolo", "yolo", ("yolo/classes.txt", "no\r\ncafé\r\n\r\n")),
        lambda: yolo("yolo/obj_train_data", "yolo/obj_train_data", ("yolo/obj.names", "no\ncafé")),
    ],
)
def test_the_same_boxes_are_the_same_in_each_layout_and_are_cut_at_the_edge(saved):
    assert holds_boxes(root := saved())
    first = Box("café", (10, 10, 60, 40)), Box("no", (3, 4, 30.5, 20))
    assert contents(root) == {"a": first, "b": (Box("café", (0, 0, 5, 7)),), "empty": ()}


@pytest.mark.parametrize("orientation", range(1, 9))
def test_boxes_follow_a_photos_turn_in_whichever_frame_they_were_drawn(orientation):
    stored, exif = Image.new("L", (WIDTH, HEIGHT)), Image.Exif()
    stored.paste(255, (3, 4, 30, 20))
    exif[0x0112] = orientation
    stored.save("a.png", exif=exif)
    upright = ImageOps.exif_transpose(Image.open("a.png"))
    frames = [(upright.getbbox(), upright.size), *[((3, 4, 30, 20), stored.size)] * (upright.size != stored.size)]
    for edges, frame in frames:
        scene = Scene.of(Annotation(Path("a.png"), [Box("x", edges)], "", frame))
        assert (scene.size, scene.boxes[0].edges) == (upright.size, upright.getbbox())


def test_crowds_and_difficult_objects_are_marked():
    def kinds(annotations):
        path = coco() / "annotations/instances.json"
        content = json.loads(path.read_bytes())
        content["annotations"][2] |= annotations
        path.write_text(json.dumps(content))
        return contents(Path("coco"))["b"][0].kind

    assert [*map(kinds, ({"iscrowd": 1}, {"attributes": {"difficult": True}}, {"iscrowd": 0}))] == [
        "crowd",
        "difficult",
        "object",
    ]
    path = voc() / "Annotations/b.xml"
    path.write_text(path.read_text("utf-8").replace("<bndbox>", "<difficult>1</difficult><bndbox>"), "utf-8")
    assert contents(Path("voc"))["b"][0].kind == "difficult"


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        (lambda: coco(boxes={"a": [("no", 5, 5, 5, 9)]}), "a.png, has a box of 'no' with no area"),
        (lambda: coco(boxes={"a": [("no", 70, 5, 80, 9)]}), "no area inside the image"),
        (lambda: coco(boxes=BOXES | {"lost": []}), "names the image lost.png"),
        (lambda: coco(bbox=[1, 2, "x", 4]), "instances.json is not COCO's JSON"),
        (lambda: voc(size=(50, 50)), "50 x 50 pixels"),
        (lambda: voc(more="<"), r"\.xml is not VOC's XML"),
        (lambda: yolo(names=("yolo/classes.txt", "no")), r"a\.txt, line 2.*class 1 has no name"),
        (lambda: yolo(names=("yolo/notes.md", "")), "no classes.txt or data.yaml"),
        (lambda: images_in("bare") or Path("bare"), "There are no boxes in bare"),
    ],
)
def test_a_fault_is_named(saved, message):
    with pytest.raises(UsageError, match=message):
        read_scenes(saved())


def test_an_empty_file_of_voc_is_named():
    (voc() / "Annotations/b.xml").write_text("")
    with pytest.raises(UsageError, match=r"b\.xml is not VOC's XML"):
        read_scenes(Path("voc"))


def test_labels_without_their_image_are_named(caplog):
    root = yolo()
    Path("yolo/images/train/b.png").unlink()
    assert set(contents(root)) == {"a", "empty"} and "b.txt" in caplog.text


def test_a_folder_for_each_class_stays_a_classifiers_whatever_lies_beside_its_images():
    voc("voc/cat", "voc/cat")
    shutil.copytree("voc/cat", "voc/dog")
    Path("table.json").write_text('[{"text": "a", "images": []}]')
    assert not holds_boxes(Path("voc")) and not holds_boxes(Path("table.json"))


def test_a_folder_that_nobody_labelled_is_no_background_and_keypoints_are_no_outline():
    root = yolo(names=("yolo/data.yaml", "kpt_shape: [1, 3]\nnames: [no, café]"))
    Path("yolo/images/test").mkdir()
    Image.fromarray(noise(9)).save("yolo/images/test/unlabelled.png")
    Path("yolo/images/train/b.png").rename("yolo/images/train/test.png")
    Path("yolo/labels/train/test.txt").write_text("0 .5 .5 .2 .2 .45 .45 2")
    found = contents(root)
    assert (set(found), found["test"]) == ({"a", "empty", "test"}, (Box("no", (24, 16, 36, 24)),))


def test_cvats_turned_boxes_are_read_and_its_own_layout_is_refused():
    root = coco(boxes={"a": [("no", 20, 18, 40, 22)]}, attributes={"rotation": 90})
    assert contents(root)["a"][0].edges == (28, 10, 32, 30)
    images_in("cvat/images")
    Path("cvat/annotations.xml").write_text("<annotations>\n <version>1.1</version></annotations>")
    with pytest.raises(UsageError, match="Export as COCO"):
        holds_boxes(Path("cvat")) and read_scenes(Path("cvat"))
