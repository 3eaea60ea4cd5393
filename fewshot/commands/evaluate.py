"""`fewshot eval`: test a run's checkpoint, on its own data or on other, or a method that needs no training."""

from dataclasses import replace

import torch

from fewshot import unused_keys
from fewshot.config.job import Job
from fewshot.engine.arithmetic import arithmetic
from fewshot.experiment import Experiment
from fewshot.own_code import require_trusted_classes
from fewshot.runs.results import Results
from fewshot.runs.run import Run


def evaluate(job: Job) -> Results:
    with arithmetic(job.settings), torch.inference_mode(False):
        return _evaluate(job)


def _evaluate(job: Job) -> Results:
    if not job.run:  # nothing is trained, so nor is a recipe's first stage
        job = replace(job, settings=replace(job.settings, pretrain=None))
    require_trusted_classes(job)
    experiment = Experiment.on_all_ranks(job)
    job.refuse_unused(unused_keys.of_data(experiment))
    if job.run:
        experiment.model.require_only_test_options(job.overridden)
    else:
        experiment.model.require_usable_untrained("Train it first, then: fewshot eval run=RUN")
    unused = unused_keys.on_trained_run() if job.run else unused_keys.without_training()
    job.refuse_unused(unused_keys.of_model(experiment.model, type(experiment.protocol)) | unused)
    return experiment.evaluate(job.outputs, Run(job.run) if job.run else None)
