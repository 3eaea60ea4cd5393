"""Runs that name a source beside their target."""

import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

import fewshot
from compare import table
from fewshot.metrics import ACCURACY
from fewshot.report.gather import gather
from fewshot.report.pooling import pool_seeds
from fewshot.sweeps.search import objective
from tests.support import (
    SMALL_DATA,
    TINY,
    assert_identical,
    checkpoint_of,
    coloured_classes,
    csv_rows,
    experiment_of,
    settings_of,
)

CLASSES = ["cat", "dog", "fox"]
FROM_PHOTOS = ("budget=short", "source=folder", "source.root=photos")
DOMAINS = (*FROM_PHOTOS, "dataset=folder", "dataset.root=sketches", "dataset.image_size=16", "backbone.width=8")


@pytest.fixture
def domains():
    return [coloured_classes(name, CLASSES, images=24) for name in ("photos", "sketches")]


@pytest.mark.slow
def test_a_method_trains_on_the_source_and_is_tested_on_the_targets_usual_episodes(domains, cli):
    words = ("method=prototypes", *TINY)
    moved, plain = fewshot.train(*words, *FROM_PHOTOS, "run_dir=run"), fewshot.train(*words)
    assert moved["results"][0]["episodes_id"] == plain["results"][0]["episodes_id"]
    assert (moved["source"], moved["data"]["splits"]["train"]["classes"]) == ("folder", 3)
    episode, _, _ = next(experiment_of(*words, *FROM_PHOTOS).training_batches().of_step(0))
    assert episode.query.shape[2:] == (1, 16, 16)
    shutil.move("photos", "moved")
    assert fewshot.evaluate("run=run", "source.root=moved")["results"] == moved["results"]
    assert fewshot.evaluate("run=run", "dataset=glyphs", *SMALL_DATA[1:])["source"] is None
    assert "glyphs" in cli("train", "-m", "source=glyphs", "source.seed=1,2", "source.train_classes=9", *words).out


@pytest.mark.parametrize(("words", "classes"), [((), 15), (("source.test_classes=2", "source.val_classes=0"), 13)])
def test_all_classes_of_a_source_are_trained_on_unless_a_split_is_asked_for(words, classes):
    coloured_classes("photos", [f"class{number}" for number in range(15)], 2)
    assert len(experiment_of("method=prototypes", *TINY, *FROM_PHOTOS, *words).data.splits["train"].classes) == classes


def test_domains_may_come_divided_by_image(domains):
    for part in ("train", "test"):
        coloured_classes(f"divided/{part}", CLASSES, images=12)
    data = experiment_of("method=dann", *DOMAINS, "source.root=divided").data
    assert sum(len(data.splits[name]) for name in ("train", "source_val", "source_test")) == 72


@pytest.mark.parametrize("method", ["conservative", "layer_transfer", "progressive", "multitask"])
def test_the_transfer_recipes_are_tested_on_as_many_episodes_as_their_baseline(method):
    data = "source=cifar_fs", "dataset=omniglot"
    assert settings_of(f"method={method}", *data).eval == settings_of("method=finetune", *data).eval


def test_multitask_leaves_each_data_set_its_own_inputs(domains):
    words = ("method=multitask", *TINY, *FROM_PHOTOS, "source.image_size=20")
    episode, labels, _ = next(experiment_of(*words).training_batches().of_step(0))
    assert (episode.query.shape[1:], episode.support.shape[1:]) == ((64, 3, 20, 20), (64, 1, 16, 16))
    assert labels.max() < 3 <= episode.support_labels.max()
    trained = fewshot.train(*words, "run_dir=run")
    assert fewshot.evaluate("run=run", "dataset=glyphs", *SMALL_DATA[1:])["results"] == trained["results"]


def test_test_classes_that_the_source_has_are_named(domains):
    notes = fewshot.train("method=prototypes", *DOMAINS, "train.steps=1", "episode.way=3", "eval.episodes=2")["notes"]
    assert notes[-1].startswith("Warning: 3 of the 3 test classes")


def test_the_targets_labels_play_no_part_in_training_or_in_choosing_a_checkpoint(domains):
    words = ("method=dann", *DOMAINS, "train.steps=6", "train.val_every=2", "train.batch_size=8")
    honest = fewshot.train(*words, "run_dir=honest", "eval.per_query=true")
    for place, path in enumerate(sorted(Path("sketches").glob("*/*"))):
        path.rename(Path("sketches", CLASSES[place % 3], f"moved{place}.png"))
    scrambled = fewshot.train(*words, "run_dir=scrambled")
    for which in ("best", "last"):
        assert_identical(checkpoint_of("honest", which)["weights"], checkpoint_of("scrambled", which)["weights"])
    assert honest["validations"] == scrambled["validations"]
    assert [row["task"] for row in honest["results"]] == ["target", "source"]

    tested = [row for row in csv_rows("honest/queries.csv") if row["task"] == "target"]
    assert all(row["input"].split("/")[-3:-1] == ["sketches", row["class"]] for row in tested)
    assert honest["results"][0]["accuracy"] == sum(row["predicted"] == row["class"] for row in tested) / len(tested)
    data = experiment_of(*words).data
    assert len(data.splits["target"]) + len(tested) == 72
    assert not set(data.ids(data.splits["target"])) & set(data.ids(data.splits["test"]))


