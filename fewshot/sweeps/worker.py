"""One job of a sweep, in whichever process the launcher has put it."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig

from fewshot.config.compose import job_from
from fewshot.config.first_stage import first_stage_of, in_the_first_stage
from fewshot.config.job import Job
from fewshot.errors import RunError, UsageError
from fewshot.logs import log, log_to_file, log_to_stderr
from fewshot.placement import placement
from fewshot.runs.results import Results
from fewshot.sweeps.outcomes import Outcome, State, log_of, read_outcome


@dataclass(frozen=True)
class Worker:
    perform: Callable[[Job], Results | None]
    folder: Path  # the sweep's own
    outputs: Path  # where the run folders go

    def attempt(self, config: DictConfig, adjusted: Callable[[Job], Job] = lambda job: job) -> Outcome:
        """Records how the job ends. A failure stops here, so that the other jobs go on; a signal does not."""
        hydra = HydraConfig.get()
        before = read_outcome(self.folder, hydra.job.name)

        def record(state: State, **more: Any) -> Outcome:
            outcome = replace(replace(before, state=state, message="", results=None), **more)
            if placement().rank == 0:
                outcome.write(self.folder)
            return outcome

        with ExitStack() as logs:
            logs.enter_context(log_to_stderr(f"[{before.name}] "))
            if placement().rank == 0:
                logs.enter_context(log_to_file(log_of(self.folder, before.name)))
            try:
                record("running")
                log.info("%s", " ".join(before.overrides))
                job = replace(job_from(config, hydra.runtime, hydra.overrides.task), outputs=self.outputs)
                if before.state in ("requeued", "stopped"):
                    job = replace(job, settings=replace(job.settings, restart=False))
                outcome = record("finished", results=self._performed(adjusted(job), before))
            except UsageError as error:
                outcome = record("refused", message=str(error))
            except (RunError, OSError) as error:
                outcome = record("failed", message=str(error))
            except Exception as error:
                log.exception("An unexpected error")
                outcome = record("failed", message=f"{type(error).__name__}: {error}")
            except KeyboardInterrupt:
                record("stopped")
                raise
            except SystemExit:  # how submitit leaves a job that it has put back in the queue
                record("requeued")
                raise
            log.info("%s", outcome.headline)
        return outcome

    def _performed(self, job: Job, planned: Outcome) -> Results | None:
        if planned.is_first_stage and (first_stage := first_stage_of(job)):
            with in_the_first_stage():
                return self.perform(first_stage)
        if planned.after and (first := read_outcome(self.folder, planned.after)).state != "finished":
            raise (UsageError if first.state == "refused" else RunError)(
                f"Its first stage, {first.name}, ended as {first.headline}"
            )
        return self.perform(replace(job, restarts_first_stage=not planned.after))
