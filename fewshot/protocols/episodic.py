"""N-way K-shot classification: train on base classes, then select and test on random episodes of novel ones."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, partial
from statistics import fmean
from typing import Any

import numpy as np
from torch import Tensor

from fewshot import ranks
from fewshot.config.schema import Settings
from fewshot.data.episode import Episode
from fewshot.data.sampling import EpisodeSpec, draw_episodes
from fewshot.engine.class_scores import EpisodeScore
from fewshot.engine.episode_specs import spec_of
from fewshot.engine.evaluator import evaluate, score, solver_for
from fewshot.engine.scores import Score
from fewshot.engine.streams import rows_by_appearance
from fewshot.errors import UsageError
from fewshot.logs import log
from fewshot.methods.base import StreamMethod
from fewshot.notes import Note
from fewshot.protocols.base import Protocol, without_class_vectors
from fewshot.protocols.episode_files import read_episodes, write_episodes
from fewshot.protocols.requirements import SpecKeys, require_fit, require_fitting_way
from fewshot.runs.layout import MISTAKES
from fewshot.runs.overwriting import publishing
from fewshot.runs.run import Run

_CURVE_STEPS = (0, 1, 2, 3, 5, 10, 20, 50, 100)
_CURVE_EPISODES = 100
_EPISODES_TO_PICTURE = 200  # the picture shows the worst among this many
_MISTAKES_SHOWN = 12


class Episodic(Protocol):
    name, is_default = "episodic", True

    @classmethod
    def unused_keys(cls, settings: Settings) -> dict[str, str]:
        unused = without_class_vectors(settings)
        if "dirichlet" not in (settings.episode.sampler, settings.test_sampler):
            unused["episode.concentration"] = "no sampler is dirichlet"
        if not settings.episode.unlabelled:
            unused["episode.distractors"] = "episode.unlabelled is 0"
        of_the_grid = ("eval.ways", "eval.shots", "eval.query")
        if settings.eval.episodes_from:
            reason = "the episodes are those of eval.episodes_from"
            return unused | dict.fromkeys((*of_the_grid, "eval.sampler", "eval.episodes"), reason)
        if settings.test_sampler == "meta_dataset":
            return unused | dict.fromkeys(of_the_grid, "Meta-Dataset's episodes have random ways and shots")
        return unused

    def check(self, split: str) -> None:
        _ = self.tested_specs

    def check_validation(self) -> None:
        _ = self.validation_specs

    def scores(self, split: str, count: int) -> Iterable[Score]:
        answers_of = count if self.settings.eval.per_query else _EPISODES_TO_PICTURE
        return self._evaluated(split, self.tested_specs, count, answers_of)

    def validation_scores(self) -> Iterable[Score]:
        return self._evaluated("val", self.validation_specs, self.settings.train.val_episodes)

    @property
    def spec(self) -> EpisodeSpec:
        return self.tested_specs[0]

    def export(self) -> None:
        asked, split = self.settings.eval, self.split(self.settings.eval.split)
        if asked.export:
            episodes = self.tested_specs, asked.episodes, asked.seed
            ranks.on_first(partial(write_episodes, asked.export, self.data, split, *episodes, self.settings.overwrite))

    @cached_property
    def tested_specs(self) -> Sequence[EpisodeSpec]:
        if not (path := self.settings.eval.episodes_from):
            return self.test_specs()
        specs = read_episodes(path, self.data, self.split(self.settings.eval.split))
        for way in {draw.way for spec in specs for draw in spec.draws}:
            require_fitting_way(self.model, way, "eval.episodes_from")
        return specs

    def notes(self) -> list[Note]:
        smallest = self.split(self.settings.eval.split).sizes.min()
        dirichlet = [spec for spec in self.tested_specs if spec.sampler_name == "dirichlet"]
        is_capped = any(smallest < spec.shot + spec.way * spec.query for spec in dirichlet)
        capped = "A class has too few examples to give all queries, so the least balanced episodes are evened out."
        return [*super().notes(), *[Note("evened_out", capped)] * is_capped]

    @cached_property
    def validation_specs(self) -> Sequence[EpisodeSpec]:
        """They count alike."""
        episode = self.settings.episode
        spec = spec_of(episode.sampler, episode.way, episode.shot, episode.query, episode)
        way = "episode.way, or keep the last step unvalidated with train.val_every=0"
        require_fit(self.model, self.data, self.split("val"), spec, SpecKeys(way=way))
        return [spec]

    def test_specs(self) -> Sequence[EpisodeSpec]:
        """What was asked for must fit. Of the data set's usual ways and shots, what does not fit is left out."""
        asked, episode, dataset = self.settings.eval, self.settings.episode, self.data.dataset
        split, ways, shots = self.split(asked.split), asked.ways or [episode.way], asked.shots or [episode.shot]
        usual_shots = dataset.usual_shots if episode.shot and not asked.shots else ()
        keys = SpecKeys(
            "eval.ways" if asked.ways else "episode.way",
            "eval.shots" if asked.shots else "episode.shot",
            "eval.query" if asked.query else "episode.query",
        )
        specs = []
        for way in sorted({*ways, *(() if asked.ways else dataset.usual_ways)}):
            for shot in sorted({*shots, *usual_shots}):
                spec = spec_of(self.settings.test_sampler, way, shot, asked.query or episode.query, episode)
                try:
                    require_fit(self.model, self.data, split, spec, keys)
                    specs.append(spec)
                except UsageError as misfit:
                    if way in ways and shot in shots:
                        raise
                    log.info("Leaving out %s: %s", spec, str(misfit).partition(". ")[0])
        return list(dict.fromkeys(specs))

    def test_episodes(self) -> Iterator[tuple[Episode, Tensor]]:
        asked, split = self.settings.eval, self.split(self.settings.eval.split)
        return (
            self.inputs.episode(split, draw_episodes(split, spec, asked.seed, range(number, number + 1)))
            for spec in self.tested_specs
            for number in range(spec.available(asked.episodes))
        )

    def details(self, scores: Sequence[Score], run: Run, is_training: bool) -> dict[str, Any]:
        asked, details = self.settings.eval, {"adaptation": self._adaptation_curve()} if is_training else {}
        ranks.on_first(lambda: self._picture_mistakes(scores[0], run))
        if isinstance(self.method, StreamMethod) and not self.data.fixed_tasks:
            streams = self.split(asked.split), self.spec.way or self.settings.episode.way, asked.episodes, asked.seed
            details["appearances"] = rows_by_appearance(self.method, self.loader, *streams)
        return details

    def _evaluated(self, split: str, specs: Sequence[EpisodeSpec], count: int, answers_of: int = 0) -> list[Score]:
        asked, own = self.settings.eval, self.split(split)
        return evaluate(self.method, self.loader, own, specs, count, asked.seed, asked.tasks_per_chunk, answers_of)

    def _adaptation_curve(self) -> list[dict[str, Any]]:
        """The validation score after some of the gradient steps that the method takes on a task."""
        method, train, asked, curve = self.method, self.settings.train, self.settings.eval, []
        if not (train.val_every and "val" in self.data.splits and (all_steps := method.test_steps)):
            return []
        solver, count = solver_for(method, self.loader, self.split("val")), min(train.val_episodes, _CURVE_EPISODES)
        for steps in [*(steps for steps in _CURVE_STEPS if steps < all_steps), all_steps]:
            with method.taking_steps(steps):
                scores = [
                    score(solver, spec, count, asked.seed, asked.tasks_per_chunk)[0] for spec in self.validation_specs
                ]
            metric, value = scores[0].metric, fmean(each.value for each in scores)
            curve.append({"steps": steps, "metric": metric.name, **metric.entries(value)})
        return curve

    def _picture_mistakes(self, main: Score, run: Run) -> None:
        from torchvision.utils import save_image

        view = self.model.modality.viewer(self.model.device)
        if view and isinstance(main, EpisodeScore) and (mistakes := _worst_mistakes(main)).size:
            pixels = view(self.inputs.inputs(main.split, mistakes.ravel()))
            with publishing(run.folder / MISTAKES, self.settings.overwrite) as partial_file:
                save_image(pixels, partial_file, format="png", nrow=mistakes.shape[1], pad_value=0.5)


def _worst_mistakes(scored: EpisodeScore) -> np.ndarray:
    """A column an episode, the worst first: its surest mistake, over that query's class and the one answered."""
    found = []
    for answered, confidences in zip(scored.answered(_EPISODES_TO_PICTURE), scored.confidences, strict=False):
        if (wrong := answered[1] != answered[2]).any():
            found.append((wrong.mean(), answered[:, np.where(wrong, confidences, -1).argmax()]))
    return np.array([column for _, column in sorted(found, key=lambda pair: -pair[0])[:_MISTAKES_SHOWN]]).T
