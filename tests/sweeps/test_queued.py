"""submitit_local for the signals, and stand-ins for Slurm's commands. scripts/check-slurm uses a real Slurm."""

import os
import signal
from pathlib import Path

import pytest

from fewshot.sweeps import queued
from tests.processes import finish, start, wait_for
from tests.support import TINY, assert_same_run, checkpoint_of, states_of, table_of

SLOW = ("method.mishap=slow", "train.steps=40", "train.val_every=20")
SLURM = ("train", "-m", *TINY, "hydra/launcher=slurm")


def signalled_while_it_trains(command, number):
    Path("dawdle").touch()
    process = start(*command, *SLOW, "hydra/launcher=submitit_local", "restart=true")
    wait_for(lambda: any(Path().glob("pid*")), process)
    os.kill(int(next(Path().glob("pid*")).name.removeprefix("pid")), number)
    Path("dawdle").unlink()
    return finish(process)


@pytest.mark.slow
def test_a_job_warned_of_its_time_limit_is_requeued_and_ends_as_an_unbroken_one(mishaps, cli):
    outcome = signalled_while_it_trains(mishaps, signal.SIGUSR2)
    [row] = table_of(outcome.out)
    assert (outcome.status, row["state"]) == (0, "finished")
    assert "Resuming at step" in Path(row["folder or log"], "log.txt").read_text()
    [unbroken] = table_of(cli(*mishaps, *SLOW, "run_dir=unbroken").out)
    assert_same_run(unbroken["folder or log"], row["folder or log"])


@pytest.mark.slow
def test_a_cancelled_job_saves_and_is_no_success(mishaps):
    outcome = signalled_while_it_trains(mishaps, signal.SIGTERM)
    assert (outcome.status, states_of(outcome.out)) == (1, ["stopped"])
    assert 0 < checkpoint_of(next(Path("outputs").glob("mishap-*")))["step"] < 40
    assert not any(Path("outputs").rglob("*_result.pkl"))


@pytest.fixture
def slurm(tmp_path, monkeypatch):
    """Writes a command of a Slurm that accepts any job and runs none."""

    def command(name, body):
        (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / name).chmod(0o755)

    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setattr(queued, "_SECONDS_BETWEEN_SQUEUES", 0)
    command("sbatch", 'cp "$1" submitted.sh; echo Submitted batch job 77')
    command("srun", "")
    command("squeue", "")
    return command


def test_only_unfinished_jobs_are_submitted_and_the_shell_is_free_at_once(cli, slurm):
    cli("train", *TINY, "seed=1")
    options = ("hydra.launcher.partition=gpu", "hydra.launcher.array_parallelism=1", "hydra.launcher.timeout_min=30")
    outcome = cli(*SLURM, "seed=0,1,2", *options, "--detach")
    assert (outcome.status, states_of(outcome.out)) == (0, ["waiting", "finished", "waiting"])
    assert "scancel 77" in outcome.err
    asked = {line.removeprefix("#SBATCH --") for line in Path("submitted.sh").read_text().splitlines()}
    assert asked >= {"partition=gpu", "array=0-1%1", "time=30", "gpus-per-node=1", "signal=USR2@120"}


def test_jobs_wait_in_the_queue_for_the_first_stage_that_they_share(cli, slurm):
    slurm("sbatch", 'echo >> count; n=$(wc -l < count); cp "$1" submitted$n.sh; echo Submitted batch job 7$n')
    words = ("pretrain=omniglot_prototypes_fast", "method=protonet,matching", "seed=0,1")
    outcome = cli(*SLURM, *words, "--detach")
    assert (outcome.status, states_of(outcome.out)) == (0, ["waiting"] * 4)
    assert "scancel 71 72" in outcome.err
    stages, jobs = (Path(f"submitted{number}.sh").read_text() for number in (1, 2))
    assert "--array=0-1%" in stages and "dependency" not in stages
    assert "--array=0-3%" in jobs and "--dependency=afterany:71_0:71_1\n" in jobs


def test_a_job_that_leaves_the_queue_unfinished_is_no_success_but_a_silent_slurm_is_waited_for(cli, slurm):
    slurm("squeue", "echo >> asked; case $(wc -l < asked) in 1) exit 1;; 2) echo 77_1;; esac")
    outcome = cli(*SLURM, "seed=0,1")
    assert (outcome.status, states_of(outcome.out)) == (1, ["stopped", "stopped"])
    assert Path("asked").read_text().count("\n") == 3


def test_mistakes_are_told_before_anything_is_queued(cli, slurm):
    assert "must be shorter" in cli(*SLURM, "hydra.launcher.timeout_min=2").err
    assert states_of(cli(*SLURM, "optimizer.lr=-1").out) == ["refused"]
    assert "--detach is for" in cli("train", "-m", *TINY, "--detach").err
    assert not Path("submitted.sh").exists()
    slurm("sbatch", "echo invalid partition >&2; exit 1")
    outcome = cli(*SLURM)
    assert (outcome.status, "invalid partition" in outcome.err) == (2, True)
