"""The protocols that split by example: all classes, base to new, and incremental."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import fewshot
from check_gpu.stand_ins import NAMES, TOPICS, save_encoder, save_image_text
from fewshot.backbones.image_text import ImageText, embed_texts
from fewshot.data.sampling import EpisodeSpec, draw_episodes
from fewshot.methods.adaptation.linear_probe import LinearProbe
from fewshot.methods.finetune.prototypes import Prototypes
from fewshot.report.gather import gather
from fewshot.report.layout import Layout
from fewshot.report.overview import overviews
from fewshot.report.plots import Plot
from fewshot.report.pooling import pool_seeds
from fewshot.report.sections import sections_of
from fewshot.runs.run import Run
from fewshot.stats import harmonic_mean_by_draw
from tests.support import (
    TINY,
    WITH_SUPPORT,
    class_of,
    coloured_classes,
    experiment_of,
    mostly_slow,
)
from tests.text.made_up import labelled, save_table

CLASSES = NAMES[1:6]
PIXELS = ("backbone=pixels", "dataset.image_size=4", "budget=short")
ALL = "eval.protocol=all_classes"


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    return coloured_classes(tmp_path_factory.mktemp("photos"), CLASSES, 20)


@pytest.fixture
def folder(photos):
    return "dataset=folder", f"dataset.root={photos}"


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    save_image_text(path := tmp_path_factory.mktemp("siglip"), "siglip")
    return "backbone=image_text", f"backbone.name={path}", "budget=short"


def rows_of(*words):
    return {(row["task"], row["shot"]): row for row in fewshot.evaluate(*words)["results"]}


def save_split_file(photos, change=lambda entries: entries):
    """Its labels run against the order of the names."""
    parts = {"train": range(8), "val": range(8, 12), "test": range(12, 20)}
    entries = {
        split: [[f"{photos.name}/{name}/{n}.png", 4 - label, name] for label, name in enumerate(CLASSES) for n in own]
        for split, own in parts.items()
    }
    Path("split.json").write_text(json.dumps(change(entries)))
    return "dataset=split_file", "dataset.root=split.json", f"dataset.image_dir={photos.parent}"


def test_every_method_meets_the_same_draws_and_says_how_many_labels_it_used(folder):
    means, probe = (
        rows_of(f"method={name}", *folder, *PIXELS, ALL, "eval.shots=[1,8]") for name in ("prototypes", "linear_probe")
    )
    assert [row["episodes_id"] for row in means.values()] == [row["episodes_id"] for row in probe.values()]
    assert [row["labels"] for row in (*means.values(), *probe.values())] == [5, 40, 5 + 5, 40 + 20]
    assert {(row["episodes"], row["way"], row["query"]) for row in probe.values()} == {(3, 5, 30)}
    assert min(row["value"] for row in (means["all classes", 8], probe["all classes", 8])) > 0.9


def test_draws_differ_are_nested_and_hold_no_tested_example(folder):
    experiment = experiment_of("method=linear_probe", *folder, *PIXELS, ALL, "eval.shots=[4]")

    def ids(*which):
        drawn = experiment.protocol._drawn(*which)
        return set(experiment.data.ids(drawn.split)[drawn.numbers].tolist())

    tested = set(experiment.data.ids(experiment.data.splits["test"]).tolist())
    assert ids("support", 0, 2) < ids("support", 0, 4) != ids("support", 1, 4)
    assert len(ids("support", 0, 4) | ids("val", 0, 4) | tested) == 20 + 20 + 30


def test_the_candidate_is_chosen_by_the_validation_examples_alone(folder, monkeypatch):
    asked = []

    def candidates(method, episode):
        def answering(sign):
            return lambda query: (
                asked.append((sign, query.shape[1]))
                or sign * Prototypes.classify(method, replace(episode, query=query))
            )

        return map(answering, (-1, 1, -2))

    monkeypatch.setattr(LinearProbe, "candidates", candidates)
    [row] = rows_of("method=linear_probe", *folder, *PIXELS, ALL, "eval.shots=[2]", "eval.draws=2").values()
    assert asked == [(-1, 10), (1, 10), (-2, 10), (1, 30)] * 2 and row["value"] > 0.8
    [row] = rows_of("method=linear_probe", *folder, *PIXELS, ALL, "eval.shots=[2]", "eval.validation_shots=0").values()
    assert (len(asked), row["labels"]) == (8, 10)


def test_train_learns_nothing_from_the_examples_that_are_not_drawn(folder):
    results = fewshot.train(
        "method=prototypes",
        *folder,
        "backbone=conv2",
        "dataset.image_size=16",
        "budget=short",
        "pretrain=null",
        ALL,
        "eval.shots=[1]",
    )
    assert (results["step"], "untrained" in results["flags"]) == (0, True)


def test_each_image_is_embedded_once_for_all_frozen_methods(folder, clip, monkeypatch):
    words, forward, sizes = (*folder, *clip, ALL, "cache_dir=cache"), ImageText.forward, []
    rows_of("method=linear_probe", *words, "eval.shots=[1]")
    monkeypatch.setattr(ImageText, "forward", lambda self, inputs: sizes.append(len(inputs)) or forward(self, inputs))
    for method in ("lp_pp", "tip_adapter", "tim", "coop"):
        rows_of(
            f"method={method}",
            *words,
            "eval.shots=[2,4]",
            *["method.context=2", "method.inner_epochs=2"] * (method == "coop"),
        )
    assert set(sizes) == {2}  # the trial inputs


@pytest.mark.parametrize(
    "method",
    ["lora method.inner_steps=2", "coop method.context=2 method.inner_epochs=2", "clip_adapter method.inner_epochs=2"],
)
def test_base_to_new_learns_the_first_labels_and_tests_each_half_apart(photos, clip, method):
    words = (
        *f"method={method}".split(),
        *save_split_file(photos),
        *clip,
        "eval.protocol=base_to_new",
        "eval.shots=[2]",
    )
    base, new, mean = rows_of(*words, "class_vectors.prompt={}", "eval.draws=2").values()
    assert (base["way"], new["way"], base["labels"] // (1 + ("adapter" in method))) == (3, 2, 6)
    assert mean["value"] == pytest.approx(2 / (1 / base["value"] + 1 / new["value"]))
    protocol = experiment_of(*words).protocol
    assert [protocol.classes[label] for label in protocol.learned] == ["fox", "owl", "red"]


@given(st.lists(st.tuples(st.floats(0.01, 1), st.floats(0.01, 1)), min_size=2, max_size=5))
def test_the_harmonic_mean_is_that_of_the_means(draws):
    base, new = np.transpose(draws)
    assert harmonic_mean_by_draw(base, new).mean() == pytest.approx(2 / (1 / base.mean() + 1 / new.mean()))


@pytest.mark.parametrize("prompts", ["['red {}','{} end owl']", "[red {}, {} end owl]"])
def test_an_ensemble_of_prompts_is_the_mean_of_their_directions(folder, clip, prompts):
    data = experiment_of("method=class_names", *folder, *clip, ALL, f"class_vectors.prompt={prompts}").data
    both = torch.nn.functional.normalize(embed_texts(["red cat", "cat end owl"], clip[1].partition("=")[2]))
    assert data.splits["test"].class_vectors[0] == pytest.approx(both.mean(0).numpy(), abs=1e-6)


@pytest.mark.parametrize(
    "method", ["lp_pp", "finetune backbone.trained_blocks=1 method.tune_backbone=true method.init=prototypes"]
)
def test_a_table_of_texts(method):
    words = ("backbone=transformer", f"backbone.name={save_encoder(Path('encoder'))}", "backbone.pooling=mean")
    words += (
        f"dataset.root={save_table('t.csv', labelled(TOPICS[:4], 12))}",
        *["backbone.frozen=true"] * (method == "lp_pp"),
    )
    [row] = rows_of(*f"method={method}".split(), "dataset=text_table", *words, ALL, "eval.shots=[2]").values()
    assert (row["way"], row["query"]) == (4, 16) and row["value"] > 0.7


def test_a_report_has_the_names_alone_at_zero_and_a_mean_over_the_data_sets(photos, folder, clip, monkeypatch):
    plotted, values = [], []
    monkeypatch.setattr(
        "fewshot.report.plots._plot", lambda name, *rest: plotted.append(rest[-1]) or Plot(name, "", b"", b"")
    )
    for data in (folder, save_split_file(photos)):
        rows_of("method=class_names", *data, *clip, ALL)
        values.append(rows_of("method=lp_pp", *data, *clip, ALL, "eval.shots=[1,4]")["all classes", 4]["value"])
    text = fewshot.write_report(["outputs"], "report")
    assert [[points[:, 0].tolist() for *_, points in lines] for lines in plotted] == [[[0], [1, 4]]] * 2
    assert "episode.shot" not in text
    assert f"{100 * np.mean(values):.2f} ±" in text.partition("all classes 4-shot, by data set")[2].splitlines()[2]
    assert Path("report/table.tex").read_text().count("lp\\_") <= 2 and "mean" in Path("report/table.tex").read_text()


def test_a_run_has_one_line_across_the_domains_and_the_mean_of_its_targets(photos, folder):
    run, test = fewshot.train(*TINY)["run_dir"], ("eval.shots=[1]", "eval.ways=[5]", "eval.query=3", "eval.episodes=6")
    targets = folder, ("dataset=folder", f"dataset.root={coloured_classes('other', 'abcde', 5)}")
    values = [fewshot.evaluate(f"run={run}", *target, *test)["results"][0]["value"] for target in targets]
    [overview] = overviews(sections_of(pool_seeds(gather([Path("outputs")])[0]), Layout()), Layout())
    [(name, cells)] = overview.groups.pop("inductive").items()
    assert name.startswith("protonet, trained on glyphs") and all(cells) and overview.groups == {}
    assert (overview.columns[-1][0], cells[-1].split()[0]) == ("mean", f"{100 * np.mean(values):.2f}")


@pytest.mark.parametrize(
    ("change", "told"),
    [
        (lambda own: own | {"val": [["gone.png", 0, "red"]]}, "1 files that are not there"),
        (lambda own: own | {"val": own["test"][:1]}, "cat/12.png in both val and test"),
        (lambda own: own | {"val": [[own["val"][0][0], 4, "tomcat"]]}, "the label 4 one name"),
        (lambda own: own | {"val": [["a.png", "cat"]]}, "At ['val', 0"),
        (lambda own: own | {"train": own["train"][5:]}, "'cat' has 3. Lower eval.shots"),
        (lambda own: own | {"test": own["test"][8:]}, "no test example: cat"),
        (lambda own: [own], "maps train, val and test"),
    ],
)
def test_a_faulty_split_file(photos, refused, change, told):
    assert told in refused(
        "eval", "method=prototypes", *save_split_file(photos, change), *PIXELS, ALL, "eval.shots=[4]"
    )


def test_a_split_file_finds_its_images_and_validates_on_training_images_if_it_must(photos):
    Path("images").mkdir(), Path("images", photos.name).symlink_to(photos)
    words = save_split_file(photos, lambda own: {"train": own["train"], "test": own["test"]})[:2]
    splits = experiment_of("method=prototypes", *words, *PIXELS, ALL).data.splits
    assert {name: len(split) for name, split in splits.items()} == {"support": 30, "val": 10, "test": 40}


@pytest.mark.parametrize(
    ("words", "told"),
    [
        ("method=coop", "needs a text encoder"),
        (f"method=lp_pp backbone.frozen=true {ALL}", "needs a text encoder"),
        (f"method=prototypes {ALL}", "needs 16 examples in the support split"),
        (f"method=prototypes {ALL} eval.episodes=5", "eval.draws"),
        (f"method=linear_probe {ALL} method.inverse_penalty=3", "eval.validation_shots=0"),
        ("method=prototypes eval.protocol=base_to_new", "does not suit"),
        ("method=prototypes eval.draws=5", "it is for eval.protocol=all_classes"),
        ("method=prototypes eval.protocol=incremental", "Set eval.base_classes"),
        ("method=tim eval.protocol=incremental eval.ways=[2]", "inductive"),
    ],
)
def test_a_mistake(folder, refused, words, told):
    assert told in refused("eval", *words.split(), *folder, *PIXELS)


def test_sessions_are_tested_among_all_classes_so_far_and_fine_tuning_forgets():
    root = coloured_classes("many", [f"c{n}" for n in range(10)], 12)
    words = ("dataset=folder", f"dataset.root={root}", *PIXELS, "eval.protocol=incremental", "eval.ways=[2]")
    means, tuned = (
        {task: row for (task, _), row in rows_of(*method.split(), *words).items()}
        for method in ("method=prototypes", "method=finetune method.inner_lr=0.1")
    )
    sessions = [means[f"session {n}"] for n in (1, 2, 3)]
    first, *_, end = values = [row["value"] for row in sessions]
    assert [row["way"] for row in sessions] == [6, 8, 10] and end > 0.8
    assert (means["sessions' mean"]["value"], means["drop"]["value"]) == pytest.approx((np.mean(values), first - end))
    assert end == pytest.approx(0.6 * means["base at the end"]["value"] + 0.4 * means["new at the end"]["value"])
    assert (
        tuned["session 1"]["value"] == first
        and tuned["base at the end"]["value"] < means["base at the end"]["value"] - 0.2
    )


def test_every_stage_trains_on_the_base_classes_alone_and_on_no_tested_image():
    words = (
        "method=finetune",
        "dataset.image_size=16",
        "dataset.train_classes=10",
        "dataset.val_classes=5",
        "dataset.test_classes=5",
    )
    words += ("budget=smoke", "eval.protocol=incremental", "eval.shots=[2]")
    results = fewshot.train(*words, "pretrain=cifar_fs_protonet_fast", "train.steps=0", "backbone=conv2")
    assert "leaked" not in results["flags"] and results["data"]["splits"]["train"]["classes"] == 10
    assert {Run(path).results["data"]["fingerprint"] for path in Path("outputs").iterdir()} == {
        results["data"]["fingerprint"]
    }


def test_published_sessions_take_just_the_listed_images(refused):
    for name in "abcdef":
        for path in (coloured_classes("listed", [name], 6) / name).iterdir():
            path.rename(path.with_name(name + path.name))
    lists = {"session_1.txt": "abcd", "session_2.txt": "ef"}
    for file, names in lists.items():
        Path(file).write_text("".join(f"MINI/train/{name}/{name}{n}.png\n" for name in names for n in range(2)))
    Path("test.csv").write_text(
        "filename,label\n" + "".join(f"{name}{n}.png,{name}\n" for name in "abcdef" for n in (3, 4, 5))
    )
    words = (
        "method=prototypes",
        "dataset=folder",
        "dataset.root=listed",
        *PIXELS,
        "eval.protocol=incremental",
        "eval.sessions=.",
    )
    results = fewshot.evaluate(*words)
    assert {name: own["examples"] for name, own in results["data"]["splits"].items()} == {
        "train": 8,
        "session_2": 4,
        "test": 18,
    }
    assert [(row["way"], row["shot"], row["episodes"]) for row in results["results"][:2]] == [(4, 2, 3), (6, 2, 3)]
    Path("session_2.txt").write_text("e3.png\nf0.png\n")
    assert "twice: e3.png" in refused("eval", *words)
    Path("session_2.txt").write_text("29774\n")
    assert "CIFAR-100's own archive" in refused("eval", *words)


def test_an_episode_says_which_classes_of_the_data_set_its_labels_are():
    experiment = experiment_of(*TINY)
    split = experiment.data.splits["train"]
    draw = draw_episodes(split, EpisodeSpec(5, 2, 1), 0, range(3))
    episode, labels = experiment.loader.episode(split, draw)
    assert episode.classes.gather(1, labels).tolist() == split.labels[draw.query].tolist()


FAMILIES = ("frozen", "finetune", "adaptation")
ON_FROZEN_FEATURES = {name for name in WITH_SUPPORT if class_of(name).__module__.split(".")[2] in FAMILIES}
ON_FROZEN_FEATURES -= {"pmf", "setfit", "distribution_calibration"}  # two tune the backbone, and one needs base classes


@pytest.mark.parametrize("method", mostly_slow(sorted(ON_FROZEN_FEATURES)))
def test_every_method_on_frozen_features_runs(folder, method):
    words = (f"method={method}", *folder, *PIXELS, "backbone.frozen=true", ALL, "eval.shots=[4]", "eval.draws=2")
    assert rows_of(*words)["all classes", 4]["value"] > 0.6  # chance is 0.2
