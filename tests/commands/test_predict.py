import os
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from torchvision.transforms.functional import pil_to_tensor, to_tensor

import fewshot
from fewshot.data.sampling import EpisodeSpec, draw_episodes
from fewshot.experiment import Experiment
from fewshot.methods.metric.protonet import ProtoNet
from fewshot.runs.stored_config import read_config
from tests.support import (
    CASES,
    TINY,
    WITH_SUPPORT,
    coloured_classes,
    csv_rows,
    mostly_slow,
    save_image,
)

NAMES = ["007", "NA", "狐", "red fox", "<b>,x"]
ON_PHOTOS = ("budget=short", "dataset=folder", "dataset.image_size=16", *TINY[4:-2])


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    root = tmp_path_factory.mktemp("trained")
    coloured_classes(root / "photos", [f"class{number}" for number in range(10)])
    return f"run={fewshot.train(*ON_PHOTOS, f'dataset.root={root}/photos', f'run_dir={root}/run')['run_dir']}"


@pytest.fixture
def words(run):
    coloured_classes("my [support], 1", NAMES, [1, 2, 3, 4, 2])
    coloured_classes("新しい", NAMES, 2)
    return "predict", run, "support=my [support], 1", "query=新しい"


def with_(words, word):
    return *(other for other in words if other.partition("=")[0] != word.partition("=")[0]), word


@pytest.mark.parametrize("case", mostly_slow(case for case in CASES if case.split()[0] in WITH_SUPPORT))
def test_a_saved_classifier_agrees_with_eval_on_the_same_episode(cli, case, tiny_run, monkeypatch):
    shutil.copytree(tiny_run(case)["run_dir"], "run")
    data = Experiment.from_settings(read_config(Path("run")).settings).data
    split = data.splits["test"]
    draw = draw_episodes(split, EpisodeSpec(5, 2, 3), 0, range(1))
    names = {}
    for place, (example, label) in enumerate(zip(draw.examples[0], draw.labels[0], strict=True)):
        folder = f"support/{label}" if place < draw.supports else "query"
        save_image(Path(folder, f"{place:02}.png"), data.pixels[split.rows[example], ..., 0])
        names[str(label)] = split.classes[split.labels[example]]

    fewshot.Predictor("run=run", "calibrate=false", "balanced=true", "keep_examples=true").fit("support").save("saved")
    if not tiny_run(case)["transductive"]:
        monkeypatch.setattr("fewshot.methods.inner_loop._gradients_and_value", lambda *_: pytest.fail("fitted again"))
    assert cli("predict", "model=saved", "query=query").status == 0
    predicted, evaluated = (
        csv_rows("predictions.csv"),
        [row for row in csv_rows("run/queries.csv") if row["shot"] == "2"][:15],
    )
    assert [names[row["label"]] for row in predicted] == [row["predicted"] for row in evaluated]
    confidences = [[float(row["confidence"]) for row in rows] for rows in (predicted, evaluated)]
    assert confidences[0] == pytest.approx(confidences[1], abs=2e-3)


def test_names_come_back_as_typed_with_runners_up_and_a_sheet(cli, words):
    outcome = cli(*words, "out=out/my names.csv", "top_k=9", "sheet=sheet.html")
    rows = csv_rows("out/my names.csv")
    assert list(rows[0])[:5] == ["input", "label", "confidence", "label_2", "confidence_2"]
    assert [row["label"] for row in rows] == [Path(row["input"]).parent.name for row in rows] == sorted(NAMES * 2)
    assert sum(float(value) for key, value in rows[0].items() if "confidence" in key) == pytest.approx(1, abs=1e-3)
    assert re.match(r"Support: 5 classes, 12 images. Leave-one-out accuracy: \S+% \(\d+ of 11\)", outcome.out)
    page = Path("sheet.html").read_text(encoding="utf-8")
    assert page.count("<img") == 22
    assert "<h2>&lt;b&gt;,x</h2>" in page and "<b>,x" not in page


