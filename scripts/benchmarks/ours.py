"""The product's own training step and evaluator, built as its commands build them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count

import torch

from benchmarks.side import Work
from fewshot.config.catalog import Catalog
from fewshot.config.compose import compose_job
from fewshot.config.schema import Settings
from fewshot.data.datasets.glyphs import Glyphs
from fewshot.data.sampling import EpisodeSpec, draw_batch
from fewshot.engine.arithmetic import arithmetic
from fewshot.engine.cuda_graph import step_for
from fewshot.engine.evaluator import EmbeddedOnce, evaluate, score, solver_for
from fewshot.engine.step import Step
from fewshot.experiment import Experiment
from fewshot.methods.base import EmbeddingMethod

EMBEDDED = {"cpu": 512, "cuda": 2000}  # images


@dataclass(kw_only=True)
class ColourGlyphs(Glyphs):
    """Stands in for photographs: the time of a step does not depend on what the pixels show."""

    channels = 3
    mean, std = (1.0,) * 3, (-1.0,) * 3


def settings_of(overrides: Sequence[str]) -> Settings:
    return compose_job(overrides, Catalog()).settings


def as_in_a_job(run: Callable[[], object]) -> Work:
    return Work(arithmetic()(run))


def step_of(experiment: Experiment) -> Step:
    batches = experiment.training_batches()
    assert batches
    return step_for(experiment.method, batches, experiment.settings)


def evaluation_shape(settings: Settings) -> EpisodeSpec:
    return EpisodeSpec(settings.episode.way, settings.episode.shot, settings.episode.query)


def training_step(overrides: Sequence[str]) -> Work:
    step, numbers = step_of(Experiment.from_settings(settings_of(overrides))), count()
    return as_in_a_job(lambda: step(next(numbers)))


def embedding(overrides: Sequence[str]) -> Work:
    """As a test does it, from the stored pixels."""
    experiment = Experiment.from_settings(settings_of(overrides))
    method, split = experiment.method.eval(), experiment.data.splits["test"]
    assert isinstance(method, EmbeddingMethod)
    draw = draw_batch(split, EMBEDDED[experiment.loader.device.type], 0, 0)
    return as_in_a_job(torch.no_grad()(lambda: EmbeddedOnce(method, experiment.loader, split).episode(draw)))


def testing(overrides: Sequence[str]) -> Work:
    settings = settings_of(overrides)
    experiment, shapes = Experiment.from_settings(settings), [evaluation_shape(settings)]
    split = experiment.data.splits["test"]
    return as_in_a_job(lambda: evaluate(experiment.method, experiment.loader, split, shapes, settings.eval.episodes, 0))


@torch.no_grad()
def testing_on_features(overrides: Sequence[str]) -> Work:
    """The solver keeps the features that it computes in the warm-up."""
    settings = settings_of(overrides)
    experiment = Experiment.from_settings(settings)
    solver = solver_for(experiment.method.eval(), experiment.loader, experiment.data.splits["test"])
    return as_in_a_job(lambda: score(solver, evaluation_shape(settings), settings.eval.episodes, 0))
