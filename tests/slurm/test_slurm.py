"""Against the real Slurm that scripts/check-slurm starts."""

import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.processes import finish, start, wait_for
from tests.support import ROOT, assert_same_run, states_of, table_of

pytestmark = pytest.mark.skipif("FEWSHOT_TEST_SLURM" not in os.environ, reason="run by scripts/check-slurm")

SLURM = ["hydra/launcher=slurm", *(f"hydra.launcher.{key}" for key in ("gpus_per_node=null", "cpus_per_task=1"))]
SLURM += ["hydra.launcher.mem_gb=2"]
# While the file `dawdle` exists, these steps outlast the time limit.
SLOW = ("method.mishap=slow", "train.steps=600", "train.val_every=300")


def stop_dawdling_once_saved(count):
    deadline = time.monotonic() + 300
    while sum("Saved at step" in log.read_text() for log in Path().rglob("log.txt")) < count:
        assert time.monotonic() < deadline
        time.sleep(0.5)
    Path("dawdle").unlink()


def slurm_says(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def test_jobs_that_time_out_are_requeued_and_end_as_unbroken_ones(mishaps, cli):
    Path("dawdle").touch()
    limit = ("hydra.launcher.timeout_min=2", "hydra.launcher.signal_delay_s=30")
    process = start(*mishaps, *SLOW, *SLURM, *limit, "seed=0,1")
    stop_dawdling_once_saved(2)
    outcome = finish(process)
    assert (outcome.status, states_of(outcome.out)) == (0, ["finished", "finished"]), outcome

    unbroken = cli(*mishaps, *SLOW, "seed=0,1", "run_dir=unbroken")
    for row, other in zip(table_of(outcome.out), table_of(unbroken.out), strict=True):
        assert "Resuming at step" in Path(row["folder or log"], "log.txt").read_text()
        assert_same_run(row["folder or log"], other["folder or log"])
    assert "Submitted" not in cli(*mishaps, *SLOW, *SLURM, "seed=0,1").err


def test_cancelled_jobs_running_or_not_are_no_success(mishaps):
    Path("dawdle").touch()
    process = start(*mishaps, *SLOW, *SLURM, "seed=0,1", "hydra.launcher.array_parallelism=1")
    wait_for(lambda: any(Path().glob("pid*")), process)
    slurm_says("scancel", "--name=fewshot")
    outcome = finish(process)
    assert (outcome.status, states_of(outcome.out)) == (1, ["stopped", "stopped"]), outcome
    assert "Saved at step" in next(Path("outputs").glob("*/log.txt")).read_text()


def test_two_tasks_share_a_run_and_slurm_learns_of_a_failure(mishaps):
    ranks = ("hydra.launcher.tasks_per_node=2", "train.tasks_per_step=2")
    outcome = finish(start(*mishaps, *SLURM, *ranks, "method.mishap=none,diverge"))
    assert (outcome.status, states_of(outcome.out)) == (1, ["finished", "failed"]), outcome
    assert json.loads(Path(table_of(outcome.out)[0]["folder or log"], "results.json").read_text())["ranks"] == 2
    time.sleep(10)
    job = slurm_says("scontrol", "show", "job", re.search(r"Slurm as (\d+)", outcome.err)[1] + "_1")
    assert "JobState=FAILED" in job


def test_the_sbatch_example_requeues_a_run_of_two_ranks(mishaps, monkeypatch):
    Path("dawdle").touch()
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    options = ("--wait", "--time=2", "--signal=USR2@30", "--cpus-per-task=1", "--ntasks-per-node=2")
    settings = (*mishaps[2:], *SLOW, "train.tasks_per_step=2", "run_dir=run", "restart=true")
    with subprocess.Popen(["sbatch", *options, ROOT / "scripts" / "train.sbatch", *settings]) as process:
        stop_dawdling_once_saved(1)
        assert process.wait(timeout=300) == 0
    assert "Resuming at step" in Path("run/log.txt").read_text()
    assert json.loads(Path("run/results.json").read_text())["ranks"] == 2
