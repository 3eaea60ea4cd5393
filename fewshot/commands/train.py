"""`fewshot train`: train, keep the best on validation, test once."""

from dataclasses import replace

from fewshot import ranks
from fewshot.commands.checks import evaluation_grid
from fewshot.commands.claiming import built_on_all_ranks, run_folder
from fewshot.commands.experiment import Experiment
from fewshot.commands.exposure import data_record, exposure_notes
from fewshot.commands.idle_keys import idle_in_training
from fewshot.commands.job_data import origin_and_data
from fewshot.commands.scoring import score_and_record
from fewshot.commands.training_batches import training_batches
from fewshot.commands.validation import validation_of
from fewshot.config.flat import flattened
from fewshot.config.job import Job, plain_values
from fewshot.data.loader import ImageLoader
from fewshot.data.sampling import Shape, draw_episodes
from fewshot.engine.batches import Batches
from fewshot.engine.trainer import Trainer
from fewshot.logs import log
from fewshot.reporting.tables import setting_name
from fewshot.runs.board import Board
from fewshot.runs.folder import checkpoints_of, folder_of
from fewshot.runs.identity import differences
from fewshot.runs.layout import EVENTS
from fewshot.runs.results import Results, is_finished, read_results
from fewshot.runs.stored_config import StoredConfig, read_config


def train(job: Job) -> Results:
    settings = job.settings
    experiment = built_on_all_ranks(job)
    job.refuse_typed(idle_in_training(experiment))
    batches, validation, grid = training_batches(experiment), validation_of(experiment), evaluation_grid(experiment)

    config = StoredConfig(settings, experiment.data.fingerprint, "train", experiment.origin.weights_id)
    with run_folder(job, config) as folder:
        if finished := ranks.on_first(lambda: read_results(folder) if is_finished(folder) else None):
            log.info("This run is finished. restart=true trains it anew.")
            return finished | {"run_dir": str(folder)}
        ranks.on_first(lambda: data_record(experiment).write(folder))
        checkpoints = checkpoints_of(folder)
        trainer = Trainer(
            experiment.method, batches, validation.accuracy if validation else None, settings, checkpoints
        )
        _announce(experiment, batches, validation is not None)
        board = Board(folder / EVENTS, trainer.step)
        if trainer.step == 0:
            _show_episode(experiment, board)
        trainer.run(board)
        last, chosen = ranks.on_first(lambda: (checkpoints.load("last"), checkpoints.load(settings.eval.checkpoint)))
        chosen.restore(experiment.method)
        results = score_and_record(
            experiment,
            grid,
            chosen,
            folder,
            train_seconds=round(last.seconds, 1),
            validations=[{"step": step, "accuracy": value} for step, value in last.validations.items()],
            adaptation=validation.adaptation_curve() if validation else [],
        )
        metrics = {f"{r['split']}/{setting_name(r)}": r["accuracy"] for r in results["results"]}
        board.hyperparameters(flattened(plain_values(settings)), metrics, trainer.step)
    return results | {"run_dir": str(folder)}


def finished_results(job: Job) -> Results | None:
    """Without building the method, or asking for the device."""
    origin, data = origin_and_data(job.settings)
    config = StoredConfig(job.settings, data.fingerprint, "train", origin.weights_id)
    folder = folder_of(config, job.outputs)
    if not is_finished(folder) or differences(read_config(folder), config):
        return None
    return read_results(folder) | {"run_dir": str(folder)}


def _announce(experiment: Experiment, batches: Batches | None, validates: bool) -> None:
    train, names = experiment.settings.train, experiment.settings.choices
    if batches is None:
        log.info(
            "%s has nothing to train here (%s on %s), and is only tested.", names.method, names.backbone, names.dataset
        )
    else:
        log.info(
            "Training %s (%s) on %s, on %s: %d steps of %s. %s",
            *(names.method, names.backbone, names.dataset, experiment.device, train.steps, batches),
            "The best on validation is kept." if validates else "With no validation, the last step is kept.",
        )
        if batches.shape and train.tasks_per_step < ranks.count():
            log.info("Some of the %d ranks have no task in training. Raise train.tasks_per_step.", ranks.count())
    for caveat in (*experiment.data.caveats, *exposure_notes(experiment)):
        log.info("%s", caveat)


def _show_episode(experiment: Experiment, board: Board) -> None:
    settings, loader, split = experiment.settings, experiment.inputs, experiment.data.splits.get("train")
    if not split or not isinstance(loader, ImageLoader):
        return
    # Training on plain batches asks nothing of class sizes, so the picture makes do with what there is.
    examples = min(settings.episode.shot + settings.episode.query, int(split.sizes.min()))
    shot = min(settings.episode.shot, examples - 1)
    shape = Shape(min(settings.episode.way, len(split.classes)), shot, examples - shot)
    episode, labels = loader.episode(split, draw_episodes(split, shape, settings.seed, range(1)), settings.augment)
    board.episode(
        replace(episode, support=loader.viewable(episode.support), query=loader.viewable(episode.query)), labels
    )
