"""K-shot regression: an episode is K examples of one task to adapt on, and further ones to predict."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fewshot import ranks
from fewshot.config.schema import Settings
from fewshot.data.base import Dataset
from fewshot.data.sampling import EpisodeSpec, draw_episodes
from fewshot.engine.scores import Score
from fewshot.methods.base import Method
from fewshot.protocols.episodic import Episodic
from fewshot.runs.csv_files import FIT_COLUMNS, write_csv
from fewshot.runs.layout import FIT
from fewshot.runs.run import Run

_MOST_POINTS = 200


class RegressionEpisodes(Episodic):
    name = "regression"

    @classmethod
    def suits(cls, method: type[Method], dataset: Dataset) -> bool:
        return dataset.task.targets == "numbers"

    @classmethod
    def unused_keys(cls, settings: Settings) -> dict[str, str]:
        keys = (
            "episode",
            "episode.train_way",
            "*.sampler",
            "episode.unlabelled",
            "eval.ways",
            "eval.export",
            "eval.episodes_from",
        )
        return super().unused_keys(settings) | dict.fromkeys((*keys, "eval.per_query"), "the tasks have no classes")

    def details(self, scores: Sequence[Score], run: Run, is_training: bool) -> dict[str, Any]:
        if points := self._first_fit():
            ranks.on_first(lambda: write_csv(run.folder / FIT, FIT_COLUMNS, points, self.settings.overwrite))
        return super().details(scores, run, is_training)

    def _first_fit(self) -> list[tuple[str, float, float]]:
        """For the report to plot, where one number is predicted from one: a task, before and after adaptation."""
        split, shot, method = self.split(self.settings.eval.split), self.tested_specs[0].shot, self.method
        spec = EpisodeSpec(1, shot, min(int(split.sizes.min()) - shot, _MOST_POINTS))
        episode, targets = self.inputs.episode(split, draw_episodes(split, spec, self.settings.eval.seed, range(1)))
        if episode.query[0, 0].numel() > 1 or targets.shape[-1] > 1:
            return []
        curves = {"support": (episode.support, episode.support_labels), "target": (episode.query, targets)}
        if method.test_steps:
            with method.taking_steps(0):
                curves["before"] = episode.query, method(episode)
        curves["after"] = episode.query, method(episode)
        flat = {name: np.stack([part.flatten().cpu().numpy() for part in pair], 1) for name, pair in curves.items()}
        return [(name, round(x, 4), round(y, 4)) for name, points in flat.items() for x, y in sorted(points.tolist())]