def test_a_sweep_and_a_report_choose_on_the_source_alone(domains):
    results = fewshot.train("method=dann", *DOMAINS, "train.steps=1", "eval.split=val", "run_dir=run")
    target, source = (row["accuracy"] for row in results["results"])
    assert target != source
    assert objective(SimpleNamespace(results=results)) == source
    assert list(pool_seeds(gather([Path("run")])[0])[0].validations.values()) == [(ACCURACY, source)]


def test_adapted_and_unadapted_runs_are_paired_and_their_features_plotted(domains, cli):
    runs = {name: fewshot.train(f"method={name}", *DOMAINS, "train.steps=3") for name in ("source_only", "dann")}
    assert cli("report").status == 0
    assert [row["task"] for row in csv_rows("report/gaps.csv")] == ["source", "target"]
    assert len(list(Path("report/plots").glob("*-features.png"))) == 1
    points = csv_rows(Path(runs["dann"]["run_dir"], "features.csv"))
    assert [sum(row["domain"] == r["task"] for row in points) for r in runs["dann"]["results"]] == [
        row["query"] for row in runs["dann"]["results"]
    ]
    gap = 100 * (runs["dann"]["results"][0]["accuracy"] - runs["source_only"]["results"][0]["accuracy"])
    assert f"({gap:+.2f} ± " in table({name: [Path(run["run_dir"])] for name, run in runs.items()}).splitlines()[-1]


@pytest.mark.slow
def test_a_target_without_any_label_is_adapted_to_and_then_named(domains, cli, refused):
    words = (*FROM_PHOTOS, "dataset=unlabelled", "dataset.root=sketches", "dataset.image_size=16", "backbone.width=8")
    results = fewshot.train(
        "method=dann", *words, "train.steps=200", "train.batch_size=16", "method.reversal=0.1", "run_dir=run"
    )
    assert [row["task"] for row in results["results"]] == ["source"]
    assert cli("predict", "run=run", "query=sketches", "sheet=sheet.html").status == 0
    assert all(row["label"] == Path(row["input"]).parent.name for row in csv_rows("predictions.csv"))
    assert fewshot.Predictor("run=run").predict("sketches/dog/0.png")[0].label == "dog"
    notes = fewshot.evaluate("run=run", "dataset=folder", "dataset.root=sketches")["notes"]
    assert notes[0].startswith("Transfer from folder")
    assert "trained on" in refused("predict", "run=run", "query=sketches", "support=photos")
    assert "only the classes" in refused("eval", "run=run", "dataset=glyphs", *SMALL_DATA[1:])


def test_self_taught_learning_needs_no_label_and_is_given_none(domains, refused):
    words = ("source=unlabelled", "source.root=photos", *TINY)
    episode, labels, _ = next(experiment_of("method=self_taught", *words).training_batches().of_step(0))
    assert (episode.unlabelled.shape[1], episode.query.numel(), episode.support_labels.numel(), labels.numel()) == (
        64,
        0,
        0,
        0,
    )
    assert fewshot.train("method=self_taught", *words)["step"] > 0
    assert "needs labels" in refused("train", "method=prototypes", *words)


@pytest.mark.slow
def test_one_sweep_over_the_copied_blocks_draws_accuracy_by_depth(cli):
    fewshot.train("method=layer_transfer", *TINY, "eval.ways=[5]", "method.inner_steps=1", "run_dir=run")
    assert cli("eval", "-m", "run=run", "method.copied_blocks=0,4", "method.tune=false,true").status == 0
    assert cli("report").status == 0
    assert len(list(Path("report/plots").glob("*-depth-*.png"))) == 1


def test_a_stored_source_names_no_class_to_import(domains, refused):
    fewshot.train("method=prototypes", *TINY, *FROM_PHOTOS, "run_dir=run")
    assert "fixed by the run" in refused("eval", "run=run", "source=glyphs")
    config = yaml.safe_load(Path("run/config.yaml").read_text())
    config["source"]["_target_"] = "this.Zen"
    Path("run/config.yaml").write_text(yaml.safe_dump(config))
    assert "none of the config folders" in refused("eval", "run=run")


@pytest.mark.parametrize(
    ("words", "told"),
    [
        ("method=dann source=folder source.root=photos", "the target has others"),
        ("method=dann eval.episodes=5", "not on episodes"),
        ("source=folder", "The source: source.root must name"),
        ("source=banking77", "is for images"),
        ("source=omniglott", "Did you mean 'omniglot'"),
        ("source=glyphs source.train_classes=30 source.image_size=20", "the target's preprocessing"),
        ("source.max_images=3", "there is no source="),
        ("method=multitask source=glyphs source.train_classes=9 dataset=folder dataset.root=photos", "has none"),
        ("method=layer_transfer method.copied_blocks=5", "has 4 blocks"),
        ("method=progressive backbone=pixels", "convolutional blocks"),
    ],
)
def test_mistakes(domains, refused, words, told):
    assert told in refused("train", *SMALL_DATA * ("dataset=" not in words), *words.split())


def test_a_run_that_cannot_transfer_says_so(domains):
    frozen = fewshot.train("method=dann", *DOMAINS, "backbone.frozen=true", "train.steps=1")
    assert "nothing has adapted" in frozen["notes"][-1]
    assert "the target alone" in fewshot.train("method=multitask", *TINY)["notes"][-1]
