"""What `train` and `eval` both do around their work: meet the other ranks, take the run folder, put signals off."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import torch

from fewshot import ranks
from fewshot.commands.experiment import Experiment, build_experiment
from fewshot.config.job import Job
from fewshot.engine.signals import deferred_signals
from fewshot.errors import UsageError
from fewshot.placement import SEPARATE_RUNS
from fewshot.runs.folder import claim
from fewshot.runs.identity import differences
from fewshot.runs.stored_config import StoredConfig


def built_on_all_ranks(job: Job) -> Experiment:
    ranks.join(job.settings.run_dir or job.outputs, use_cuda=job.settings.device != "cpu" and torch.cuda.is_available())
    return ranks.on_all(lambda: build_experiment(job.settings, job.run))


@contextmanager
def run_folder(job: Job, config: StoredConfig) -> Iterator[Path]:
    first, *others = ranks.gathered(config)
    for rank, other in enumerate(others, start=1):
        if changed := differences(first, other):
            raise UsageError(f"Rank {rank} differs from the first ({'; '.join(changed)}). {SEPARATE_RUNS}")
    with deferred_signals(), ExitStack() as held:
        yield ranks.on_first(lambda: held.enter_context(claim(config, job.outputs)))
