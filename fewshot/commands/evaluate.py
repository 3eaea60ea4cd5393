"""`fewshot eval`: test a run's checkpoint, or a method that needs no training."""

import hashlib

from fewshot.commands.checks import evaluation_grid, require_head_trained, require_only_test_options
from fewshot.commands.claiming import built_on_all_ranks, run_folder
from fewshot.commands.idle_keys import idle_on_trained_run, idle_without_training
from fewshot.commands.scoring import score_and_record
from fewshot.config.job import Job
from fewshot.errors import UsageError
from fewshot.hashing import DIGITS
from fewshot.runs.folder import checkpoints_of
from fewshot.runs.layout import CONFIG
from fewshot.runs.results import Results, is_finished
from fewshot.runs.stored_config import StoredConfig, read_config


def evaluate(job: Job) -> Results:
    settings, notes = job.settings, []
    checkpoint = weights_id = None
    if job.run:
        checkpoints = checkpoints_of(job.run)
        if not is_finished(job.run) and not checkpoints.has(settings.eval.checkpoint):
            other = ", or pass eval.checkpoint=last" if checkpoints.has("last") else ""
            raise UsageError(f"{job.run} has no {settings.eval.checkpoint} checkpoint yet. Let it train on{other}.")
        checkpoint = checkpoints.load(settings.eval.checkpoint)
        weights_id = hashlib.sha256(checkpoints.path(settings.eval.checkpoint).read_bytes()).hexdigest()[:DIGITS]
    experiment = built_on_all_ranks(job)
    if job.run and checkpoint:
        require_only_test_options(experiment, job.typed)
        job.refuse_typed(idle_on_trained_run(experiment))
        if not is_finished(job.run):
            notes.append("The run is not finished.")
        other_data = read_config(job.run).data_fingerprint != experiment.data.fingerprint
        if other_data:
            notes.append("The data differs from the copy that the run was trained on.")
        checkpoint.restore(experiment.method, built_from="this other copy of the data" if other_data else CONFIG)
    else:
        require_head_trained(experiment, "Train it first, then: fewshot eval run=RUN")
        job.refuse_typed(idle_without_training(experiment))
    grid = evaluation_grid(experiment)

    with run_folder(job, StoredConfig(settings, experiment.data.fingerprint, "eval", weights_id)) as folder:
        run = str(job.run) if job.run else None
        results = score_and_record(experiment, grid, checkpoint, folder, notes=notes, run=run)
    return results | {"run_dir": str(folder)}
