"""`fewshot train`: train, keep the best on validation, test once."""

from collections.abc import Callable
from dataclasses import replace

from fewshot.commands.checks import ShapeKeys, evaluation_grid, require_fit, require_head_trained, split_named
from fewshot.commands.experiment import Experiment, build_experiment
from fewshot.commands.idle_keys import idle_in_training
from fewshot.commands.scoring import score_and_record
from fewshot.config.job import Job, plain_values
from fewshot.data.sampling import Shape, draw_episodes
from fewshot.engine.batches import Batches, training_shape
from fewshot.engine.evaluator import evaluate
from fewshot.engine.signals import deferred_signals
from fewshot.engine.trainer import Trainer
from fewshot.errors import UsageError
from fewshot.logs import log
from fewshot.runs.board import Board
from fewshot.runs.folder import EVENTS, checkpoints_of, claim
from fewshot.runs.identity import flattened
from fewshot.runs.results import Results, is_finished, read_results
from fewshot.runs.stored_config import StoredConfig


def train(job: Job) -> Results:
    settings = job.settings
    experiment = build_experiment(settings)
    job.refuse_typed(idle_in_training(experiment))
    batches, validate, grid = training_batches(experiment), _validation(experiment), evaluation_grid(experiment)

    with deferred_signals(), claim(StoredConfig(settings, experiment.data.fingerprint, "train")) as folder:
        if is_finished(folder):
            log.info("This run is finished. restart=true trains it anew.")
            return read_results(folder) | {"run_dir": str(folder)}
        checkpoints = checkpoints_of(folder)
        trainer = Trainer(experiment.method, batches, validate, settings, checkpoints)
        _announce(experiment, batches, validate is not None)
        board = Board(folder / EVENTS, trainer.step)
        if trainer.step == 0:
            _show_episode(experiment, board)
        trainer.run(board)
        last = checkpoints.load("last")
        results = score_and_record(
            experiment,
            grid,
            checkpoints.load(settings.eval.checkpoint),
            folder,
            train_seconds=round(last.seconds, 1),
            validations=[{"step": step, "accuracy": value} for step, value in last.validations.items()],
        )
        metrics = {f"{r['split']}/{r['way']}w{r['shot']}s": r["accuracy"] for r in results["results"]}
        board.hyperparameters(flattened(plain_values(settings)), metrics, trainer.step)
    return results | {"run_dir": str(folder)}


def training_batches(experiment: Experiment) -> Batches:
    settings, split = experiment.settings, split_named(experiment, "train")
    if settings.train.steps == 0:
        require_head_trained(experiment, "Raise train.steps.")
    if not split.classes:
        raise UsageError(f"This copy of {settings.choices.dataset} has none of the training classes.")
    shape = training_shape(settings, experiment.method)
    if shape:
        keys = (
            f"episode.train_{name}" if getattr(settings.episode, f"train_{name}") else f"episode.{name}"
            for name in ("way", "shot", "query")
        )
        require_fit(experiment, split, shape, ShapeKeys(*keys))
    return Batches(experiment.loader, split, shape, settings)


def _validation(experiment: Experiment) -> Callable[[], float] | None:
    settings, split = experiment.settings, experiment.data.splits.get("val")
    if split is None or not settings.train.val_every:
        return None
    shape = Shape(settings.episode.way, settings.episode.shot, settings.episode.query)
    way = "episode.way, or keep the last step unvalidated with train.val_every=0"
    require_fit(experiment, split, shape, ShapeKeys(way=way))
    episodes, seed, chunk = settings.train.val_episodes, settings.eval.seed, settings.eval.tasks_per_chunk
    return lambda: evaluate(experiment.method, experiment.loader, split, [shape], episodes, seed, chunk)[0].accuracy


def _announce(experiment: Experiment, batches: Batches, validates: bool) -> None:
    train, names = experiment.settings.train, experiment.settings.choices
    each = f"{train.batch_size} examples"
    if batches.shape:
        each = f"{train.tasks_per_step} x {batches.shape} {batches.shape.query}-query"
    log.info(
        "Training %s (%s) on %s, on %s: %d steps of %s. %s",
        *(names.method, names.backbone, names.dataset, experiment.loader.device, train.steps, each),
        "The best on validation is kept." if validates else "With no validation, the last step is kept.",
    )
    for caveat in experiment.data.caveats:
        log.info("%s", caveat)


def _show_episode(experiment: Experiment, board: Board) -> None:
    settings, loader, split = experiment.settings, experiment.loader, experiment.data.splits["train"]
    # Training on plain batches asks nothing of class sizes, so the picture makes do with what there is.
    examples = min(settings.episode.shot + settings.episode.query, int(split.sizes.min()))
    shot = min(settings.episode.shot, examples - 1)
    shape = Shape(min(settings.episode.way, len(split.classes)), shot, examples - shot)
    episode, labels = loader.episode(split, draw_episodes(split, shape, settings.seed, range(1)), settings.augment)
    board.episode(
        replace(episode, support=loader.viewable(episode.support), query=loader.viewable(episode.query)), labels
    )
