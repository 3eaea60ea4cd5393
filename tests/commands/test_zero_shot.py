import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import fewshot
from check_gpu.stand_ins import TOPICS, save_encoder
from fewshot.data.sampling import EpisodeSpec, draw_episodes
from fewshot.data.text.sentences import Sentence
from fewshot.stats import ci95, harmonic_mean_by_member
from tests.support import SMALL_DATA, coloured_classes, csv_rows, experiment_of
from tests.text.made_up import labelled, save_table

NAMES = [f"class_{letter}" for letter in "abcdefghijklmnopqrstuvwx"]


@pytest.fixture(scope="module")
def colours(tmp_path_factory):
    """The words of a job on classes whose attributes are their colours."""
    folder = tmp_path_factory.mktemp("colours")
    coloured_classes(folder / "images", NAMES, images=[10, 15] * 12)
    rows = [(name, *np.mean(Image.open(folder / "images" / name / "0.png"), (0, 1)) / 255) for name in NAMES]
    save_table(folder / "colours.csv", rows, ("class", "red", "green", "blue"))
    data = "dataset=folder", f"dataset.root={folder}/images", "dataset.image_size=16", "dataset.val_classes=0"
    return *data, "backbone=pixels", "episode.query=5", f"class_vectors.attributes={folder}/colours.csv"


@pytest.fixture(scope="module")
def results(colours, tmp_path_factory):
    words = "train.steps=100", "eval.episodes=10", "eval.per_query=true", f"run_dir={tmp_path_factory.mktemp('run')}"
    return fewshot.train("method=devise", *colours, *words)


def test_an_episode_has_a_vector_for_each_label_and_no_example_and_training_has_no_unseen_class(colours):
    experiment = experiment_of("method=devise", *colours)
    data, loader = experiment.data, experiment.loader
    tested = loader.episode(data.splits["test"], draw_episodes(data.splits["test"], EpisodeSpec(3, 0, 2), 0, range(4)))
    batch = next(experiment.training_batches().of_step(0))[:2]
    for episode, labels in (tested, batch):
        described = episode.class_vectors.gather(1, labels[..., None].expand(-1, -1, 3))
        # The attributes are sorted by name: blue, green, red.
        np.testing.assert_allclose(
            described.flip(-1), experiment.model.modality.viewer(loader.device)(episode.query).mean((-2, -1)), atol=0.03
        )
        assert episode.support.numel() == 0
    assert batch[0].class_vectors.shape == (1, 19, 3)
    assert not set(data.splits["seen"].rows) & set(data.splits["train"].rows)
    assert set(data.splits["seen"].sizes) == {2, 3}


def test_the_protocols_figures_are_means_over_classes(results, cli):
    queries, rows = csv_rows(Path(results["run_dir"], "queries.csv")), {r.get("task"): r for r in results["results"]}
    assert (results["results"][0]["way"], results["results"][0]["shot"]) == (5, 0)
    for task, way in (("unseen", 5), ("generalised seen", 24), ("generalised unseen", 24)):
        right = {}
        for row in (row for row in queries if row["task"] == task):
            right.setdefault(row["class"], []).append(row["predicted"] == Path(row["input"]).parent.name)
        assert (rows[task]["way"], rows[task]["episodes"]) == (way, len(right))
        assert rows[task]["accuracy"] == pytest.approx(np.mean([np.mean(own) for own in right.values()]))
    seen, unseen = rows["generalised seen"]["accuracy"], rows["generalised unseen"]["accuracy"]
    assert rows["generalised harmonic mean"]["accuracy"] == pytest.approx(2 * seen * unseen / (seen + unseen))
    assert rows["unseen"]["accuracy"] > 0.6
    assert fewshot.evaluate(f"run={results['run_dir']}")["results"] == results["results"]
    assert "generalised harmonic mean" in cli("report", f"runs={results['run_dir']}").out


def test_the_interval_of_the_harmonic_mean_is_that_of_resampled_classes():
    chance = np.random.default_rng(0)
    groups = chance.uniform(0.3, 0.9, 64), chance.uniform(0, 0.4, 40)
    seen, unseen = (chance.choice(group, (20_000, len(group))).mean(1) for group in groups)
    assert ci95(harmonic_mean_by_member(*groups)) == pytest.approx(1.98 * np.std(2 / (1 / seen + 1 / unseen)), rel=0.05)
    assert harmonic_mean_by_member(np.zeros(2), np.zeros(3)).tolist() == [0] * 5


def test_predict_takes_class_names_and_answers_as_the_test_did(results, cli, refused):
    run = f"run={results['run_dir']}"
    tested = [row for row in csv_rows(Path(results["run_dir"], "queries.csv")) if row["task"] == "unseen"]
    names, folder = sorted({row["class"] for row in tested}), Path(tested[0]["input"]).parent
    answers = fewshot.Predictor(run).fit(names).predict([row["input"] for row in tested])
    assert [answer.label for answer in answers] == [row["predicted"] for row in tested]
    Path("names.txt").write_bytes("\r\n".join(names).encode("utf-8-sig"))
    Path("numbered.txt").write_text("".join(f"{number:6}\t{name}\n" for number, name in enumerate(names)))
    save_table("names.csv", [(name, "") for name in names], ("Class", ""))
    assert "no file name.txt" in refused("predict", run, f"query={folder}", "classes=name.txt")
    for classes in ("names.txt", "numbered.txt", "names.csv", ", ".join(names)):
        assert cli("predict", run, f"classes={classes}", f"query={folder}").status == 0
        written = {(row["input"], row["label"]) for row in csv_rows("predictions.csv")}
        assert written == {(row["input"], row["predicted"]) for row in tested if row["class"] == folder.name}
    assert "no vector in the attribute table colours.csv: yeti" in refused(
        "predict", run, f"query={folder}", "classes=class_a,yeti"
    )
    assert "in place of a support set" in refused("predict", run, f"query={folder}", f"support={folder.parent}")


