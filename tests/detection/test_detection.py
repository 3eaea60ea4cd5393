import json
import math
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

import fewshot
from check_gpu.stand_ins import save_detector, save_scenes
from fewshot.data.sampling import EpisodeSpec
from fewshot.detection.average_precision import AP, AP50, Found, average_precisions
from fewshot.detection.backbone import OwlViT
from fewshot.detection.datasets import NWPU, Detection, OwnBoxes
from fewshot.detection.layouts import read_scenes
from fewshot.detection.protocol import draw_episode
from fewshot.detection.regions import Regions
from fewshot.detection.scenes import Box, Scene
from fewshot.methods.base import Setup
from fewshot.methods.metric.repmet import RepMet
from tests.support import Crash, Unchanged, assert_same_run, before_step, crash, csv_rows, hand_episode, noise


@pytest.fixture(scope="session")
def owl(tmp_path_factory):
    save_detector(folder := tmp_path_factory.mktemp("owl"))
    return f"backbone.name={folder}"


@pytest.fixture
def on_scenes(owl):
    save_scenes(Path("scenes"), 8)
    return "dataset=boxes", "dataset.root=scenes", owl, "eval.episodes=3"


def scene_of(*boxes):
    return Scene(Path(), "0", (100, 100), boxes)


def test_average_precision_by_hand():
    """A hit, a miss and a hit at an IoU of 0.72: the precision is 1 up to half of the recall, and then 2/3."""
    scene = scene_of(Box("a", (0, 0, 10, 10)), Box("a", (50, 50, 60, 60)))
    found = [Found("a", 3, (0, 0, 10, 10)), Found("a", 2, (0, 0, 10, 9)), Found("a", 1, (50, 50, 60, 57.2))]
    both, first = (51 + 50 * 2 / 3) / 101, 51 / 101
    assert average_precisions({scene: found}, ["a", "b"]) == pytest.approx({AP50: both, AP: (both + first) / 2})
    assert average_precisions({scene: []}, ["a"])[AP50] == 0


def test_crowds_and_difficult_objects_count_neither_way_and_an_empty_image_does():
    scene = scene_of(
        Box("a", (0, 0, 10, 10)), Box("a", (20, 20, 90, 90), "crowd"), Box("a", (0, 50, 9, 59), "difficult")
    )
    found = [Found("a", 3, (30, 30, 40, 40)), Found("a", 2, (0, 50, 9, 59)), Found("a", 1, (0, 0, 10, 10))]
    assert average_precisions({scene: found}, ["a"])[AP50] == pytest.approx(1)
    assert average_precisions({scene: found, scene_of(): found[:1]}, ["a"])[AP50] == pytest.approx(0.5)


def test_no_object_of_any_class_is_background():
    boxes = torch.tensor([[0.0, 0, 10, 10], [50, 0, 60, 10], [30, 30, 33, 33], [0, 80, 10, 90]])
    scene = scene_of(Box("a", (0, 0, 10, 11)), Box("other", (51, 0, 60, 10)), Box("a", (20, 20, 90, 70), "crowd"))
    regions = Regions(boxes, torch.zeros(4, 1))
    assert (regions.background(scene).tolist(), regions.showing(scene.boxes[1])) == ([3], 1)


def test_the_regions_and_the_names_scores_are_the_published_detectors():
    published = save_detector(Path("owl"))
    detector, pixels = OwlViT((), name=str(Path("owl").absolute())).eval(), torch.randn(1, 3, 32, 32)
    detector.load_pretrained()
    with torch.no_grad():
        ids = torch.tensor([[1, 6, 0, 0, 0, 0], [2, 6, 0, 0, 0, 0]])
        expected, ([boxes], [tokens]) = published(ids, pixels, ids > 0), detector.regions(pixels)
        torch.testing.assert_close(
            detector.name_logits(tokens, detector.name_vectors(["cat", "dog"])), expected.logits[0]
        )
    torch.testing.assert_close((boxes[:3, :2] + boxes[:3, 2:]) / 2, expected.pred_boxes[0, :3, :2])


def test_repmet_scores_regions_by_its_formula_and_tuning_lowers_the_backgrounds_score():
    episode = hand_episode([[1, 0], [0, 1], [0.8, 0.6], [0.96, 0.28]], [1, 2, 1, 0], [[0.6, 0.8], [0.96, 0.28]])
    plain, tuned = (
        RepMet(Unchanged(), Setup((2,), 2, 0, task=Detection()), residual=True, inner_steps=steps, inner_lr=0.05)
        .classify(episode)[0]
        .exp()
        for steps in (0, 20)
    )
    first, second = math.exp(-0.08 / 0.5), math.exp(-0.4 / 0.5)
    assert plain[0].tolist() == pytest.approx([1 - first, first, second])
    assert tuned[1, 0] > plain[1, 0]


def test_an_episode_has_its_shots_and_asks_of_other_images_only(tmp_path):
    save_scenes(Path("scenes"), 8)
    Image.fromarray(noise(0)).save("scenes/nothing.png")
    split = OwnBoxes(root=Path("scenes")).load(tmp_path, tmp_path).splits["test"]
    for number in range(10):
        labels, shots, queries = draw_episode(split, EpisodeSpec(2, 3, 2), 0, number)
        assert sorted(box.label for boxes in shots.values() for box in boxes) == sorted(labels * 3)
        assert not shots.keys() & set(queries) and "nothing" in [scene.path.stem for scene in queries]


