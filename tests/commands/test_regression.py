"""Sine waves, a user's own tasks, and all that must ask the metric which way is better."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional as F

import fewshot
from fewshot.data.datasets.sinusoid import Sinusoid
from fewshot.methods import MAML, Setup
from fewshot.metrics import ACCURACY, MSE
from fewshot.sweeps.outcomes import Outcome
from fewshot.sweeps.search import advice, objective
from fewshot.tasks import CLASSIFICATION
from tests.pretend_gpu import pretend_gpu
from tests.support import Unchanged, assert_close, csv_rows

BRIEF = ("budget=short", "train.steps=4", "train.val_every=2", "train.val_episodes=4", "eval.episodes=6", "device=cpu")
WAVES = ("dataset=sinusoid", "dataset.train_waves=200", "dataset.test_waves=50", *BRIEF)
LEARNERS = ["maml", "maml_pp", "meta_sgd", "anil", "reptile", "finetune"]


@pytest.fixture(scope="module")
def waves(tmp_path_factory):
    """Two learning rates, of which the first is too small to learn."""
    folder, words = tmp_path_factory.mktemp("waves"), ("method=maml", *WAVES, "train.steps=60", "train.val_every=20")
    more = ("train.val_episodes=50", "eval.episodes=100", "train.tasks_per_step=8", "method.test_inner_steps=2")
    return [fewshot.train(*words, *more, f"optimizer.lr={lr}", f"run_dir={folder}/{lr}") for lr in (1e-7, 2e-2)]


@dataclass
class Given(fewshot.ArrayDataset):
    by_split: dict

    def tasks(self, split):
        return self.by_split.get(split, [])


def planes(count, seed, examples=20):
    """From two numbers to three."""
    random = np.random.default_rng(seed)
    return [(x := random.normal(size=(examples, 2)), x @ random.normal(size=(2, 3))) for _ in range(count)]


def test_a_wave_is_a_sine_of_the_papers_ranges_and_no_split_shares_one():
    found = []
    for split in ("train", "val", "test"):
        for x, y in Sinusoid(train_waves=300, test_waves=300).tasks(split):
            (sine, cosine), residue, *_ = np.linalg.lstsq(np.stack([np.sin(x), -np.cos(x)], 1), y)
            assert residue < 1e-12 and np.abs(x).max() <= 5
            found.append((np.hypot(sine, cosine), np.arctan2(cosine, sine)))
    np.testing.assert_allclose([np.min(found, 0), np.max(found, 0)], [[0.1, 0], [5, np.pi]], atol=0.05)
    assert len(set(found)) == 900


def test_mamls_step_on_numbers_is_the_one_derived_by_hand():
    """From zero, the mean squared error of (1, 2) and (2, 6) has the slopes -14 in w and -8 in b."""
    setup = Setup((1,), 1, 0, task=fewshot.Regression(), target_size=1)
    method = MAML(Unchanged(), setup, inner_steps=1, inner_lr=0.1, zero_head=True)
    support, targets, query = torch.tensor([[[1.0], [2]]]), torch.tensor([[[2.0], [6]]]), torch.tensor([[[3.0]]])
    episode = fewshot.Episode(support, targets, query, 1)
    assert_close(method(episode), [[[3 * 1.4 + 0.8]]])
    assert_close(method.loss(episode, torch.tensor([[[7.0]]])), 4)


@given(st.lists(st.integers(0, 3), min_size=1, max_size=9))
def test_classifications_loss_is_the_cross_entropy_and_its_weights_even_the_classes_out(labels):
    labels, logits = torch.tensor(labels), torch.randn(len(labels), 4)
    assert_close(CLASSIFICATION.loss(logits, labels), F.cross_entropy(logits, labels))
    by_class = torch.zeros(4).index_add(0, labels, CLASSIFICATION.weights(labels, 4))[labels.unique()]
    assert_close(by_class, torch.full_like(by_class, len(labels) / len(by_class)))


@pytest.mark.parametrize("method", LEARNERS)
def test_the_score_is_the_mean_squared_error_of_the_stored_network(method):
    results = fewshot.train(f"method={method}", *WAVES)
    [row], model = results["results"], fewshot.load(results["run_dir"])
    with torch.no_grad():
        errors = [F.mse_loss(model(episode), y).item() for episode, y in fewshot.episodes(f"run={results['run_dir']}")]
    assert (row["metric"], row["shot"], row["value"]) == ("mse", 10, pytest.approx(np.mean(errors), rel=1e-3))
    assert "accuracy" not in json.dumps(results | {"run_dir": ""}) and not results["transductive"]


@pytest.mark.slow
@pytest.mark.parametrize("method", LEARNERS)
def test_it_runs_on_a_gpu(method):
    with pretend_gpu("mps") as gpu:
        assert fewshot.train(f"method={method}", *WAVES, "device=auto")["device"] == "mps" and gpu.calls > 100


@pytest.mark.slow
def test_maml_learns_to_adapt_and_beats_the_pretrained_control():
    words = (*WAVES, "train.steps=500", "train.val_every=0", "eval.episodes=200", "optimizer.lr=1e-2")
    words = [word for word in words if "val_episodes" not in word]
    maml, control = (fewshot.train(f"method={name}", *words)["results"][0] for name in ("maml", "finetune"))
    assert maml["value"] < 0.8 and maml["value"] + maml["ci95"] < control["value"] - control["ci95"]


def test_the_checkpoint_is_the_one_of_the_lowest_error(waves):
    errors = {point["step"]: point["value"] for point in waves[1]["validations"]}
    assert waves[1]["step"] == min(errors, key=errors.get) != max(errors, key=errors.get)
    assert waves[1]["selection"] == {"rule": "best on validation", "metric": "mse", "val_value": min(errors.values())}


def test_a_search_prefers_the_lower_error(waves):
    validated = [fewshot.evaluate(f"run={each['run_dir']}", "eval.split=val") for each in waves]
    jobs = [Outcome(f"job{number}", [], "finished", results=each) for number, each in enumerate(validated)]
    assert objective(jobs[1]) == -validated[1]["results"][0]["value"] > objective(jobs[0])
    assert f"is job1, at {-objective(jobs[1]):.3f}." in advice(jobs, [])


def test_a_report_chooses_and_ranks_by_the_lower_error_and_draws_a_wave(waves):
    control = fewshot.train("method=finetune", *WAVES, "eval.episodes=100")
    text, rows = fewshot.write_report([*waves, control], "report"), csv_rows("report/results.csv")
    best = waves[1]["results"][0]
    assert [(row["metric"], float(row["value"])) for row in rows if row["among_the_best"] == "True"] == [
        ("mse", pytest.approx(best["value"]))
    ]
    assert f"{best['value']:.3f} ± {best['ci95']:.3f}" in text and "10-shot mse" in text
    assert "ccuracy" not in text + Path("report/table.tex").read_text()
    assert Path("report/plots/1-sinusoid-fit.png").is_file()

    points = csv_rows(Path(waves[1]["run_dir"], "fit.csv"))
    curves = {
        name: np.array([float(row["y"]) for row in points if row["curve"] == name])
        for name in ("target", "before", "after")
    }
    assert np.square(curves["after"] - curves["target"]).mean() < np.square(curves["before"] - curves["target"]).mean()


@pytest.mark.parametrize(
    ("words", "told"),
    [
        (
            "method=protonet dataset=sinusoid",
            "ProtoNet needs classes to learn, and the targets of Sinusoid are numbers",
        ),
        ("method=rl2 dataset=sinusoid", "needs rewards"),
        ("method=maml dataset=sinusoid episode.way=5", "'episode.way' must be 1"),
        ("method=maml dataset=sinusoid backbone=conv4 budget=short", "use backbone=mlp"),
        ("method=maml dataset=sinusoid eval.protocol=open_set", "does not suit"),
        ("method=maml dataset=sinusoid dataset.train_waves=9 eval.per_query=true", "no classes"),
        ("method=maml dataset=sinusoid dataset.points=15", "tasks are too small"),
        ("method=finetune dataset=sinusoid dataset.train_waves=9 method.init=random", "method.init=pretrained"),
    ],
)
def test_what_needs_classes_is_refused(refused, words, told):
    assert told in refused("train", *words.split())


def test_a_users_arrays_train_and_open_again_and_their_order_changes_nothing():
    tasks = {"train": planes(30, 0), "val": planes(5, 1), "test": planes(5, 2)}
    results = fewshot.train("method=maml", *BRIEF, dataset=Given(tasks))
    assert (results["dataset"], results["needs_objects"]) == ("Given", ["dataset"])
    turned = Given({split: own[::-1] for split, own in tasks.items()})
    assert fewshot.evaluate(f"run={results['run_dir']}", dataset=turned)["results"] == results["results"]
    assert fewshot.load(results["run_dir"], dataset=turned).head.out_features == 3
    other = fewshot.train("method=maml", *BRIEF, dataset=Given(tasks | {"train": planes(30, 3)}))
    assert other["run_dir"] != results["run_dir"]


@pytest.mark.parametrize(
    ("test_tasks", "told"),
    [
        ([], "no test tasks"),
        (planes(2, 0), "2 tasks of Given are in both its train and test splits"),
        ([(np.zeros((20, 2)), np.zeros(19))], "Task 0 of the test split.*do not pair"),
        ([(np.zeros((20, 2)), np.full((20, 3), np.nan))], "missing"),
        ([(["a"], ["b"])], "arrays of numbers"),
        ([(np.zeros((20, 2)), np.zeros(20))], "of one shape"),
    ],
)
def test_bad_tasks_are_named(test_tasks, told):
    with pytest.raises(fewshot.UsageError, match=told):
        fewshot.train("method=maml", *BRIEF, dataset=Given({"train": planes(5, 0), "test": test_tasks}))


def test_a_metric_prints_in_its_own_unit_and_keeps_the_digits_of_a_small_value():
    assert (ACCURACY.shown(0.5, 0.01234), MSE.shown(0.5, 0.01234)) == ("50.00 ± 1.23", "0.500 ± 0.012")
    assert (MSE.shown(1.234e-5), MSE.shown(0, sign="+")) == ("0.0000123", "+0.000")
