"""`fewshot eval`: test a run's checkpoint, on its own data or on other, or a method that needs no training."""

import hashlib

from fewshot.commands.checks import evaluation_grid, require_only_test_options
from fewshot.commands.claiming import built_on_all_ranks, run_folder
from fewshot.commands.exposure import is_other_domain
from fewshot.commands.idle_keys import idle_in_data, idle_on_trained_run, idle_without_training
from fewshot.commands.scoring import score_and_record
from fewshot.config.job import Job
from fewshot.hashing import DIGITS
from fewshot.runs.folder import checkpoints_of
from fewshot.runs.results import Results, is_finished
from fewshot.runs.stored_config import StoredConfig


def evaluate(job: Job) -> Results:
    settings, notes = job.settings, []
    experiment = built_on_all_ranks(job)
    weights_id = experiment.origin.weights_id
    job.refuse_typed(idle_in_data(experiment))
    if job.run:
        checkpoint = checkpoints_of(job.run).path(settings.eval.checkpoint)
        weights_id = hashlib.sha256(checkpoint.read_bytes()).hexdigest()[:DIGITS]
        require_only_test_options(experiment, job.typed)
        job.refuse_typed(idle_on_trained_run(experiment))
        if not is_finished(job.run):
            notes.append("The run is not finished.")
        earlier = experiment.origin.earlier
        is_changed = earlier and earlier.fingerprint != experiment.data.fingerprint
        if is_changed and not is_other_domain(experiment) and not experiment.data.dataset.only_tests:
            notes.append("The data differs from the copy that the run was trained on.")
    else:
        experiment.require_usable_untrained("Train it first, then: fewshot eval run=RUN")
        job.refuse_typed(idle_without_training(experiment))
    grid = evaluation_grid(experiment)

    with run_folder(job, StoredConfig(settings, experiment.data.fingerprint, "eval", weights_id)) as folder:
        run = str(job.run) if job.run else None
        results = score_and_record(experiment, grid, experiment.checkpoint, folder, notes=notes, run=run)
    return results | {"run_dir": str(folder)}
