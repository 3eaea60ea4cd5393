"""A policy plays new bandits, and is judged by its reward."""

import torch

from fewshot import ranks
from fewshot.config.schema import Settings
from fewshot.data.base import Dataset
from fewshot.data.batching import chunked
from fewshot.data.sampling import EpisodeSpec, draw_episodes
from fewshot.engine.scores import Score
from fewshot.engine.signals import stop_if_asked
from fewshot.engine.step import seed_torch
from fewshot.hashing import fingerprint
from fewshot.methods.base import Method
from fewshot.metrics import REWARD
from fewshot.protocols.base import Protocol, without_support

_TASKS_AT_ONCE = 1000


class Playing(Protocol):
    name, is_default = "bandits", True

    @classmethod
    def suits(cls, method: type[Method], dataset: Dataset) -> bool:
        return dataset.task.targets == "rewards"

    @classmethod
    def unused_keys(cls, settings: Settings) -> dict[str, str]:
        keys = (
            "episode.*shot",
            "episode.*query",
            "eval.ways",
            "eval.query",
            "train.held_out",
            "backbone.*",
            "pretrain",
        )
        idle = dict.fromkeys((*keys, *without_support(settings)), "a task is episode.way arms and dataset.pulls pulls")
        return super().unused_keys(settings) | idle

    @property
    def spec(self) -> EpisodeSpec:
        return EpisodeSpec(self.settings.episode.way, 1, 0)

    def scores(self, split: str, count: int) -> list[Score]:
        arms, seed, parts = self.split(split), self.settings.eval.seed, []
        for chunk in chunked(range(count), _TASKS_AT_ONCE):
            ranks.on_all(stop_if_asked)
            episode, _ = self.loader.episode(arms, draw_episodes(arms, self.spec, seed, chunk))
            seed_torch("rewards", split, seed, chunk.start)
            parts.append(self.method.task.measure(self.method(episode), episode.support)[REWARD].cpu().double().mean(1))
        condition: dict[str, int | str] = {"task": REWARD.name, "metric": REWARD.name, "way": self.spec.way, "shot": 0}
        condition["query"] = episode.support.shape[-1]
        identity, values = fingerprint([arms.content_fingerprint, split, condition, seed, count]), torch.cat(parts)
        return [
            Score(split_name=split, condition=condition, metric=REWARD, values=values.numpy(), episodes_id=identity)
        ]
