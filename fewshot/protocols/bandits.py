"""A policy plays new bandits, and is judged by its reward."""

from collections.abc import Callable, Sequence
from typing import Any

import torch

from fewshot import ranks
from fewshot.config.schema import Settings
from fewshot.data.batching import chunked
from fewshot.data.episode import Episode
from fewshot.data.sampling import EpisodeSpec, draw_episodes
from fewshot.engine.scores import Score
from fewshot.engine.signals import stop_if_asked
from fewshot.engine.step import seed_torch
from fewshot.hashing import fingerprint
from fewshot.protocols.base import Protocol, SpecKeys, without_support

_TASKS_AT_ONCE = 1000


class Playing(Protocol):
    """A pull counts as its arm's chance. That has the reward's mean, and less of its luck."""

    name = "bandits"

    @classmethod
    def unused_keys(cls, settings: Settings) -> dict[str, str]:
        keys = ("episode.*shot", "episode.*query", "eval.ways", "eval.query", "eval.per_query", "eval.tasks_*")
        idle = dict.fromkeys((*keys, *without_support(settings)), "a task is episode.way arms and dataset.pulls pulls")
        return super().unused_keys(settings) | idle

    def validator(self) -> Callable[[], float]:
        return lambda: self.score("val", self.settings.train.val_episodes).accuracy

    def tester(self) -> Callable[[], Sequence[Score]]:
        self.require_fit(self.split("test"), self._spec, SpecKeys())
        return lambda: [self.score(self.settings.eval.split, self.settings.eval.episodes)]

    def probe_episode(self) -> Episode:
        return self.loader.episode(self.split("test"), draw_episodes(self.split("test"), self._spec, 0, range(1)))[0]

    @torch.no_grad()
    def score(self, name: str, tasks: int) -> Score:
        split, seed, parts = self.split(name), self.settings.eval.seed, []
        for chunk in chunked(range(tasks), _TASKS_AT_ONCE):
            ranks.on_all(stop_if_asked)
            episode, _ = self.loader.episode(split, draw_episodes(split, self._spec, seed, chunk))
            seed_torch("rewards", name, seed, chunk.start)
            parts.append(episode.support.gather(1, self.method.eval()(episode)[:, None])[:, 0].cpu().double().mean(1))
        measure = "reward per pull"
        condition: dict[str, Any] = {"task": measure, "metric": measure, "way": self._spec.way, "shot": 0}
        condition["query"] = episode.support.shape[-1]
        identity = fingerprint([split.content_fingerprint, name, condition, seed, tasks])
        return Score(split_name=name, condition=condition, accuracies=torch.cat(parts).numpy(), episodes_id=identity)

    @property
    def _spec(self) -> EpisodeSpec:
        return EpisodeSpec(self.settings.episode.way, 1, 0)
