"""dataset=leopard, and dataset=hybrid, which trains before that test."""

import json
import statistics
from collections import Counter
from pathlib import Path

import pytest
import torch

import fewshot
from check_gpu.stand_ins import TOPICS
from fewshot.data.sampling import EpisodeSpec
from fewshot.data.text.leopard import Leopard
from fewshot.data.text.sentences import Sentence
from tests.support import csv_rows, experiment_of
from tests.text.made_up import labelled, save_table, save_task

SHORT = ("train.steps=2", "train.val_every=2")


@torch.no_grad()
def test_each_draw_is_tested_on_the_whole_test_file(texts, on):
    results = fewshot.evaluate("method=protonet", *on("leopard"), "backbone.pooling=cls", "eval.per_query=true")
    backbone = experiment_of("method=protonet", *on("leopard"), "backbone.pooling=cls").method.backbone.eval()

    def read(task, name):
        entries = json.loads((texts / "leopard" / task / f"{task}_{name}.json").read_text())
        features = backbone(backbone.tokenize([Sentence(entry["sentence1"]) for entry in entries]))
        return features, torch.tensor([TOPICS.index(entry["label"]) for entry in entries])

    rows = results["results"]
    assert [(r["task"], r["shot"], r["query"]) for r in rows] == [
        *(("three", 4, 26), ("three", 8, 26), ("two", 4, 17), ("two", 8, 17))
    ]
    for row in rows:
        (query, answers), accuracies = read(row["task"], "eval"), []
        for support, labels in (read(row["task"], f"train_{draw}_{row['shot']}") for draw in range(3)):
            means = torch.stack([support[labels == label].mean(0) for label in labels.unique()])
            accuracies.append((labels.unique()[torch.cdist(query, means).argmin(1)] == answers).double().mean().item())
        assert (row["accuracy"], row["sd"]) == pytest.approx(
            (statistics.mean(accuracies), statistics.stdev(accuracies))
        )
    queries = csv_rows(Path(results["run_dir"], "queries.csv"))
    assert Counter(row["task"] for row in queries) == {"three": 6 * 26, "two": 6 * 17}
    assert all(row["class"].partition("/")[2] in row["input"] for row in queries)


def test_runs_that_trained_on_different_data_are_paired_in_one_report(on, cli):
    plain = fewshot.train("method=finetune", "method.inner_epochs=1", *on("leopard"), "dataset.tasks=[two]")
    hybrid = fewshot.train("method=protonet", *on("hybrid"), *SHORT)
    assert (plain["step"], hybrid["step"]) == (0, 2)
    assert fewshot.evaluate(f"run={plain['run_dir']}")["results"] == plain["results"]
    assert "two 8-shot" in cli("report").out
    assert [(row["task"], row["shot"]) for row in csv_rows("report/gaps.csv")] == [("two", "4"), ("two", "8")]


@pytest.mark.parametrize("share", [0, 0.3, 1])
def test_lambda_is_respected_and_supervised_sets_weigh_by_the_root_of_their_size(on, share):
    mixture = experiment_of(*on("hybrid"), f"dataset.self_supervised={share}").data.mixture
    drawn = Counter(mixture.task(EpisodeSpec(2, 1, 1), 0, index)[0] for index in range(1000 if share < 1 else 50))
    roots = {part: len(part) ** 0.5 for part in drawn if not part.classes[0].startswith("word/")}
    assert len(drawn) == 2 * (share < 1) + (share > 0)
    for part, count in drawn.items():
        expected = (1 - share) * roots[part] / sum(roots.values()) if part in roots else share
        assert count / drawn.total() == pytest.approx(expected, abs=0.04)


def test_no_task_that_is_tested_on_is_trained_on(on, refused):
    assert "named twice" in refused("train", *on("hybrid"), "dataset.tasks=[two,big]")
    save_table("renamed.csv", [*labelled(TOPICS[:2], 9, "test"), *labelled(TOPICS[20:], 9)])
    data = experiment_of(*on("hybrid"), "dataset.tables=renamed.csv").data
    assert "renamed/pebar" in data.splits["train"].classes
    assert not set(data.ids(data.splits["train"])) & set(data.ids(data.splits["test"]))

    fewshot.train(*on("hybrid"), *SHORT, "run_dir=run")
    assert "'dataset.tasks=[three,two]'" in refused("eval", "run=run", "dataset=leopard")
    assert len(fewshot.evaluate("run=run", "dataset=leopard", "dataset.tasks=[two]")["results"]) == 2


def test_a_task_of_the_supervised_sets_is_free_to_test_on_where_none_is_trained_on(on):
    data = experiment_of(*on("hybrid"), "dataset.self_supervised=1", "dataset.tasks=[big]").data
    assert {name.partition("/")[0] for name in data.splits["train"].classes} == {"word"}
    assert {task.task for task in data.fixed_tasks["test"]} == {"big"}


def test_test_sentences_that_a_validation_task_has_too_are_told(tmp_path):
    save_task(tmp_path / "tested", TOPICS[:2], draws=10)
    save_task(tmp_path / "held", TOPICS[1:3], draws=10)
    caveats = Leopard(root=tmp_path, val_tasks=["held"]).load(Path(), Path()).caveats
    assert caveats[-1] == "8 of tested's 17 test sentences are in a validation task too."


def test_multi_task_training_gives_each_set_its_own_softmax(on):
    experiment = experiment_of("method=finetune", *on("hybrid"), "dataset.self_supervised=0")
    classes, touched = experiment.data.splits["train"].classes, set()
    for step in range(12):
        episode, labels, _ = next(experiment.training_batches().of_step(step))
        [gradient] = torch.autograd.grad(experiment.method.loss(episode, labels), experiment.method.pretraining["bias"])
        touched.add(tuple(sorted({classes[label].partition("/")[0] for label in gradient.nonzero()[:, 0]})))
    assert touched == {("big",), ("small",)}


def test_a_fixed_head_takes_only_the_tasks_of_its_way(on, refused):
    words = ("method=maml", "method.inner_steps=1", *on("hybrid"), *SHORT)
    assert {row["task"] for row in fewshot.train(*words, "episode.way=2")["results"]} == {"two"}
    assert "too few for 3 ways" in refused("train", *words, "episode.way=3")


@pytest.mark.parametrize(
    ("words", "told"),
    [
        ("eval.shots=[5]", "from [4, 8]"),
        ("eval.ways=[2]", "no effect"),
        ("train.steps=5", "only a test"),
        ("dataset.tasks=[tow]", "Did you mean 'two'"),
        ("method=siamese", "nothing to train it on"),
    ],
)
def test_mistakes(on, refused, words, told):
    assert told in refused("train", *on("leopard"), words)


def test_leopard_without_its_meta_training_says_so(on):
    results = fewshot.train("method=leopard", "method.test_inner_steps=0", *on("leopard"), "eval.shots=[4]")
    assert results["notes"][-1].startswith("Untrained: the generator")


def test_the_real_tasks(real_data):
    tasks = Leopard(root=real_data("leopard"), tasks=["conll", "disaster"]).load(Path(), Path()).fixed_tasks["test"]
    found = {(task.task, task.way, task.shot): len(task.support_sets) for task in tasks if task.shot in (4, 16)}
    assert found == {("conll", 4, 4): 10, ("conll", 4, 16): 10, ("disaster", 2, 4): 10, ("disaster", 2, 16): 9}