def test_a_name_that_a_spreadsheet_would_run_stays_text(cli, words):
    Path("my [support], 1/NA").rename("my [support], 1/=1+1")
    cli(*with_(words, "query=新しい/NA/0.png"))
    assert [row["label"] for row in csv_rows("predictions.csv")] == ["'=1+1"]


def test_a_name_that_is_not_utf8_is_written_escaped(cli, words):
    Path("my [support], 1/NA").rename(os.fsdecode(b"my [support], 1/caf\xe9"))
    outcome = cli(*words, "sheet=sheet.html")
    assert outcome.status == 0
    assert "caf\\udce9" in outcome.out
    assert "caf\\udce9" in [row["label"] for row in csv_rows("predictions.csv")]


def test_an_unreadable_query_is_named_and_the_others_are_written(cli, words):
    Path("新しい/NA/broken.jpg").write_bytes(b"no")
    Path("新しい/gone.png").symlink_to("nowhere")
    outcome = cli(*words)
    assert (outcome.status, len(csv_rows("predictions.csv"))) == (1, 10)
    assert "NA/broken.jpg" in outcome.err and "gone.png" in outcome.err
    assert cli(*with_(words, "query=新しい/NA/broken.jpg")).status == 2
    assert len(csv_rows("predictions.csv")) == 10


def test_an_inductive_answer_is_the_same_alone_and_among_hundreds(run):
    predictor = fewshot.Predictor(run).fit(coloured_classes("support", NAMES, 2))
    images = torch.randint(256, (300, 3, 16, 16), dtype=torch.uint8)
    together = predictor.predict(images)
    for place in (0, 255, 299):
        assert predictor.predict(images[place])[0].probabilities == together[place].probabilities


def test_paths_pil_images_and_tensors_are_alike(run):
    support, path = coloured_classes("support", NAMES, 2, size=30), Path("support/狐/0.png")
    image = Image.open(path)
    by_folder = fewshot.Predictor(run).fit(support)
    answers = by_folder.predict([path, str(path), image, pil_to_tensor(image), to_tensor(image), np.asarray(image)])
    assert [answer.probabilities for answer in answers] == [answers[0].probabilities] * 6
    assert (answers[0].input, answers[0].label) == (str(path), "狐")
    by_mapping = fewshot.Predictor(run).fit({name: sorted((support / name).iterdir()) for name in NAMES})
    assert by_mapping.predict(path) == answers[:1]
    for wrong, told in ((to_tensor(image) - 0.5, "normalise"), (torch.zeros(9, 9, 3), "channels"), (7, "a int")):
        with pytest.raises(fewshot.UsageError, match=told):
            by_folder.predict(wrong)


def test_leave_one_out_is_what_holding_each_image_out_gives(run):
    predictor = fewshot.Predictor(run)
    support = {name: list(torch.rand(shots, 3, 16, 16)) for name, shots in {"a": 5, "b": 4, "c": 1}.items()}
    right = [
        predictor.fit(support | {name: images[:place] + images[place + 1 :]}).predict(image)[0].label == name
        for name, images in support.items()
        for place, image in enumerate(images)
        if images[1:]
    ]
    assert 0 < predictor.fit(support).leave_one_out() == sum(right) / 9 < 1
    assert predictor.fit({name: images[:1] * 2 for name, images in support.items()}).leave_one_out() is None


def test_without_a_run_the_backbone_must_have_weights(cli, refused, words, run):
    assert "random weights" in refused("predict", *words[2:], "backbone=conv4")
    start = ("backbone.width=8", f"backbone.init_from={run.removeprefix('run=')}")
    assert "learned head" in refused("predict", *words[2:], *start, "method=siamese")
    assert cli("predict", *words[2:], *start, "method=protonet").status == 0
    assert [row["label"] for row in csv_rows("predictions.csv")] == sorted(NAMES * 2)


def test_maml_says_what_it_cannot_do(cli, words):
    fewshot.train(*TINY, "method=maml", "run_dir=maml")
    assert "depends on the other queries" in cli(*words, "run=maml").out
    one = (*with_(words, "query=新しい/NA/0.png"), "run=maml")
    assert "method.transductive=false" in cli(*one).err
    assert cli(*one, "method.transductive=false").status == 0
    shutil.rmtree("my [support], 1/NA")
    assert "fixed head of 5 classes, and the support has 4" in cli(*one).err


