"""`fewshot train`: train, keep the best on validation, test once."""

import time
from dataclasses import replace
from pathlib import Path

import torch

from fewshot import unused_keys
from fewshot.config.component import backbone_use
from fewshot.config.first_stage import first_stage_of, in_the_first_stage
from fewshot.config.job import Job
from fewshot.engine.arithmetic import arithmetic
from fewshot.errors import RunInUse, UsageError
from fewshot.experiment import Experiment
from fewshot.foreign.checkpoint import with_keys_of_its_checkpoint
from fewshot.logs import log
from fewshot.own_code import require_trusted_classes
from fewshot.plan import plan_of
from fewshot.runs.results import Results
from fewshot.runs.run import Run

_SECONDS_BETWEEN_TRIES = 5


def train(job: Job) -> Results:
    with arithmetic(job.settings), torch.inference_mode(False):  # which also turns gradients on
        return _resume(job, Run(job.run.absolute())) if job.run else _train(job)


def _train(job: Job) -> Results:
    if job.settings.weights:
        raise UsageError("weights= is for testing a whole method. To train from its backbone, use backbone.weights=.")
    experiment = Experiment.on_all_ranks(job)
    job.refuse_unused(unused_keys.in_training(experiment))
    if not (first_stage := first_stage_of(job)):
        log.info("%s", plan_of([experiment]))
        return experiment.train(job.outputs)
    if backbone_use(job.settings.backbone).init_from:
        raise UsageError("pretrain= and backbone.init_from both name weights to start from. Leave one out.")
    experiment.check()  # not only after hours of pretraining
    with in_the_first_stage(), arithmetic(first_stage.settings):
        pretraining = Experiment.on_all_ranks(first_stage)
        first_stage.refuse_unused(unused_keys.in_training(pretraining))
        log.info("%s", plan_of([pretraining, experiment]))
        first = _train_or_wait(pretraining, job.outputs)
    del experiment, pretraining  # each may hold the images on the GPU
    second_stage = Experiment.on_all_ranks(job, Run(Path(first["run_dir"])))
    return second_stage.train(job.outputs, pretrain_seconds=first["train_seconds"])


def _resume(job: Job, run: Run) -> Results:
    """From its stored settings and its last checkpoint. It needs neither its first stage nor any pretrained file."""
    if run.is_finished:
        log.info("This run is finished.")
        return run.results
    require_trusted_classes(job, is_training=True)
    settings = job.settings
    if not run.checkpoints.has("last"):
        if settings.has_parent:
            raise UsageError(f"{run} stopped before its first checkpoint. Start it anew, with its own command.")
        return Experiment.on_all_ranks(replace(job, run=None)).resume(run)
    last = Experiment.on_all_ranks(
        replace(job, settings=replace(settings, eval=replace(settings.eval, checkpoint="last")))
    )
    return Experiment(replace(last.model, settings=settings), last.data).resume(run)


def _train_or_wait(experiment: Experiment, outputs: Path) -> Results:
    """Separate commands may want the same first stage. The first trains it, and the others wait."""
    has_waited = False
    while True:
        try:
            return experiment.train(outputs)
        except RunInUse:
            if not has_waited:
                log.info("Another process is training it, so this one waits.")
            has_waited = True
            time.sleep(_SECONDS_BETWEEN_TRIES)


def finished_results(job: Job) -> Results | None:
    """On the CPU, so that a login node can tell."""
    job, parent = with_keys_of_its_checkpoint(job), None
    if first_stage := first_stage_of(job):
        if not (first := finished_results(first_stage)):
            return None
        parent = Run(Path(first["run_dir"]))
    with arithmetic(job.settings):
        experiment = Experiment.from_settings(replace(job.settings, device="cpu"), first_stage=parent)
        config = experiment.training_config(experiment.training_batches())
    run = Run.of(config, job.outputs)
    return run.results if run.is_finished_as(config) else None
