"""`fit`, `export`, `embed` and `verify` on images. The pixels stand in for a pretrained backbone."""

import os
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image, ImageSequence

import fewshot
from fewshot.inference.fitting import simplest_of_the_best
from fewshot.inference.held_out import HeldOut
from fewshot.inference.support import Known
from fewshot.modalities import modality_holding
from fewshot.modalities.images import Images
from fewshot.modalities.reader import ColumnNames, opened
from tests.inference.serving import labels_from_the_example
from tests.support import ROOT, coloured_classes, csv_rows

PIXELS = ("backbone=pixels", "dataset.image_size=4")
NAMES = ["007", "cat", "dog"]


@pytest.fixture(autouse=True)
def photos():
    coloured_classes("examples", NAMES, 7)
    coloured_classes("new", NAMES, 2)


def labels(file="predictions.csv"):
    return [row["label"] for row in csv_rows(file)]


def test_the_kind_of_input_is_seen():
    Path("a.csv").write_text("path,label\nx.JPG,text\n")
    Path("b.csv").write_text("path,text\n/home,hello\n")
    Path("c.csv").write_text("input,label\nnew/cat/0.png,cat\n")
    images = [
        "examples",
        "a.csv",
        "c.csv",
        {"a": Path("new/cat").iterdir()},
        {"a": torch.zeros(2, 3, 4, 4)},
        Image.new("L", (2, 2)),
    ]
    text = ["b.csv", {"a": ["new", "see my cat.png"]}, [("one", "two")], pd.DataFrame({"text": ["a"]})]
    found = [modality_holding(opened(given), ColumnNames()).name for given in (*images, *text)]
    assert found == ["images"] * 6 + ["text"] * 4
    assert [Images.usual_backbone(name) for name in (None, "resnet18")] == [["backbone=dinov2"], ["backbone=timm"]]


@pytest.mark.parametrize(("mistakes", "chosen"), [((0, 0, 0), 0), ((3, 2, 2), 0), ((9, 3, 2), 1), ((9, 9, 2), 2)])
def test_a_later_head_is_chosen_only_if_it_is_clearly_better(mistakes, chosen):
    def candidate(wrong):
        truth = torch.tensor([[n >= wrong, n < wrong] for n in range(40)])
        support = SimpleNamespace(examples=[Known("a", str(n), "") for n in range(40)])
        return SimpleNamespace(support=support, held_out=HeldOut(range(40), torch.tensor([[1.0, 0]] * 40), truth))

    candidates = [candidate(wrong) for wrong in mistakes]
    assert simplest_of_the_best(candidates) is candidates[chosen]


def test_a_saved_classifier_needs_no_support_and_rejects_strangers(cli):
    told = cli("fit", "support=examples", *PIXELS, "reject=0.05", "out=m").out
    assert "Chosen: prototypes" in told and "Leave-one-out accuracy: 100.0% (21 of 21)" in told
    assert "no mistake" in told
    shutil.rmtree("examples")
    coloured_classes("new", ["pizza"], 2)
    assert "(none of these)" in cli("predict", "model=m", "query=new", "sheet=s.html").out
    assert labels()[-2:] == ["", ""] and set(labels()) == {*NAMES, ""}
    assert Path("s.html").read_text().count("<img") == 8
    assert cli("predict", "model=m", "query=new", "reject=0").status == 0
    assert labels()[:6] == sorted(NAMES * 2) and "" not in labels()


def test_one_class_needs_reject(refused):
    assert "reject=0.05" in refused("fit", f"support={coloured_classes('one', ['cat'], 25)}", *PIXELS)
    answers = fewshot.Predictor(*PIXELS, "reject=0.05").fit("one").predict(coloured_classes("many", NAMES, 20))
    accepted = [Path(answer.input).parent.name for answer in answers if answer.label == "cat"]
    assert set(accepted) == {"cat"} and len(accepted) >= 16
    assert "three or more" in refused("fit", f"support={coloured_classes('few', NAMES, 1)}", *PIXELS, "reject=0.1")


