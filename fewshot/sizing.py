"""The settings that can be known only with the data: the steps of an epoch, and how large a borrowed episode can be."""

import math
from dataclasses import replace

from fewshot.config.schema import EpisodeSettings, Settings
from fewshot.data.base import Data
from fewshot.data.split import Split


def sized_to(data: Data, settings: Settings) -> Settings:
    if not (split := data.splits.get("train")) or not split.classes:
        return settings
    train, episode = settings.train, settings.episode
    if train.epochs:
        held_out = min(train.held_out, int(split.sizes.min()) // 2) * len(split.classes)
        train = replace(train, steps=math.ceil(train.epochs * (len(split) - held_out) / train.batch_size))
    if settings.recipe.kind in ("adapted", "smoke"):
        episode = _within(split, episode, own=settings.recipe.changed)
    return replace(settings, train=train, episode=episode)


def _within(split: Split, episode: EpisodeSettings, own: tuple[str, ...]) -> EpisodeSettings:
    """A paper's training episodes may be too large for other data. The sizes that a user sets are left as they are."""

    def at_most(key: str, most: int, least: int) -> int | None:
        value = getattr(episode, key)
        return value if value is None or f"episode.{key}" in own else min(value, max(most, least))

    examples = int(split.sizes.min()) - episode.unlabelled
    shot = at_most("train_shot", examples - min(episode.train_query or episode.query, examples // 2), 1)
    query = at_most("train_query", examples - (shot or episode.shot), 1)
    way = at_most("train_way", len(split.classes) - episode.distractors, episode.way)
    return replace(episode, train_way=way, train_shot=shot, train_query=query)
