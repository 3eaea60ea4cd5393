import csv
import json
from pathlib import Path

import numpy as np
import pytest
import yaml
from scipy import stats
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import fewshot
from fewshot.protocols import episodic
from tests.support import SMALL_DATA, TINY, assert_identical, checkpoint_of, experiment_of


def test_a_run_prints_its_table_and_fills_its_folder(cli):
    outcome = cli("train", *TINY, "eval.shots=[1,2]")
    [folder] = Path("outputs").iterdir()
    results = json.loads((folder / "results.json").read_text())

    assert outcome.status == 0
    assert folder.name.startswith("protonet-glyphs-conv4-5w1s-seed0-")
    expected = {"format": 2, "method": "protonet", "dataset": "glyphs", "backbone": "conv4", "seed": 0}
    assert results.items() >= (expected | {"transductive": False}).items()
    assert results["selection"]["rule"] == "best on validation"
    assert results["versions"]["fewshot"] == fewshot.__version__
    assert yaml.safe_load((folder / "config.yaml").read_text())["train"]["steps"] == 6

    episodes = list(csv.DictReader((folder / "episodes.csv").read_text().splitlines()))
    assert [(row["split"], row["way"], row["shot"]) for row in results["results"]] == [("test", 5, 1), ("test", 5, 2)]
    for row in results["results"]:
        accuracies = [float(episode["accuracy"]) for episode in episodes if int(episode["shot"]) == row["shot"]]
        assert (len(accuracies), np.mean(accuracies)) == (row["episodes"], pytest.approx(row["accuracy"]))
        assert row["ci95"] == pytest.approx(stats.t.ppf(0.975, 5) * stats.sem(accuracies))
        assert f"{100 * row['accuracy']:.2f} ± {100 * row['ci95']:.2f}" in outcome.out

    assert "Generated data" in outcome.out
    assert "step 6/6" not in outcome.out
    for progress in (outcome.err, (folder / "log.txt").read_text()):
        assert all(word in progress for word in ("step 6/6", "loss", "val", "left"))
        assert "\r" not in progress


def test_tensorboard_gets_scalars_the_rate_in_use_hyperparameters_and_an_episode():
    fewshot.train(*TINY, "schedule.name=step", "schedule.every=4", "optimizer.lr=0.5", "run_dir=run")
    events = EventAccumulator("run/tensorboard").Reload()
    assert [(event.step, event.value) for event in events.Scalars("train/lr")] == [(3, 0.5), (6, 0.25)]
    assert {"train/loss", "val/accuracy", "test/5w1s"} <= set(events.Tags()["scalars"])
    assert events.Images("episode")[0].height > 5 * 16
    assert b"optimizer.lr" in b"".join(events.PluginTagToContent("hparams").values())


def test_the_test_split_is_touched_once_at_the_end(monkeypatch):
    touched, evaluate = [], episodic.evaluate

    def noting(method, loader, split, *rest):
        touched.append(split.name)
        return evaluate(method, loader, split, *rest)

    monkeypatch.setattr(episodic, "evaluate", noting)
    fewshot.train(*TINY)
    assert touched == ["val", "val", "test"]


@pytest.mark.slow
@pytest.mark.parametrize("method", ["protonet", "reptile", "prototypes"])
def test_validating_more_often_changes_no_weight(method):
    for every in (1, 6):
        fewshot.train(*TINY, f"method={method}", f"train.val_every={every}", f"run_dir=every{every}")
    assert len(checkpoint_of("every1")["validations"]) == 6
    assert_identical(checkpoint_of("every1")["weights"], checkpoint_of("every6")["weights"])


@pytest.mark.slow
def test_the_seed_changes_the_weights_and_never_the_test_episodes():
    variants = (["seed=0"], ["seed=1"], ["method=maml", "eval.tasks_per_chunk=4"], ["method=baseline"], ["eval.seed=1"])
    runs = [fewshot.train(*TINY, *variant) for variant in variants]
    *same, other = [run["results"][0]["episodes_id"] for run in runs]
    assert set(same) == {same[0]} != {other}
    first, second = (checkpoint_of(run["run_dir"])["weights"]["backbone.blocks.0.0.weight"] for run in runs[:2])
    assert not first.equal(second)


@pytest.mark.parametrize(
    ("overrides", "supports", "queries"),
    [
        ("method=maml episode=5w5s episode.train_query=2", 25, 10),
        ("method=maml episode.way=4 episode.shot=3 episode.train_query=1", 12, 4),
        ("episode.shot=5 episode.train_way=7 episode.train_query=3", 35, 21),
        ("method=reptile episode.train_shot=4", 20, 0),
        ("method=prototypes train.batch_size=11", 0, 11),
    ],
)
def test_ways_and_shots_show_in_the_training_batches(overrides, supports, queries):
    episode, labels, _ = next(experiment_of(*SMALL_DATA, *overrides.split()).training_batches().of_step(0))
    assert (episode.support.shape[1:], episode.query.shape[1:]) == ((supports, 1, 16, 16), (queries, 1, 16, 16))
    assert labels.shape == episode.query.shape[:2]


@pytest.mark.parametrize(("method", "ways"), [("protonet", [5, 5, 20, 20]), ("maml", [5, 5])])
def test_the_default_grid_is_the_usual_one_less_what_the_method_cannot_do(method, ways):
    results = fewshot.train(*TINY, f"method={method}", "dataset.test_classes=20", "eval.shots=null")["results"]
    assert [(row["way"], row["shot"]) for row in results] == list(zip(ways, [1, 5, 1, 5], strict=False))


def test_without_validation_the_last_step_is_kept_and_said_to_be():
    results = fewshot.train(*TINY[:-1], "train.val_every=0")
    assert (results["step"], results["selection"]) == (
        6,
        {"rule": "last step", "metric": "accuracy", "val_value": None, "val_accuracy": None},
    )


def test_the_adaptation_curve_runs_from_no_step_to_the_validated_number():
    results = fewshot.train(*TINY, "method=maml", "method.test_inner_steps=4", "method.zero_head=true")
    assert [point["steps"] for point in results["adaptation"]] == [0, 1, 2, 3, 4]
    assert results["adaptation"][-1]["accuracy"] == results["selection"]["val_accuracy"]
    assert results["adaptation"][0]["accuracy"] < results["adaptation"][-1]["accuracy"]
    assert fewshot.train(*TINY)["adaptation"] == []