@pytest.mark.parametrize(
    ("word", "told"),
    [
        ("support=", "needs support=DIR"),
        ("support=新しい/NA", "a folder for each class"),
        ("query=gone", "does not exist"),
        ("suport=x", "Did you mean 'support'?"),
        ("support=splits", "holds splits, not classes"),
        ("more.png", "Put several images into a folder"),
        ("out=names.xls", "CSV"),
        ("out=manifest.csv", "overwrite=true"),
        ("top_k=0", "at least 1"),
        ("out=新しい/NA/0.png", "CSV"),
        ("out=新しい", "is a folder"),
        ("sheet=sheet.png", ".html"),
        ("eval.episodes=5", "no effect"),
        ("dataset=omniglot", "no data set"),
        ("backbone=timm", "fixed by the run"),
        ("-m", "not -m"),
    ],
)
def test_a_mistake_in_predict(refused, words, word, told):
    coloured_classes("splits/train", NAMES, 1)
    Path("manifest.csv").write_text("path,label\n")
    assert told in refused(*with_(words, word))
    assert not Path("predictions.csv").exists()


@pytest.mark.parametrize(
    "edit", [lambda text: text.replace(",NA,", ",007,"), lambda text: text.replace("ce\n", "ce,by\n")]
)
def test_edited_predictions_are_replaced_only_on_request(cli, refused, words, edit):
    out = Path("predictions.csv")
    assert cli(*words).status == cli(*words).status == 0
    first = out.read_text("utf-8")
    out.write_text(edit(first), "utf-8")
    assert "overwrite=true" in refused(*words)
    assert out.read_text("utf-8") == edit(first) != first
    assert cli(*words, "overwrite=true").status == 0
    assert (out.read_text("utf-8"), list(Path().glob("*.old*"))) == (first, [])


def test_a_page_of_the_users_is_not_touched(refused, words):
    Path("index.html").write_text("<!DOCTYPE html><title>Mine</title>")
    assert "overwrite=true" in refused(*words, "sheet=index.html")


@pytest.mark.parametrize("value", [torch.nan, torch.inf])
def test_logits_that_are_not_finite_give_no_answer_and_no_accuracy(cli, words, monkeypatch, value):
    monkeypatch.setattr(ProtoNet, "classify", lambda _, episode: torch.full((*episode.query.shape[:2], 5), value))
    for outcome in (cli(*words), cli("eval", words[1])):
        assert (outcome.status, outcome.out, "not finite" in outcome.err) == (1, "", True)
    assert not Path("predictions.csv").exists()


def test_control_characters_in_names_do_not_reach_the_terminal(cli, words):
    Path("my [support], 1/NA").rename("my [support], 1/\x1b[2Ja\nb\x9b")
    Path("新しい/\x07.png").write_bytes(b"no")
    outcome = cli(*words)
    assert r"\x1b[2Ja\nb\x9b  " in outcome.out and r"\x07.png" in outcome.err
    assert not {"\x1b", "\x07", "\x9b"} & set(outcome.out + outcome.err)


def test_queries_are_read_by_the_rule_of_the_support_set(run, caplog):
    def grey(value, dtype):
        return Image.fromarray(np.full((16, 16), value, dtype))

    deep = fewshot.Predictor(run).fit({"dark": grey(50 << 4, np.uint16), "light": grey(200 << 4, np.uint16)})
    assert "4095 is read as white" in caplog.text
    plain = fewshot.Predictor(run).fit({"dark": grey(50, np.uint8), "light": grey(200, np.uint8)})
    assert deep.predict(grey(40 << 4, np.uint16)) == plain.predict(grey(40, np.uint8))
    assert "does not suit" not in caplog.text
    deep.predict(grey(60_000, np.uint16))
    assert "does not suit" in caplog.text


def test_folders_that_are_too_deep_are_refused(refused, words):
    Path("新しい", *"a" * 210).mkdir(parents=True)
    assert "levels deep" in refused(*words)