@pytest.mark.parametrize("method", ["repmet", "logistic", "prototypes"])
def test_a_head_finds_the_objects_and_each_image_is_embedded_once(method, on_scenes, monkeypatch):
    calls, regions = [], OwlViT.regions
    monkeypatch.setattr(OwlViT, "regions", lambda *arguments: calls.append(1) or regions(*arguments))
    rows = fewshot.evaluate(f"method={method}", *on_scenes, "cache_dir=cache", "eval.shots=[1,2]")["results"]
    assert [(row["way"], row["shot"], row["metric"]) for row in rows] == [
        (2, shot, name) for shot in (1, 2) for name in ("ap50", "ap")
    ]
    assert rows[2]["value"] > 0.95 and len(calls) == 8 + 1  # and a trial image


def test_heads_are_swept_and_reported_beside_the_names(cli, refused, on_scenes):
    assert cli("eval", "-m", "method=class_names,prototypes", *on_scenes).status == 0
    assert "2w5s ap50" in cli("report").out
    assert "cannot be a detector's head" in refused("eval", "method=tim", *on_scenes)
    assert "too few for 8 shots" in refused("eval", "method=logistic", *on_scenes, "eval.shots=[8]")


def test_repmet_trains_on_images_without_novel_objects_and_resumes(on_scenes):
    for number in range(8):
        path = Path(f"scenes/{number}.txt")
        path.write_text(path.read_text().splitlines()[number % 2])
    words = ("method=repmet", "method.inner_steps=1", "method.hidden=8", *on_scenes, "dataset.test_classes=1")
    words += ("train.steps=4", "train.batch_size=16", "eval.shots=[2]")
    results = fewshot.train(*words, "run_dir=unbroken")
    assert [split["examples"] for split in results["data"]["splits"].values()] == [4 + 4 * 24, 4]
    with before_step(2, crash), pytest.raises(Crash):
        fewshot.train(*words, "run_dir=broken", "train.checkpoint_seconds=0")
    fewshot.train(*words, "run_dir=broken")
    assert_same_run("unbroken", "broken")
    assert fewshot.Detector("run=unbroken").fit("scenes").classes_ == ["cat", "dog"]


def test_fit_saves_a_detector_whose_rows_json_and_sheet_have_the_boxes(cli, refused):
    save_detector(Path("owl"))
    save_scenes(Path("examples"), 4)
    Path("examples/classes.txt").write_text("=cat\n<dog>")
    expected = save_scenes(Path("new"), 2, seed=1)
    assert (
        "8 of 8 objects are found, with 0 false"
        in cli("fit", "support=examples", "backbone.name=./owl", "out=own.fewshot").out
    )
    shutil.rmtree("owl")
    Path("new/broken.jpg").write_text("no image")

    outcome = cli("predict", "model=own.fewshot", "query=new", "sheet=sheet.html")
    assert outcome.status == 1 and "broken.jpg" in outcome.err
    rows = csv_rows("predictions.csv")
    assert list(rows[0]) == ["input", "label", "confidence", "left", "top", "right", "bottom"]
    found = sorted((row["input"], row["label"], *map(float, list(row.values())[3:])) for row in rows)
    assert found == sorted(
        (f"new/{name}", {"cat": "'=cat", "dog": "<dog>"}[box[0]], *box[1:]) for name, own in expected for box in own
    )
    assert "&lt;dog&gt;" in Path("sheet.html").read_text() and Path("sheet.html").read_text().count("<img") == 2

    Path("new/broken.jpg").unlink()
    assert cli("predict", "model=own.fewshot", "query=new", "out=new/found.json").status == 0
    assert sorted(box.edges for scene in read_scenes(Path("new/found.json"))[1] for box in scene.boxes) == sorted(
        row[2:] for row in found
    )
    assert read_scenes(Path("new"))[0] == "yolo"  # our own answers are nobody's labels
    assert len(fewshot.Detector.load("own.fewshot").predict("new", threshold=0)) > 4
    assert "from 0 to 1" in refused("predict", "model=own.fewshot", "query=new", "threshold=50")
    assert "holds no classifier" in refused("export", "model=own.fewshot", "out=own.pt2")


def test_one_image_is_enough_and_its_threshold_is_called_rough(owl):
    save_scenes(Path("one"), 1)
    detector = fewshot.Detector(owl).fit("one")
    assert "rough" in detector.summary() and sorted(box.label for box in detector.predict("one")) == ["cat", "dog"]


def test_nwpu_is_read_from_its_download_with_three_novel_classes(tmp_path):
    names = ["airplane", "baseball_diamond", "tennis_court", "ship"]
    content = {"images": [{"id": n, "file_name": f"{n}.jpg"} for n in range(4)]}
    content["categories"] = [{"id": n, "name": name} for n, name in enumerate(names)]
    content["annotations"] = [{"image_id": n, "category_id": n, "bbox": [1, 1, 3, 3]} for n in range(4)]
    with zipfile.ZipFile(NWPU.downloads[0].name, "w") as archive:
        archive.writestr("top/set/annotations.json", json.dumps(content))
        for number in range(4):
            Image.fromarray(noise(number)).save("a.jpg")
            archive.write("a.jpg", f"top/set/positive image set/{number}.jpg")
    data = NWPU(mirror=tmp_path.as_uri()).load(tmp_path / "data", tmp_path / "cache")
    assert {name: split.objects for name, split in data.splits.items()} == {"test": names[:3], "train": ["ship"]}
    assert not np.isin(*map(data.ids, data.splits.values())).any()
