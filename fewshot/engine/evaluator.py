"""The evaluator of episodes: a method's score on each of the first n episodes of a split."""

import hashlib
from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor

from fewshot import ranks
from fewshot.data.batching import tasks_of_features
from fewshot.data.episode import Episode
from fewshot.data.loader import Loader
from fewshot.data.randomness import Indices
from fewshot.data.sampling import Draw, EpisodeSpec, draw_episodes
from fewshot.data.split import Split
from fewshot.engine.class_scores import ClassTally
from fewshot.engine.progress import Progress
from fewshot.engine.room import Room
from fewshot.engine.scores import Score, Tally, chunks_of
from fewshot.engine.signals import stop_if_asked
from fewshot.hashing import DIGITS
from fewshot.methods.base import EmbeddingMethod, Method


class _Inputs:
    """Hands the method the examples themselves."""

    def __init__(self, method: Method, loader: Loader, split: Split) -> None:
        self.method, self.loader, self.split = method, loader, split

    def tasks_per_chunk(self, spec: EpisodeSpec) -> int:
        return self.loader.batching.tasks_per_chunk(spec.examples)

    def prepare(self, draw: Draw) -> None:
        pass

    def logits_and_labels(self, draw: Draw) -> tuple[Tensor, Tensor]:
        episode, labels = self.loader.episode(self.split, draw)
        return self.method(episode), labels


class EmbeddedOnce:
    """Embeds an example the first time that an episode needs it."""

    def __init__(self, method: EmbeddingMethod, loader: Loader, split: Split) -> None:
        self.method, self.loader, self.split = method, loader, split
        self.batch = min(len(split), loader.batching.examples_to_embed())
        trial = method.embed(loader.inputs(split, np.zeros(1, np.int64)))
        self.table = trial.new_empty((len(split), *trial.shape[1:]))
        self.known = np.zeros(len(split), bool)

    def tasks_per_chunk(self, spec: EpisodeSpec) -> int:
        values = max(self.table[0].numel(), self.method.traits.values_per_example)
        return tasks_of_features(spec.examples, values, self.loader.device)

    def prepare(self, draw: Draw) -> None:
        self._embed(np.unique(draw.examples[~self.known[draw.examples]]))

    def episode(self, draw: Draw) -> tuple[Episode, Tensor]:
        self.prepare(draw)
        return self.loader.assembled(self.split, draw, self.table[self.loader.tensor(draw.examples)])

    def logits_and_labels(self, draw: Draw) -> tuple[Tensor, Tensor]:
        episode, labels = self.episode(draw)
        return self.method.classify(episode), labels

    def _embed(self, examples: Indices) -> None:
        if not len(examples):
            return
        with Progress(f"{self.split.name} features", "example", len(examples)) as progress:
            for start in range(0, len(examples), self.batch):
                stop_if_asked()
                new = examples[start : start + self.batch]
                filled = self.loader.batching.filled(new, self.batch)
                features = self.method.embed(self.loader.inputs(self.split, filled))
                self.table[self.loader.tensor(new)] = features[: len(new)]
                progress.reach(start + len(new))
        self.known[examples] = True


def evaluate(
    method: Method,
    loader: Loader,
    split: Split,
    specs: Sequence[EpisodeSpec],
    episodes: int,
    seed: int,
    tasks_per_chunk: int | None = None,
    answers_of: int = 0,
) -> list[Score]:
    """Each query's answer is kept for the first `answers_of` episodes."""
    torch.manual_seed(seed)  # for a method that draws random numbers at test
    solver = solver_for(method, loader, split)
    return [each for spec in specs for each in score(solver, spec, episodes, seed, tasks_per_chunk, answers_of)]


@torch.no_grad()
def solver_for(method: Method, loader: Loader, split: Split) -> _Inputs | EmbeddedOnce:
    method.eval()
    if isinstance(method, EmbeddingMethod) and method.traits.embeds_once:
        return EmbeddedOnce(method, loader, split)
    return _Inputs(method, loader, split)


@torch.no_grad()
def score(
    solver: _Inputs | EmbeddedOnce,
    spec: EpisodeSpec,
    episodes: int,
    seed: int,
    tasks_per_chunk: int | None = None,
    answers_of: int = 0,
) -> list[Score]:
    """One for each metric of the task."""
    split, episodes = solver.split, spec.available(episodes)
    drawn = hashlib.sha256(spec.hash_prefix(split))
    task = solver.method.task
    tally = (ClassTally if task.targets == "classes" else Tally)(task, split, spec, episodes, solver.loader, answers_of)
    # The chunks are the same on any number of ranks, and so is the rounding.
    all_chunks = chunks_of(spec, episodes, lambda: tasks_per_chunk or solver.tasks_per_chunk(spec))

    def solve_own_chunks() -> None:
        room = Room(solver.loader.device)
        with Progress(f"{split.name} {spec}", "episode", episodes) as progress:
            for number, chunk in enumerate(all_chunks):
                stop_if_asked()
                draw = draw_episodes(split, spec, seed, chunk)
                drawn.update(np.hstack([draw.labelled, draw.labels]).astype("<i8").tobytes())
                if number % ranks.count() == ranks.rank():
                    solver.prepare(draw)
                    for part, solved in room.in_parts(range(len(chunk)), partial(_solved, solver, draw)):
                        tally.add(chunk[part.start : part.stop], *solved)
                progress.reach(chunk.stop)

    ranks.on_all(solve_own_chunks)
    return tally.over_ranks(seed, spec.episodes_id(drawn.hexdigest()[:DIGITS], episodes))


def _solved(solver: _Inputs | EmbeddedOnce, draw: Draw, tasks: range) -> tuple[Draw, Tensor, Tensor]:
    part = draw.of_tasks(slice(tasks.start, tasks.stop))
    return part, *solver.logits_and_labels(part)
