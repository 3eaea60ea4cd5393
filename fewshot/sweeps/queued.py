"""Jobs in Slurm's queue, or in submitit's local imitation of it, through Hydra's submitit launcher."""

import getpass
import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from omegaconf import DictConfig

from fewshot import compat
from fewshot.errors import Interrupted, RunError, UsageError
from fewshot.sweeps.launching import Launching, handling, interrupt, tell, waves_of
from fewshot.sweeps.outcomes import Outcome, read_outcome

_REQUEUES = 50
_SECONDS_BETWEEN_LOOKS = 0.5
_SECONDS_BETWEEN_SQUEUES = 10


class Queued(Launching):
    is_queued = True

    def task(self, config: DictConfig) -> None:
        """submitit ignores SIGTERM, and calls any job a success that returns."""
        try:
            with handling([signal.SIGTERM], interrupt):
                outcome = self.worker.attempt(config)
        except Interrupted as stop:
            sys.exit(128 + stop.signal_number)
        if outcome.state != "finished":
            sys.exit(2 if outcome.state == "refused" else 1)

    def submit(self, launcher: Any, jobs: Sequence[Outcome], threads: int | None) -> dict[str, Any]:
        """Each job's name with submitit's handle on it.

        The launcher would go on to wait for the results, one job after the other, and for ever where a job is
        cancelled on a cluster without accounting.
        """
        import submitit

        environment = {"OMP_NUM_THREADS": str(threads)} | os.environ if threads else {}
        with compat.submitting_without_waiting(environment):
            try:
                return dict(zip((job.name for job in jobs), super().launch(launcher, jobs), strict=True))
            except submitit.core.utils.FailedJobError as error:
                raise UsageError(f"Slurm refused the jobs. Check the hydra.launcher.* keys.\n{error}") from error

    def wait(self, handles: Mapping[str, Any]) -> None:
        open_jobs, gone = dict(handles), set[str]()
        while open_jobs:
            for name, handle in list(open_jobs.items()):
                job = read_outcome(self.worker.folder, name)
                if not job.is_final and name in gone:
                    message = f"It was cancelled or killed, or ran out of time. See {handle.paths.stderr}"
                    job = replace(job, state="stopped", message=message)
                    job.write(self.worker.folder)
                if job.is_final or name in gone:
                    tell(job)
                    del open_jobs[name]
            gone = self.ended(open_jobs) if open_jobs else gone

    def ended(self, handles: Mapping[str, Any]) -> set[str]:
        """After a pause: the names of the jobs that will not run again."""
        time.sleep(_SECONDS_BETWEEN_LOOKS)
        return {name for name, handle in handles.items() if handle.done()}


class Rehearsed(Queued):
    """`submitit_local`, which starts all jobs at once."""

    def launch(self, launcher: Any, jobs: Sequence[Outcome]) -> None:
        if launcher.params["tasks_per_node"] > 1:
            raise UsageError("submitit_local cannot share one run among tasks. Use torchrun, or Slurm itself.")
        threads = launcher.params["cpus_per_task"] or max(1, (os.cpu_count() or 1) // len(jobs))
        handles = self.submit(launcher, jobs, threads)
        try:
            self.wait(handles)
        except KeyboardInterrupt:
            for handle in handles.values():
                if not handle.done():
                    os.kill(int(handle.job_id), signal.SIGTERM)  # a local job's id is its process's
            self.wait(handles)
            raise


@dataclass(frozen=True)
class OnSlurm(Queued):
    detach: bool = False

    def launch_in_order(self, launcher: Any, jobs: Sequence[Outcome]) -> None:
        """Slurm keeps the second wave in its queue, where it holds no GPU and needs no shell."""
        options = launcher.params
        if options["signal_delay_s"] >= 60 * options["timeout_min"]:
            raise UsageError("hydra.launcher.signal_delay_s must be shorter than hydra.launcher.timeout_min.")
        if not shutil.which("sbatch"):
            raise UsageError("There is no sbatch here. Start the sweep on a login node of the cluster.")
        options["max_num_timeout"] = options["max_num_timeout"] or _REQUEUES
        first, later = waves_of(jobs)
        handles, own = self.submit(launcher, first, options["cpus_per_task"]), options["additional_parameters"]
        if later:
            stages = ":".join(sorted({handles[str(job.after)].job_id for job in later}))
            try:
                options["additional_parameters"] = {**own, "dependency": f"afterany:{stages}"}
                handles |= self.submit(launcher, later, options["cpus_per_task"])
            finally:
                options["additional_parameters"] = own
        arrays = " ".join(dict.fromkeys(handle.job_id.partition("_")[0] for handle in handles.values()))
        print(f"Submitted to Slurm as {arrays}. It needs no shell; `scancel {arrays}` stops it.", file=sys.stderr)
        if not self.detach:
            self.wait(handles)

    def ended(self, handles: Mapping[str, Any]) -> set[str]:
        # Not by job id: squeue fails on an id that Slurm has forgotten.
        command = ["squeue", "--all", "--array", "--noheader", "--format=%i", f"--user={getpass.getuser()}"]
        try:
            queue = subprocess.run(command, capture_output=True, text=True, check=False)
        except OSError as error:
            raise RunError(f"Cannot follow the jobs, which go on: {error}") from error
        # Only now: what a job wrote before it left the queue may take a while to show on a shared disk.
        time.sleep(_SECONDS_BETWEEN_SQUEUES)
        present = set(queue.stdout.split())
        return set() if queue.returncode else {name for name, job in handles.items() if job.job_id not in present}
