"""Samplers, files of episodes, and calibration, through the commands."""

import json
import math
import shutil
from pathlib import Path

import pytest
import torch
from torch.nn import functional as F

import fewshot
from fewshot.engine.calibration import calibration_sums, nll_and_ece
from tests.support import TINY, Crash, assert_same_run, before_step, coloured_classes, crash, csv_rows

ANY_SHAPE = [word for word in TINY if not word.startswith("eval.shots")]
SAMPLER = """
from fewshot import Sampler

class TwoOrThree(Sampler):
    def sample(self, pool, random):
        return random.choice(len(pool.classes), random.integers(2, 4), replace=False), pool.shot, pool.query
"""


@pytest.fixture
def run(tiny_run):
    return f"run={tiny_run('protonet')['run_dir']}"


def rows_of(*words):
    return fewshot.evaluate(*words)["results"]


@pytest.mark.parametrize(
    "words",
    [
        ["episode.sampler=dirichlet"],
        ["episode.sampler=meta_dataset"],
        ["episode.unlabelled=2", "episode.distractors=1"],
    ],
)
def test_a_run_trains_on_them_and_resumes_exactly(words):
    command = (*ANY_SHAPE, *words, "train.tasks_per_step=2", "episode.train_way=5", "eval.per_query=true")
    results = fewshot.train(*command)
    with before_step(4, crash), pytest.raises(Crash):
        fewshot.train(*command, "run_dir=broken")
    fewshot.train(*command, "run_dir=broken")
    assert_same_run(results["run_dir"], "broken")
    first = [row for row in csv_rows("broken/queries.csv") if (row["episode"], row["shot"]) in (("0", "0"), ("0", "1"))]
    first = [int(row["correct"]) for row in first if row["way"] == first[0]["way"]]
    assert sum(first) / len(first) == pytest.approx(float(csv_rows("broken/episodes.csv")[0]["accuracy"]))


def test_each_sampler_is_a_column_of_its_own_and_pairs_the_methods(cli, tiny_run):
    for method in ("protonet", "tim"):
        for sampler in ("balanced", "dirichlet", "meta_dataset"):
            shown = cli("eval", f"run={tiny_run(method)['run_dir']}", f"eval.sampler={sampler}").out
    assert shown.splitlines()[2].split()[:5] == ["test", "any", "any", "any", "meta_dataset"]
    assert "5-way 1-shot dirichlet" in cli("report").out
    assert {row["sampler"] for row in csv_rows("report/gaps.csv")} == {"", "dirichlet", "meta_dataset"}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("method=maml eval.sampler=meta_dataset", "fixed head of 5"),
        ("eval.sampler=dirichlt", "Did you mean 'dirichlet'"),
        ("eval.sampler=pathlib.Path", "subclass of fewshot.Sampler"),
        ("episode.concentration=1", "no effect"),
        ("episode.distractors=1", "no effect"),
        ("episode.unlabelled=30", "episode.unlabelled"),
        ("episode.unlabelled=1 episode.distractors=4", "4 distractors"),
        ("episode.sampler=meta_dataset train.compile=true", "differ in shape"),
        ("eval.episodes_from=absent.jsonl", "absent.jsonl"),
    ],
)
def test_what_cannot_be_drawn_is_refused_before_training(refused, words, message):
    assert message in refused("train", *[word for word in ANY_SHAPE if "eval.episodes" not in word], *words.split())


def test_a_users_sampler_is_imported_only_where_it_is_typed(refused, monkeypatch):
    Path("own_sampler.py").write_text(SAMPLER)
    monkeypatch.syspath_prepend(".")
    results = fewshot.train(*TINY, "episode.sampler=own_sampler.TwoOrThree", "run_dir=run")
    assert results["code"]["episode.sampler"]["class"] == results["results"][0]["sampler"] == "own_sampler.TwoOrThree"
    assert "If you trust it" in refused("eval", "run=run")
    typed = ("run=run", "eval.sampler=own_sampler.TwoOrThree")
    assert rows_of(*typed) == results["results"]
    assert {episode.way for episode, _ in fewshot.episodes(*typed, count=12)} == {2, 3}


