"""The one training loop."""

import math
import time
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import torch
from torch import Tensor

from fewshot import ranks
from fewshot.config.schema import Settings
from fewshot.engine.batches import Batches
from fewshot.engine.cuda_graph import step_for
from fewshot.engine.progress import Progress
from fewshot.engine.signals import stop_if_asked
from fewshot.errors import Interrupted, RunError
from fewshot.logs import log
from fewshot.methods.base import Method
from fewshot.metrics import Figure
from fewshot.runs.board import Board
from fewshot.runs.checkpoints import Checkpoint, Checkpoints, Which
from fewshot.terminal import in_words

_SECONDS_TO_TIME = 5
_LONG_ON_A_CPU = 90 * 60


class Trainer:
    """A step depends on nothing but the weights, the optimiser's state and its own number.

    So a resumed run ends exactly as an unbroken one, and validating more often changes no weight.
    """

    def __init__(
        self,
        method: Method,
        batches: Batches | None,
        validate: Callable[[], Figure] | None,
        settings: Settings,
        checkpoints: Checkpoints,
        complete: Callable[[], None] = lambda: None,
    ) -> None:
        """`complete` brings what the method derives from its weights up to date, before it is scored or kept."""
        self.complete = complete
        self.method, self.batches, self.validate = method, batches, validate
        self.settings, self.checkpoints = settings, checkpoints
        self.steps = settings.train.steps if batches else 0
        self.update = step_for(method, batches, settings) if batches and self.steps else None
        self.step = 0
        self.validations: dict[int, float] = {}
        self._best: float | None = None
        self._metric: dict[str, Any] | None = None
        self._has_told_the_time = False
        self._unread_losses: list[Tensor] = []
        self._started = self._saved_at = time.monotonic()
        self._resume()

    def run(self, board: Board) -> None:
        work_before = self.batches.work_before if self.batches and self.steps else float
        with Progress("train", "step", self.steps, self.step, work_before) as progress:
            try:
                self._validate_if_due(board, progress)
                while self.step < self.steps:
                    ranks.on_all(stop_if_asked)
                    self._unread_losses.append(self.take_step())
                    if self.update and self.step % self.update.steps_between_readings == 0:
                        self._read_losses(board, progress)
                    self._validate_if_due(board, progress)
                    if time.monotonic() - self._saved_at >= self.settings.train.checkpoint_seconds:
                        self._save_last(board, progress)
                    progress.reach(self.step)
                    self._tell_the_time_left(progress)
            except Interrupted:
                self._save_last(board, progress)
                log.info("Saved at step %d. The same command goes on from there.", self.step)
                raise
            if self.validate is None:
                self.complete()
            self._save_last(board, progress)
            if self.validate is None:
                self._save("best", Checkpoint(self.step, self.method.state_dict()))

    def take_step(self) -> Tensor:
        assert self.update is not None
        loss = self.update(self.step)
        self.step += 1
        return loss

    def _tell_the_time_left(self, progress: Progress) -> None:
        if self._has_told_the_time or not (seconds := progress.seconds_left(self.step, _SECONDS_TO_TIME)):
            return
        self._has_told_the_time = True
        log.info("At this pace, training takes about %s more.", in_words(seconds))
        is_on_a_cpu = self.batches and self.batches.loader.device.type == "cpu"
        if is_on_a_cpu and seconds > _LONG_ON_A_CPU and self.settings.recipe.kind in ("paper", "adapted"):
            log.warning("A paper's recipe is made for a GPU. For a CPU, stop with Ctrl+C and add budget=short.")

    def _resume(self) -> None:
        last = self._stored("last")
        if last:
            last.restore(self.method)
            if self.update and last.optimizer:
                self.update.load_state_dict(last.optimizer)
            self.step, self.validations, self._metric = last.step, last.validations, last.metric
            self._started -= last.seconds
            log.info("Resuming at step %d of %d", self.step, self.steps)
        # A kill may leave `best` ahead of `last`. It then stands, as the replayed steps cannot beat it.
        best = ranks.on_first(lambda: self.checkpoints.load("best")) if self.validations else self._stored("best")
        self._best = best.validations.get(best.step) if best else None

    def _validate_if_due(self, board: Board, progress: Progress) -> None:
        if self.validate is None or self.step in self.validations:
            return
        # A second stage is scored at its start too, so that it cannot end below its parent.
        is_due = self.step % self.settings.train.val_every == 0 if self.step else self.settings.has_parent
        if not is_due and self.step != self.steps:
            return
        self._require_finite(board, progress)
        self.complete()
        metric, value = figure = self.validate()
        self.validations[self.step], self._metric = value, asdict(metric)
        if self._best is None or figure.merit > metric.merit(self._best):
            self._best, weights = value, self.method.state_dict()
            self._save("best", Checkpoint(self.step, weights, validations={self.step: value}, metric=self._metric))
        board.scalars(self.step, {f"val/{metric}": value})
        progress.show(val=str(figure), best=str(Figure(metric, self._best)))
        progress.write_line(self.step)
        self._save_last(board, progress)

    def _save_last(self, board: Board, progress: Progress) -> None:
        self._require_finite(board, progress)
        optimizer = self.update.state_dict() if self.update else None
        seconds, weights = time.monotonic() - self._started, self.method.state_dict()
        self._save("last", Checkpoint(self.step, weights, optimizer, self.validations, seconds, self._metric))
        self._saved_at = time.monotonic()

    def _save(self, which: Which, checkpoint: Checkpoint) -> None:
        if ranks.is_first():
            self.checkpoints.save(which, checkpoint)

    def _stored(self, which: Which) -> Checkpoint | None:
        return ranks.on_first(lambda: self.checkpoints.load(which) if self.checkpoints.has(which) else None)

    def _read_losses(self, board: Board, progress: Progress) -> None:
        if not self._unread_losses or self.update is None:
            return
        losses = torch.stack(self._unread_losses).tolist()
        self._unread_losses = []
        for step, loss in enumerate(losses, start=self.step - len(losses) + 1):
            if not math.isfinite(loss):
                raise self._diverged(f"The loss is not finite ({loss}) at step {step}")
        mean = sum(losses) / len(losses)
        board.scalars(self.step, {"train/loss": mean, "train/lr": self.update.rate_at(self.step - 1)})
        board.scalars(self.step, self.method.tracked_values())
        progress.show(loss=f"{mean:.3f}")

    def _require_finite(self, board: Board, progress: Progress) -> None:
        self._read_losses(board, progress)
        if not all(value.isfinite().all() for value in self.method.state_dict().values()):
            raise self._diverged(f"The weights are not finite after step {self.step}")

    def _diverged(self, what: str) -> RunError:
        kept = "The last good checkpoint is kept." if self.checkpoints.has("last") else "No checkpoint was due yet."
        return RunError(f"{what}. {kept}\nLower optimizer.lr or the method's inner rate, or clip the gradients.")
