"""Splits whose episodes mind who is speaking."""

from collections.abc import Iterator

import numpy as np

from fewshot.data.randomness import Indices, Keys, choose, permutation, spawn, subkeys
from fewshot.data.split import Split
from fewshot.errors import UsageError, first_few

_TRIES = 50
Pools = list[tuple[Indices, Indices]]  # for each class, the examples that may be its support, and its queries


class SpeakersApart(Split):
    """No one speaks in both an episode's support and its queries, or the score would measure voices."""

    own_episodes = (
        "Episodes that mind speakers are balanced, and have no unlabelled examples. See dataset.mix_speakers."
    )
    condition = "from different speakers. Lower episode.query, or set dataset.mix_speakers=true."
    speakers: Indices  # by row

    def members(self, for_classes: Keys, for_members: Keys, way: int, shot: int, query: int) -> Indices:
        classes = choose(for_classes, len(self.classes), way)
        return np.stack(
            [self._task(own, key, shot, query) for own, key in zip(classes, for_members[:, None], strict=True)]
        )

    def _task(self, classes: Indices, key: Keys, shot: int, query: int) -> Indices:
        examples = [self.starts[label] + np.arange(self.sizes[label]) for label in classes]
        for pools in self._pools(examples, subkeys(key, 0), shot):
            picked = list(map(_picked, pools, spawn(subkeys(key, 1), len(pools)).T, [shot] * len(pools)))
            if all(len(supports) == shot and len(queries) >= query for supports, queries in picked):
                return np.stack([np.concatenate([supports, queries[:query]]) for supports, queries in picked])
        names = first_few([self.classes[label] for label in classes])
        raise UsageError(
            f"The {self.name} classes {names} cannot give {shot} shots and {query} queries {self.condition}"
        )

    def _pools(self, examples: list[Indices], key: Keys, shot: int) -> Iterator[Pools]:
        """Each class in turn gives half of its speakers to the support, as far as earlier ones have left them free."""
        voices = [self.speakers[self.rows[own]] for own in examples]
        for attempt in range(_TRIES):
            ranks, supports = permutation(subkeys(key, attempt), self.speakers.max() + 1)[0], dict[int, bool]()
            for own in voices:
                counts = dict(zip(*np.unique(own, return_counts=True), strict=True))
                for speaker in sorted(counts.keys() - supports.keys(), key=ranks.__getitem__):
                    taken = [count for other, count in counts.items() if supports.get(other)]
                    supports[speaker] = sum(taken) < shot or len(taken) < len(counts) // 2 * (attempt < _TRIES // 2)
            chosen = [speaker for speaker, is_support in supports.items() if is_support]
            yield [
                (own[np.isin(its, chosen)], own[~np.isin(its, chosen)])
                for own, its in zip(examples, voices, strict=True)
            ]


class OneSpeaker(SpeakersApart):
    """All of an episode is by one speaker, to whom the method adapts."""

    own_episodes = "Episodes of one speaker are balanced, and have no unlabelled examples."
    condition = "from one speaker. Lower episode.query or the shots."

    def _pools(self, examples: list[Indices], key: Keys, shot: int) -> Iterator[Pools]:
        present = np.unique(self.speakers[self.rows])
        for speaker in present[permutation(key, len(present))[0]]:
            yield [(own[self.speakers[self.rows[own]] == speaker],) * 2 for own in examples]


def _picked(pools: tuple[Indices, Indices], key: Keys, shot: int) -> tuple[Indices, Indices]:
    """A class's support, and all that may be its queries, in random order."""
    supports, queries = (pool[permutation(subkeys(key, part), len(pool))[0]] for part, pool in enumerate(pools))
    return supports[:shot], queries[~np.isin(queries, supports[:shot])]
