from pathlib import Path
from unittest.mock import patch

import pytest
from filelock import FileLock

import fewshot
from fewshot.commands.train import finished_results
from fewshot.config.catalog import Catalog
from fewshot.config.compose import compose_job
from fewshot.config.first_stage import first_stage_of
from fewshot.runs.run import Run
from tests.support import TINY, assert_identical, before_step, checkpoint_of, crash, csv_rows, settings_of, states_of

FIRST = """# @package _global_
defaults:
  - override /method: prototypes
train: {steps: 4, val_every: 0}
eval: {episodes: 4, shots: [1], ways: [5]}
"""
COMMAND = (*TINY, "pretrain=first")


@pytest.fixture(autouse=True)
def own_experiment():
    Path("own/experiment").mkdir(parents=True)
    Path("own/experiment/first.yaml").write_text(FIRST)


def train(*words):
    return fewshot.train(*COMMAND, *words, config_dir="own")


def first_stages():
    return sorted(Path("outputs").glob("prototypes-*"))


def backbone_of(run):
    return {name: value for name, value in checkpoint_of(run, "best")["weights"].items() if "backbone." in name}


def test_methods_share_one_first_stage_and_start_from_its_backbone(cli):
    assert cli("train", *COMMAND, "method=matching", "--config-dir", "own").status == 0
    with before_step(0, crash):
        results = train("train.steps=0")
    [first] = first_stages()
    assert_identical(backbone_of(results["run_dir"]), backbone_of(first))
    assert results["pretrain_seconds"] >= 0
    assert [note for note in results["notes"] if "pretrain=first" in note or "Untrained" in note] == [
        "The backbone was pretrained in a first stage (pretrain=first)."
    ]
    assert fewshot.evaluate(f"run={results['run_dir']}")["results"] == results["results"]


@pytest.mark.slow
def test_each_seed_has_its_own_and_the_seeds_pool(cli):
    job = compose_job([*COMMAND, "seed=1"], Catalog([Path("own")]))
    assert finished_results(job) is None
    assert cli("train", "-m", *COMMAND, "seed=0,1", "--config-dir", "own").status == 0
    assert len(first_stages()) == 2
    assert finished_results(job)["seed"] == 1
    cli("report", "runs=outputs", "out=report")
    assert {row["seeds"] for row in csv_rows("report/results.csv")} == {"2"}


def test_it_waits_for_another_process_that_holds_the_first_stage():
    train()
    lock = FileLock(first_stages()[0] / ".lock")
    lock.acquire()
    with patch("fewshot.commands.train.time.sleep", side_effect=lambda _: lock.release()) as slept:
        train("method=matching")
    assert slept.call_count == 1


@pytest.mark.parametrize(
    ("word", "message"),
    [
        ("pretrain=frist", "Did you mean 'first'"),
        ("episode.train_way=500", "too few"),
        ("train.batch_size=4", "no effect"),
        ("dataset.drawings=10", "In the first stage"),
        ("first_stage.train.stepz=3", "Did you mean 'train.steps'"),
        ("first_stage.episode.train_way=3", "trains on plain batches"),
        ("first_stage.backbone.width=3", "takes that from the job"),
    ],
)
def test_a_mistake_is_told_before_the_first_stage(refused, word, message):
    assert message in refused("train", *COMMAND, word, "--config-dir", "own")


@pytest.mark.parametrize("word", ["backbone=dinov2", "backbone.init_from=run", "backbone.frozen=true"])
def test_a_recipes_first_stage_gives_way_to_weights_that_the_user_names(word):
    command = ("method=feat", "dataset=mini_imagenet")
    assert settings_of(*command).pretrain
    assert settings_of(*command, word).pretrain is None


def test_the_first_stages_keys_can_be_typed(refused):
    results = train("first_stage.train.steps=3", "first_stage.optimizer.name=sgd", "first_stage.seed=5", "seed=1")
    first = Run(*first_stages()).config.settings
    assert (first.train.steps, first.optimizer.name, first.seed) == (3, "sgd", 5)
    assert "first_stage.train.steps" in results["recipe"]["changed"]
    assert "has no first stage" in refused("train", *TINY, "first_stage.train.steps=3")


def test_restart_reaches_the_first_stage():
    train()
    (first_stages()[0] / "checkpoints/best.pt").unlink()
    assert train("restart=true")["step"] == train()["step"]
    assert [path.suffix for path in first_stages()] == ["", ".old1"]


def test_a_sweep_trains_a_shared_first_stage_once_even_to_restart_it(cli):
    train()
    outcome = cli("train", "-m", *COMMAND, "method=protonet,matching", "restart=true", "--config-dir", "own")
    assert states_of(outcome.out) == ["finished"] * 2
    assert [path.suffix for path in first_stages()] == ["", ".old1"]
    assert outcome.err.count("Training prototypes") == 1


def test_the_jobs_of_a_first_stage_that_failed_do_not_try_it_again(cli):
    words = ("method=protonet,matching", "first_stage.optimizer.name=sgd", "first_stage.optimizer.lr=1e38")
    outcome = cli("train", "-m", *COMMAND, *words, "--config-dir", "own")
    assert states_of(outcome.out) == ["failed"] * 2
    assert outcome.err.count("Training prototypes") == 1
    assert "Its first stage, stage0, ended as failed: The" in outcome.out


def test_a_zero_shot_first_stage_keeps_the_jobs_class_vectors():
    job = compose_job(["method=ridge", "dataset=cifar_fs", "budget=short", "class_vectors.prompt=a {}"], Catalog())
    first = first_stage_of(job).settings
    assert (first.choices.method, first.class_vectors.prompt) == ("conse", "a {}")
