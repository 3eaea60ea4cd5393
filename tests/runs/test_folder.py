import json
import os
from pathlib import Path

import pytest

import fewshot
from tests.support import TINY, Crash, before_step, checkpoint_of, crash


def test_the_same_command_prints_a_finished_run_without_training(cli):
    first = cli("train", *TINY)
    with before_step(0, crash):
        again = cli("train", *TINY)
    assert (again.status, again.out) == (0, first.out)
    assert len(list(Path("outputs").iterdir())) == 1


def test_only_what_affects_the_result_changes_the_folder():
    def folder(*overrides):
        return fewshot.train(*TINY, *overrides)["run_dir"]

    assert folder() == folder("cache_dir=other", "train.checkpoint_seconds=1", "seed=0", "optimizer.weight_decay=0.0")
    assert len({folder(), folder("optimizer.lr=0.1"), folder("dataset.seed=1"), folder("precision=bf16")}) == 4


def test_other_settings_in_the_same_folder_are_refused_with_the_difference(refused):
    fewshot.train(*TINY, "method=maml", "method.inner_steps=5", "run_dir=run")
    message = refused("train", *TINY, "method=maml", "run_dir=run", "seed=3", "method.inner_steps=2")
    assert "seed: 0 there, 3 here" in message
    assert "method.inner_steps: 5 there, 2 here" in message
    assert "fewshot eval" in refused(
        "train", *TINY, "method=maml", "method.inner_steps=5", "run_dir=run", "eval.split=val"
    )
    assert "ProtoNet here" in refused("train", *TINY, "run_dir=run")


def test_restart_sets_each_old_run_aside_whole_and_leaves_the_users_files():
    fewshot.train(*TINY, "run_dir=run")
    Path("run/notes.txt").write_text("mine")
    for seed in (1, 2):
        fewshot.train(*TINY, "run_dir=run", "restart=true", f"seed={seed}")
    seeds = [json.loads(Path(name, "results.json").read_text())["seed"] for name in ("run.old1", "run.old2", "run")]
    assert seeds == [0, 1, 2]
    assert fewshot.evaluate("run=run.old1")["seed"] == 0
    assert Path("run/notes.txt").read_text() == "mine"


@pytest.mark.parametrize("restart", ["true", "false"])
@pytest.mark.parametrize("name", ["results.json", "config.yaml"])
def test_a_foreign_file_is_neither_overwritten_nor_moved(refused, name, restart):
    Path(name).write_text("mine: 1")
    assert name in refused("train", *TINY, "run_dir=.", f"restart={restart}")
    assert Path(name).read_text() == "mine: 1"


@pytest.mark.parametrize("which", ["last", "best"])
def test_a_truncated_checkpoint_stops_a_resume_and_restart_cures_it(refused, which):
    with before_step(4, crash), pytest.raises(Crash):
        fewshot.train(*TINY, "run_dir=run")
    os.truncate(f"run/checkpoints/{which}.pt", 1000)
    assert f"{which}.pt is truncated" in refused("train", *TINY, "run_dir=run")
    fewshot.train(*TINY, "run_dir=run", "restart=true")
    assert checkpoint_of("run")["step"] == 6