def test_with_one_example_of_each_class_the_confidence_still_tells_clear_from_doubtful(caplog):
    predictor = fewshot.Predictor(*PIXELS, "method=protonet").fit(coloured_classes("few", NAMES, 1))
    answers, (cat, other) = predictor.predict("new"), (np.array(Image.open(f"few/{name}/0.png")) for name in NAMES[:2])
    assert [answer.label for answer in answers] == sorted(NAMES * 2)
    assert all(0.7 < answer.confidence < 0.97 for answer in answers) and "too small to calibrate" in caplog.text
    assert predictor.predict(cat // 2 + other // 2)[0].confidence < 0.7


def test_adding_to_a_saved_classifier_is_fitting_on_all(cli):
    cli("fit", "support=examples", *PIXELS, "method=kernel_ridge")
    more = coloured_classes("more", ["cat", "fox"], 3)
    shutil.copytree("examples", "all"), shutil.rmtree("examples")
    for path in more.glob("*/*"):
        os.renames(shutil.copy(path, "copy"), Path("all", path.parent.name, f"more{path.name}"))
    assert "4 classes, 27 images" in cli("fit", "model=model.fewshot", "support=more").out
    grown, whole = fewshot.Predictor.load("model.fewshot"), fewshot.Predictor(*PIXELS, "method=kernel_ridge").fit("all")
    for one, other in zip(grown.predict("new"), whole.predict("new"), strict=True):
        assert one.probabilities == pytest.approx(other.probabilities, abs=1e-4)


def test_a_photo_in_the_wrong_folder_is_listed_and_can_be_corrected():
    Path("examples/007/0.png").rename("examples/cat/stray.png")
    predictor = fewshot.Predictor(*PIXELS).fit("examples")
    assert predictor.mislabelled() == [("examples/cat/stray.png", "cat", "007")]
    assert "Probably mislabelled:\n  'examples/cat/stray.png' has cat, and looks like 007" in predictor.summary()
    assert (predictor.add({"007": "examples/cat/stray.png"}).mislabelled(), predictor.leave_one_out()) == ([], 1)


def test_a_manifest_is_support_and_query_and_corrected_predictions_are_support(cli):
    rows = [f"{path},{path.parent.name * (path.name != '0.png')}" for path in sorted(Path("examples").glob("*/*"))]
    Path("photos.csv").write_text("\n".join(["File,Kind", *rows]))
    names = ("dataset.path_column=file", "dataset.label_column=kind")
    assert cli("predict", "support=photos.csv", *PIXELS, *names, "out=filled.csv").status == 0
    assert [row["Kind"] for row in csv_rows("filled.csv")] == sorted(NAMES * 7)
    cli("predict", "support=photos.csv", "query=new", *PIXELS, *names)
    Path("fixed.csv").write_text(Path("predictions.csv").read_text().replace("1.png,dog", "1.png,puppy"))
    assert (
        "4 classes, 19"
        in cli("predict", "support=photos.csv", "more_support=fixed.csv", "query=new", *PIXELS, *names).out
    )
    assert labels()[-2:] == ["dog", "puppy"]


@pytest.mark.parametrize(("keys", "is_seen"), [((), True), (("preprocessing.keep_aspect=true",), False)])
def test_the_side_of_a_wide_photo_is_seen(timm_folders, keys, is_seen):
    plain = np.zeros((40, 120, 3), np.uint8)
    (marked := plain.copy())[:, :10] = 255
    one, other = fewshot.Predictor(f"backbone.name={timm_folders / 'test_resnet'}", *keys).embed([plain, marked])
    assert one.allclose(other) != is_seen


def test_each_frame_of_an_iterator_is_read_before_the_next():
    first, *rest = (Image.open(f"new/{name}/0.png") for name in NAMES)
    first.save("pages.tif", save_all=True, append_images=rest)
    answers = fewshot.Predictor(*PIXELS).fit("examples").predict(ImageSequence.Iterator(Image.open("pages.tif")))
    assert [answer.label for answer in answers] == NAMES


def test_what_to_label_is_uncertain_and_not_the_same_twice():
    predictor, (cat, dog, other) = (
        fewshot.Predictor(*PIXELS).fit("examples"),
        map(np.array, map(Image.open, [f"new/{name}/0.png" for name in ("cat", "dog", "007")])),
    )
    between = [one // 2 + two // 2 for one, two in ((cat, dog), (cat, dog + 1), (cat, dog), (dog, other))]
    chosen = predictor.to_label([cat, dog, other, *between, "examples/cat/0.png"], 2)
    assert min(chosen) in (3, 4) and max(chosen) == 6
    assert len(predictor.to_label([cat, cat, "examples/cat/0.png"], 3)) == 1


def test_embed_writes_the_features_in_each_format(cli):
    expected = fewshot.Predictor(*PIXELS).embed("new").numpy()
    assert [cli("embed", "query=new", *PIXELS, f"out=f.{kind}").status for kind in ("npz", "npy", "csv")] == [0] * 3
    assert expected.shape == (6, 48) and np.load("f.npz")["inputs"][0] == "new/007/0.png"
    for found in (
        np.load("f.npz")["features"],
        np.load("f.npy"),
        np.loadtxt("f.csv", np.float32, delimiter=",", skiprows=1, usecols=range(1, 49)),
    ):
        assert np.array_equal(found, expected)


def test_verify_calibrates_on_what_labels_there_are(cli, refused, tiny_run):
    pairs = [f"new/{one}/0.png,new/{two}/1.png,{'yes' if one == two else 0}" for one in NAMES for two in NAMES]
    Path("pairs.csv").write_text("\n".join(["left,right,same", *pairs, "new/cat/1.png,new/cat/0.png,"]))
    for more, told in (((), "9 labelled pairs"), (("support=examples",), "the support's examples")):
        out = cli("verify", "pairs=pairs.csv", *PIXELS, *more).out
        assert told in out and "3 same and 6 different pairs: AUROC 1.0000, equal error rate 0.00%" in out
        found = np.array([float(row["probability"]) for row in csv_rows("verified.csv")])
        assert found[[0, 4, 8, 9]].min() > 0.5 > found[[1, 2, 3, 6]].max()  # cat and dog have similar colours
    Path("bare.csv").write_text("left,right\nnew/cat/0.png,new/dog/0.png\n")
    run = tiny_run("siamese")["run_dir"]
    assert "not calibrated" in cli("verify", "pairs=bare.csv", f"run={run}").out
    left, right = fewshot.Predictor(f"run={run}").embed(["new/cat/0.png", "new/dog/0.png"])
    own = fewshot.load(run).verifier((left - right).abs()).sigmoid().item()
    assert float(csv_rows("verified.csv")[0]["probability"]) == pytest.approx(own, abs=1e-4)
    Path("pairs.csv").write_text("left,right,same\nnew/cat/0.png,new/dog/0.png,perhaps\n")
    assert "line 2: 'same' must be" in refused("verify", "pairs=pairs.csv", *PIXELS)


class Planted:
    def __reduce__(self):
        return Path.touch, (Path("ran"),)


@pytest.mark.parametrize(
    ("change", "told"),
    [
        (lambda content: content | {"format": 3}, "Upgrade fewshot"),
        (lambda content: content | {"classes": Planted()}, "more than tensors"),
        (lambda content: {"weights": {}}, "holds no classifier"),
        (lambda content: content | {"confidence": {}}, "is damaged"),
        (
            lambda content: content | {"settings": content["settings"] | {"method": {"_target_": "this.s"}}},
            "If you trust it",
        ),
    ],
)
def test_a_file_that_is_no_sound_classifier_is_refused(refused, change, told):
    fewshot.Predictor(*PIXELS, "method=protonet").fit("new").save("m")
    torch.save(change(torch.load("m", weights_only=True)), "m")
    assert told in refused("predict", "model=m", "query=new")
    assert not Path("ran").exists()


def test_a_classifier_of_format_1_still_answers_alike():
    """The file was saved once, from a tiny run of `anil`, and is never made anew."""
    predictor = fewshot.Predictor.load(ROOT / "tests/runs/classifier-format-1.fewshot")
    [answer] = predictor.predict(np.arange(256, dtype=np.uint8).reshape(16, 16))
    assert (answer.label, answer.confidence) == ("c", pytest.approx(0.2022, abs=1e-4))


@pytest.mark.parametrize(
    ("words", "told"),
    [
        ("fit", "needs support="),
        ("fit support=examples reject=5%", "such as 0.05"),
        ("fit support=examples rejct=0.1", "Did you mean 'reject'?"),
        ("fit support=examples query=new", "no effect in fit"),
        ("fit support=examples out=new/cat/0.png", "overwrite=true"),
        ("fit support=examples backbone=pixels dataset.text_column=a", "reads images"),
        ("fit support=examples separator=; calibrate=false", "Leave calibrate=false out"),
        ("predict model=examples query=new", "run="),
        ("predict model=m method=maml query=new", "fixed by m"),
        ("predict support=examples query=new backbone=pixels keep_columns=true", "copies a table"),
        ("export model=m out=m.bin", ".onnx or .pt2"),
        ("embed query=new out=f.txt", ".npz"),
        ("verify", "left and right"),
    ],
)
def test_a_mistake(refused, words, told):
    assert told in refused(*words.split())


def test_a_transductive_method_is_not_exported(refused, tiny_run):
    fewshot.Predictor(f"run={tiny_run('tim')['run_dir']}", "calibrate=false").fit("new").save("m")
    assert "depends on the others in the batch" in refused("export", "model=m")


@pytest.mark.slow
@pytest.mark.parametrize("case", ["logistic", "maml transductive=false", "conservative"])
def test_an_exported_program_gives_the_probabilities_at_any_batch_size(cli, tiny_run, case):
    predictor = fewshot.Predictor(f"run={tiny_run(case)['run_dir']}", f"keep_examples={'maml' in case}").fit(
        coloured_classes("five", "abcde", 2)
    )
    predictor.save("m")
    assert cli("export", "model=m", "out=m.pt2").status == 0
    for size in (1, 7):
        pixels = torch.randint(256, (size, 16, 16, 1), dtype=torch.uint8)
        expected = [
            [answer.probabilities[name] for name in "abcde"] for answer in predictor.predict(pixels.permute(0, 3, 1, 2))
        ]
        torch.testing.assert_close(
            torch.export.load("m.pt2").module()(pixels)[0], torch.tensor(expected), atol=1e-4, rtol=0
        )


@pytest.mark.slow
def test_onnx_runtime_alone_gives_the_labels_of_predict_by_the_docs_example(cli, timm_folders):
    shutil.copytree(timm_folders / "test_resnet", "network")
    assert cli("fit", "support=examples", "backbone.name=network", "reject=0.2").status == 0
    shutil.rmtree("network")
    coloured_classes("new", ["pizza"], 2)
    Image.open("new/cat/0.png").resize((90, 50)).save("new/cat/wide.jpg")
    assert cli("export", "model=model.fewshot", "out=birds.onnx").out == "Wrote birds.onnx, birds.json\n"
    cli("predict", "model=model.fewshot", "query=new")
    paths = [row["input"] for row in csv_rows("predictions.csv")]
    assert labels_from_the_example("name_images.py", paths) == labels() and len(set(labels())) > 2


@pytest.mark.slow
def test_a_large_onnx_graph_keeps_its_weights_in_a_second_file(cli, timm_folders, monkeypatch):
    monkeypatch.setattr("fewshot.inference.export._MOST_BYTES_IN_A_GRAPH", 1000)
    cli("fit", "support=examples", f"backbone.name={timm_folders / 'test_resnet'}", "method=prototypes")
    assert "birds.onnx.data" in cli("export", "model=model.fewshot", "out=birds.onnx").out
    assert Path("birds.onnx.data").stat().st_size > Path("birds.onnx").stat().st_size
    cli("predict", "model=model.fewshot", "query=new")
    assert labels_from_the_example("name_images.py", [row["input"] for row in csv_rows("predictions.csv")]) == labels()
