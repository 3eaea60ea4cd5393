import errno
import math
import os
from itertools import count
from pathlib import Path
from unittest.mock import patch

import pytest
import torch

import fewshot
from fewshot.config.schema import ScheduleSettings
from fewshot.engine.optimization import rate_factor
from fewshot.engine.trainer import Trainer
from fewshot.runs.run import Run
from tests.support import TINY, Crash, assert_same_run, before_step, checkpoint_of, crash, experiment_of


def gradient_of_a_step(*overrides):
    experiment = experiment_of(*TINY, *overrides)
    trainer = Trainer(
        experiment.method, experiment.training_batches(), None, experiment.settings, Run(Path()).checkpoints
    )
    trainer.take_step()
    return torch.cat([parameter.grad.flatten() for parameter in trainer.update.trained.values()])


@pytest.mark.parametrize(
    ("name", "warmup", "factors"),
    [
        ("constant", 0.5, [0.5, 1, 1, 1]),
        ("step", 0, [1, 1, 1, 0.1]),
        ("linear", 0, [1, 0.75, 0.5, 0.25]),
        ("cosine", 0.25, [1, 1, 0.75, 0.25]),
    ],
)
def test_the_schedules(name, warmup, factors):
    schedule = ScheduleSettings(name=name, warmup=warmup, every=3, factor=0.1)
    assert [rate_factor(schedule, step, 4) for step in range(4)] == pytest.approx(factors)


def test_chunks_of_unequal_size_add_up_to_the_gradient_of_the_whole_step():
    step = ("method=maml", "method.inner_steps=1", "train.tasks_per_step=5", "augment.affine=0.1")
    whole, in_chunks = (gradient_of_a_step(*step, f"train.tasks_per_chunk={size}") for size in (5, 2))
    torch.testing.assert_close(in_chunks, whole, rtol=1e-3, atol=1e-5)


def test_gradients_are_clipped():
    assert gradient_of_a_step("optimizer.clip_norm=1e-3").norm().item() == pytest.approx(1e-3, rel=1e-3)
    assert gradient_of_a_step("optimizer.clip_value=1e-3").abs().max().item() == pytest.approx(1e-3)


@pytest.mark.parametrize("method", ["protonet", "prototypes"])
def test_the_best_checkpoint_is_the_early_peak_and_gives_its_validation_score_again(method):
    def ruin(trainer):
        trainer.method.backbone.blocks[-1][1].bias.data.fill_(-100)

    with before_step(3, ruin):
        results = fewshot.train(*TINY, f"method={method}", "run_dir=run")
    peak, end = (validation["accuracy"] for validation in results["validations"])
    assert (results["step"], results["selection"]["val_accuracy"]) == (3, peak)
    assert peak > end
    for which, expected in (("best", peak), ("last", end)):
        again = fewshot.evaluate("run=run", "eval.split=val", "eval.episodes=4", f"eval.checkpoint={which}")
        assert again["results"][0]["accuracy"] == expected


def test_a_non_finite_loss_names_the_step_and_keeps_the_last_good_checkpoint(cli):
    def overflow_in_adaptation(trainer):
        trainer.method.inner_lr = math.inf

    with before_step(4, overflow_in_adaptation):
        outcome = cli("train", *TINY, "method=maml", "run_dir=run")
    assert (outcome.status, outcome.out) == (1, "")
    assert "not finite (nan) at step 5" in outcome.err
    assert "at step 5" in Path("run/log.txt").read_text()
    assert checkpoint_of("run")["step"] == 3
    assert all(value.isfinite().all() for value in checkpoint_of("run")["weights"].values())
    assert not Path("run/results.json").exists()


def test_a_full_disk_stops_the_run_and_the_same_command_goes_on(cli):
    fewshot.train(*TINY, "run_dir=unbroken")
    full = patch("os.fsync", side_effect=OSError(errno.ENOSPC, os.strerror(errno.ENOSPC)))
    try:
        with before_step(4, lambda _: full.start()):
            outcome = cli("train", *TINY, "run_dir=run")
    finally:
        full.stop()
    assert outcome.status == 1
    assert "No space left" in outcome.err
    assert checkpoint_of("run")["step"] == 3
    assert sorted(path.name for path in Path("run/checkpoints").iterdir()) == ["best.pt", "last.pt"]
    fewshot.train(*TINY, "run_dir=run")
    assert_same_run("unbroken", "run")


@pytest.mark.slow
def test_a_crash_between_any_two_writes_changes_nothing():
    command = (*TINY, "train.steps=4", "train.val_every=1", "optimizer.lr=0.1")
    with patch("os.fsync") as synced:
        fewshot.train(*command, "run_dir=unbroken")
    assert synced.call_count >= 9
    for fatal in range(synced.call_count):
        writes = count()
        with patch("os.fsync", lambda _, f=fatal, w=writes: next(w) == f and crash()), pytest.raises(Crash):
            fewshot.train(*command, f"run_dir=run{fatal}")
        fewshot.train(*command, f"run_dir=run{fatal}")
        assert_same_run("unbroken", f"run{fatal}")