@pytest.mark.parametrize(
    "word", ["eval.seed=1", "eval.sampler=dirichlet", "eval.sampler=meta_dataset", "episode.unlabelled=2"]
)
def test_exported_episodes_are_read_back_as_the_same(run, word):
    drawn, read = rows_of(run, word, "eval.export=e.jsonl"), rows_of(run, "eval.episodes_from=e.jsonl")
    assert [row | other for row, other in zip(drawn, read, strict=True)] == drawn


def test_they_name_files_that_another_program_can_open_and_list(refused):
    coloured_classes("photos", list("abcde"))
    words = ("dataset=folder", "dataset.image_size=16", "backbone.width=4", "episode.query=2")
    [drawn] = rows_of(*words, "dataset.root=photos", "eval.shots=[1]", "eval.episodes=3", "eval.export=e.jsonl")
    episodes = [json.loads(line) for line in Path("e.jsonl").read_text().splitlines()]
    for name, label in zip(episodes[0]["queries"], episodes[0]["query_labels"], strict=True):
        assert Path("photos", name).is_file()
        assert Path(name).parent.name == episodes[0]["classes"][label]
    theirs = [
        {key: [f"C:\\data\\{name}" for name in episode[key]] for key in ("support", "queries")} for episode in episodes
    ]
    Path("theirs.jsonl").write_text("\ufeff" + "".join(f"{json.dumps(episode)}\r\n\r\n" for episode in theirs))
    shutil.move("photos", "elsewhere")
    [read] = rows_of(*words, "dataset.root=elsewhere", "eval.episodes_from=theirs.jsonl")
    assert read | {"episodes_id": ""} == drawn | {"episodes_id": ""}
    Path("e.jsonl").write_text("mine")
    assert "overwrite=true" in refused(
        "eval", *words, "dataset.root=elsewhere", "eval.shots=[1]", "eval.export=e.jsonl"
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda e: e | {"queries": ["nothing.png"]}, "has no 'nothing.png'"),
        (lambda e: e | {"queries": e["support"]}, "twice"),
        (lambda e: e | {"support_labels": e["support_labels"][1:] + e["support_labels"][:1]}, "must number"),
        (lambda e: e | {"support": "a"}, "list of names"),
        (lambda e: e | {"format": 2}, "format 2"),
        (lambda e: [e], "must have the lists"),
    ],
)
def test_a_faulty_line_is_named(run, refused, change, message):
    rows_of(run, "eval.export=e.jsonl")
    first, second, *_ = Path("e.jsonl").read_text().splitlines()
    Path("faulty.jsonl").write_text(f"{first}\n{json.dumps(change(json.loads(second)))}\n")
    told = refused("eval", run, "eval.episodes_from=faulty.jsonl")
    assert "faulty.jsonl, line 2" in told
    assert message in told


def test_a_stored_run_does_not_export_again():
    fewshot.train(*TINY, "eval.export=e.jsonl", "run_dir=run")
    Path("e.jsonl").unlink()
    rows_of("run=run")
    assert not Path("e.jsonl").exists()


def test_nll_and_ece_by_hand():
    probabilities = torch.tensor([[0.9, 0.1], [0.9, 0.1], [0.3, 0.7], [0.3, 0.7]])
    found = nll_and_ece(calibration_sums(probabilities.log(), torch.tensor([0, 1, 1, 1])))
    assert found == {"nll": round(-math.log(0.9 * 0.1 * 0.7 * 0.7) / 4, 4), "ece": round((0.4 + 0.3) / 2, 4)}


@torch.no_grad()
def test_a_rows_nll_is_that_of_its_episodes(tiny_run, run):
    results = tiny_run("protonet")
    method = fewshot.load(results["run_dir"])
    losses = [F.cross_entropy(method(episode)[0], labels[0]) for episode, labels in fewshot.episodes(run, shot=1)]
    assert results["results"][0]["nll"] == pytest.approx(torch.stack(losses).mean().item(), abs=2e-4)
