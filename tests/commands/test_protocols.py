"""eval.protocol, against loops over the same episodes."""

import numpy as np
import pytest
import torch
from torch.nn import functional as F

import fewshot
from fewshot.metrics import ACCURACY
from fewshot.protocols.clustering import clusters, mutual_information
from fewshot.terminal import condition_name
from tests.support import ON_A_RUN, SMALL_DATA, SMALL_EVAL, TINY, checkpoint_of, coloured_classes, experiment_of

ON_PIXELS = ("method=prototypes", "backbone=pixels", *SMALL_DATA, *SMALL_EVAL)


def rows(results):
    return {row.get("task"): row["accuracy"] for row in results["results"]}


def test_the_joint_test_asks_held_out_base_images_among_all_classes(monkeypatch):
    experiment = experiment_of(*ON_PIXELS, "train.steps=0", "eval.protocol=joint", "eval.ways=[5]")
    train, asked = experiment.data.splits["train"], []
    images = experiment.loader.inputs(train, np.arange(len(train))).flatten(1).view(24, 20, -1)
    measure = type(experiment.protocol).measure
    monkeypatch.setattr(
        type(experiment.protocol), "measure", lambda *given: asked.append(given[1:3]) or measure(*given)
    )
    classify = type(experiment.method).classify_with_base_classes
    monkeypatch.setattr(
        type(experiment.method),
        "classify_with_base_classes",
        lambda *given: asked.append(given[1].query) or classify(*given),
    )
    *_, base, both = experiment.test()
    (episode, labels), queries = asked
    for task in range(6):
        places = torch.cdist(queries[task, 15:], images.flatten(0, 1)).argmin(1)
        assert 3 <= (places % 20).min() <= (places % 20).max() < 10
        weights = torch.cat([episode.support[task, episode.support_labels[task].argsort()], images[:, 10:].mean(1)])
        scores, truth = queries[task] @ F.normalize(weights).T, torch.cat([labels[task], 5 + places // 20])
        assert both.values[task] == (scores.argmax(1) == truth).double().mean()
        assert base.values[task] == (scores[15:, 5:].argmax(1) == places // 20).double().mean()


def test_the_joint_test_needs_every_stage_to_have_held_images_out_and_the_parent_stays_frozen(refused):
    second = ("train", "method=dynamic", *ON_A_RUN, "eval.protocol=joint", "train.held_out=6")
    for held_out in (0, 9):
        fewshot.train("method=prototypes", *TINY, f"train.held_out={held_out}", f"run_dir=first{held_out}")
    assert "train.held_out=30" in refused(*second, "backbone.init_from=first0")
    results = fewshot.train(*second[1:], "backbone.init_from=first9", "run_dir=second")
    assert results["selects_on"] == "base and novel" and rows(fewshot.evaluate("run=second")) == rows(results)
    before, after = checkpoint_of("first9", "best")["weights"], checkpoint_of("second")["weights"]
    assert all(after[name].equal(value) for name, value in before.items() if name.startswith("backbone"))
    assert F.cosine_similarity(after["weights"], before["pretraining.weight"]).min() > 0.9


def test_the_open_set_auroc_counts_the_pairs_of_known_and_unknown_queries(cli, refused):
    found, shares = rows(fewshot.evaluate(*ON_PIXELS, "eval.protocol=open_set", "eval.ways=[3]")), []
    for episode, [labels] in fewshot.episodes(*ON_PIXELS, way=6):
        support = F.normalize(episode.support[episode.support_labels < 3].flatten(1))
        best = (F.normalize(episode.query[0].flatten(1)) @ support.T).amax(1)
        shares.append((best[labels < 3, None] > best[labels >= 3]).double().mean())
    assert found["open-set AUROC 3-way"] == pytest.approx(np.mean(shares))
    assert "needs 10 test classes" in refused("eval", *ON_PIXELS, "eval.protocol=open_set")
    assert "does not suit" in refused("eval", *ON_PIXELS, "eval.protocol=calibrated_stacking")
    assert "changes its backbone" in refused("train", "method=maml", *TINY, "eval.protocol=clustering")


def test_clustering_finds_classes_that_lie_apart(cli):
    assert mutual_information(np.array([0, 0, 1, 1]), np.array([0, 1, 0, 1])) == 0
    assert mutual_information(np.array([0, 0, 1, 2]), np.array([1, 1, 0, 0])) == pytest.approx(2 * 1 / (1.5 + 1))
    assert len(set(clusters(np.array([[0.0], [0.1], [5], [5.1]]), 2, 0)[:2])) == 1
    words = ("dataset=folder", f"dataset.root={coloured_classes('photos', 'abcde')}", "dataset.image_size=4")
    out = cli("eval", *ON_PIXELS[:2], *words, *SMALL_EVAL, "eval.protocol=clustering").out
    assert "value %" in out and float(out.splitlines()[3].split()[-3]) > 90


def test_calibrated_stacking_undoes_a_bias_towards_seen_classes(monkeypatch):
    from fewshot.methods import Attributes

    words = (
        "method=attributes",
        "backbone=pixels",
        *SMALL_DATA,
        "eval.episodes=2",
        "train.steps=30",
        "train.val_every=0",
    )
    run = fewshot.train(*words, "eval.protocol=calibrated_stacking")
    scores = Attributes.scores

    def biased(method, features, vectors):
        is_seen = (vectors[..., None, :] == method.seen_vectors).all(-1).any(-1)
        return scores(method, features, vectors) + 1000 * is_seen[:, None]

    monkeypatch.setattr(Attributes, "scores", biased)
    fair, unfair = rows(run), rows(fewshot.evaluate(f"run={run['run_dir']}"))
    assert unfair["generalised harmonic mean"] == 0 < fair["calibrated harmonic mean"]
    assert unfair["calibrated harmonic mean"] == pytest.approx(fair["calibrated harmonic mean"], abs=0.02)


def test_a_measure_has_a_column_for_each_way():
    rows = fewshot.evaluate(*TINY[:-3], "eval.protocol=clustering", "eval.ways=[3,5]")["results"]
    assert len({condition_name(row) for row in rows}) == len(rows) == 4


def test_a_row_of_a_value_for_each_query_is_refused_with_its_shape():
    with pytest.raises(fewshot.UsageError, match=r"one number for each episode, and not \[1, 75\]"):
        experiment_of(*TINY).protocol.score("own", "test", [torch.ones(1, 75)] * 2, ACCURACY)