def test_vectors_of_the_same_size_and_another_meaning_are_refused(colours, results, cli, refused):
    run, query = f"run={results['run_dir']}", f"query={colours[1].partition('=')[2]}/class_a"
    words = ("predict", run, query, "classes=yeti,class_a", "class_vectors.attributes=own.csv")
    rows = [("yeti", 1, 1, 1), ("class_a", 0, 0, 1)]
    save_table("own.csv", rows, ("class", "green", "blue", "red"))
    assert cli(*words).status == 0
    save_table("own.csv", rows, ("class", "green", "blue", "furry"))
    assert "another kind" in refused(*words)

    Path("words.txt").write_text("".join(f"{name} {n} 1\n" for n, name in enumerate(NAMES)))
    fewshot.train("method=conse", *colours[:-1], "class_vectors.words=words.txt", "train.steps=1", "run_dir=run")
    Path("words.txt").write_text("".join(f"{name} 1 {n}\n" for n, name in enumerate(NAMES)))
    assert "another kind" in refused("eval", "run=run")


def test_no_vector_is_made_up_for_an_id_or_for_a_class_of_another_data_set(refused):
    coloured_classes("ids", [f"n0153282{number}" for number in range(10)], 2)
    assert "cannot read ids" in refused("train", "method=conse", "dataset=folder", "dataset.root=ids")
    told = refused("train", "method=conse", "source=folder", "source.root=ids", *SMALL_DATA)
    assert "have no vector in the data set's own attributes: n01532820" in told


def test_classes_without_a_vector_are_refused_renamed_or_left_out(colours, refused):
    Path("words.txt").write_text("".join(f"{name} {n} 1\n" for n, name in enumerate(["first", *NAMES[1:]])))
    words = ("method=conse", *colours[:-1], "class_vectors.words=words.txt")
    assert "1 of 24 classes have no vector" in refused("train", *words)
    assert "only 23 of the 24" in experiment_of(*words, "class_vectors.partial=true").data.caveats[-1]
    save_table("names.csv", [("a", "First")], ("class", "name"))
    assert "names none of the classes" in refused("train", *words, "class_vectors.names=names.csv")
    save_table("names.csv", [("class_a", "First")], ("class", "name"))
    data = experiment_of(*words, "class_vectors.names=names.csv").data
    assert sum(len(data.splits[name].classes) for name in ("train", "test")) == 24


def test_an_encoder_reads_the_names_and_the_examples_may_be_text_too(tmp_path):
    folder = save_encoder(tmp_path / "encoder")
    data = "dataset=text_table", f"dataset.root={save_table('a.csv', labelled(TOPICS, 5))}", f"backbone.name={folder}"
    words = (
        "method=conse",
        *data,
        "episode.query=2",
        "class_vectors.encoder=encoder",
        "class_vectors.prompt=the {} was",
    )
    experiment = experiment_of(*words)
    backbone, split = experiment.method.backbone.eval(), experiment.data.splits["test"]
    expected = backbone(backbone.tokenize([Sentence(f"the {name} was") for name in split.classes]))
    np.testing.assert_allclose(split.class_vectors, expected.detach(), atol=1e-6)
    assert len(fewshot.train(*words, "train.steps=1", "train.val_every=0", "eval.episodes=2")["results"]) == 5


def test_the_generalised_test_is_left_out_where_the_weights_have_met_its_seen_images(colours):
    data = (
        *colours[:2],
        colours[3],
        "budget=short",
        "backbone.width=4",
        "episode.query=5",
        "train.steps=1",
        "eval.episodes=2",
    )
    fewshot.train("method=prototypes", *data, "run_dir=first")
    results = fewshot.train("method=conse", *data, colours[-1], "backbone.init_from=first")
    assert [row.get("task") for row in results["results"]] == [None, "unseen"]


def test_an_image_that_the_data_repeats_does_not_cost_a_later_job_the_generalised_test(colours):
    for folder in shutil.copytree(colours[1].removeprefix("dataset.root="), Path("twice")).iterdir():
        first, *others = sorted(folder.iterdir())
        shutil.copy(first, others[-1])
    data = (colours[0], "dataset.root=twice", *colours[2:], "train.steps=1", "eval.episodes=2")
    trained = fewshot.train("method=conse", *data, "run_dir=first")["results"]
    assert trained[-1]["task"] == "generalised harmonic mean"
    assert fewshot.evaluate("run=first")["results"] == trained


@pytest.mark.parametrize(
    ("words", "told"),
    [
        ("method=devise class_vectors.words=a.txt", "Name only one"),
        ("method=devise class_vectors.prompt=a_{}", "is for a text encoder"),
        ("method=devise episode.shot=1", "must be 0"),
        ("method=devise episode=5w5s", "no support set"),
        ("method=devise dataset.rotations=true", "rotations=false"),
        ("method=protonet", "is not zero-shot"),
    ],
)
def test_mistakes(colours, refused, words, told):
    assert told in refused("train", *colours, *words.split())
