"""N-way K-shot classification: train on base classes, then select and test on random episodes of novel ones."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from statistics import fmean
from typing import Any

import numpy as np
from torch import Tensor
from torchvision.utils import save_image

from fewshot import ranks
from fewshot.config.schema import Settings
from fewshot.data.episode import Episode
from fewshot.data.sampling import EpisodeSpec, draw_episodes
from fewshot.engine.episode_specs import spec_of
from fewshot.engine.evaluator import evaluate, score, solver_for
from fewshot.engine.scores import EpisodeScore, Score
from fewshot.engine.streams import accuracies_by_appearance
from fewshot.engine.transduction import QUERIES_TO_PROBE
from fewshot.errors import UsageError
from fewshot.logs import log
from fewshot.methods.base import StreamMethod
from fewshot.notes import Note
from fewshot.protocols.base import Protocol, SpecKeys
from fewshot.protocols.episode_files import read_episodes, write_episodes
from fewshot.runs.layout import MISTAKES
from fewshot.runs.overwriting import publishing
from fewshot.runs.run import Run
from fewshot.stats import ci95

_CURVE_STEPS = (0, 1, 2, 3, 5, 10, 20, 50, 100)
_CURVE_EPISODES = 100
_EPISODES_TO_PICTURE = 200  # the picture shows the worst among this many
_MISTAKES_SHOWN = 12


class Episodic(Protocol):
    name = "episodic"

    def validator(self) -> Callable[[], float]:
        return partial(self._validate, self.validation_specs)

    @classmethod
    def unused_keys(cls, settings: Settings) -> dict[str, str]:
        unused = super().unused_keys(settings)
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

    def tester(self) -> Callable[[], Sequence[Score]]:
        return partial(self.test, self.tested_specs)

    def probe_episode(self) -> Episode:
        split, spec = self.split(self.settings.eval.split), self.tested_specs[0]
        draw = draw_episodes(split, spec, self.settings.eval.seed, range(1))
        return self.loader.episode(split, draw.with_first_queries(QUERIES_TO_PROBE))[0]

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
            self.require_fitting_way(way, "eval.episodes_from")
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
        self.require_fit(self.split("val"), spec, SpecKeys(way=way))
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
                    self.require_fit(split, spec, keys)
                    specs.append(spec)
                except UsageError as misfit:
                    if way in ways and shot in shots:
                        raise
                    log.info("Leaving out %s: %s", spec, str(misfit).partition(". ")[0])
        return list(dict.fromkeys(specs))

    def test(self, specs: Sequence[EpisodeSpec]) -> Sequence[Score]:
        asked, split = self.settings.eval, self.split(self.settings.eval.split)
        answers_of = asked.episodes if asked.per_query else _EPISODES_TO_PICTURE
        return evaluate(
            self.method, self.loader, split, specs, asked.episodes, asked.seed, asked.tasks_per_chunk, answers_of
        )

    def test_episodes(self) -> Iterator[tuple[Episode, Tensor]]:
        asked, split = self.settings.eval, self.split(self.settings.eval.split)
        return (
            self.inputs.episode(split, draw_episodes(split, spec, asked.seed, range(number, number + 1)))
            for spec in self.tested_specs
            for number in range(spec.available(asked.episodes))
        )

    def adaptation_curve(self) -> list[dict[str, float]]:
        method, asked, curve = self.method, self.settings.eval, []
        if not self.validates or not (all_steps := method.test_steps):
            return []
        solver = solver_for(method, self.loader, self.split("val"))
        episodes = min(self.settings.train.val_episodes, _CURVE_EPISODES)
        for steps in [*(steps for steps in _CURVE_STEPS if steps < all_steps), all_steps]:
            method.test_steps = steps
            scores = (
                score(solver, spec, episodes, asked.seed, asked.tasks_per_chunk) for spec in self.validation_specs
            )
            curve.append({"steps": steps, "accuracy": fmean(each.accuracy for each in scores)})
        return curve

    def results(self, scores: Sequence[Score]) -> dict[str, Any]:
        return super().results(scores) | self.along_streams(
            int(scores[0].condition["way"]) or self.settings.episode.way
        )

    def along_streams(self, way: int) -> dict[str, Any]:
        """For a method that learns from one example after another: its accuracy at each appearance of a class."""
        if not isinstance(self.method, StreamMethod):
            return {}
        asked, split = self.settings.eval, self.split(self.settings.eval.split)
        found = accuracies_by_appearance(self.method, self.loader, split, way, asked.episodes, asked.seed)
        rows = [
            {"split": split.name, "way": way, "appearance": number, "streams": len(accuracies)}
            | {"accuracy": float(accuracies.mean()), "ci95": ci95(accuracies)}
            for number, accuracies in found.items()
            if len(accuracies) > 1
        ]
        return {"appearances": rows}

    def write_details(self, scores: Sequence[Score], run: Run) -> None:
        super().write_details(scores, run)
        ranks.on_first(lambda: self._picture_mistakes(scores[0], run))

    def _picture_mistakes(self, main: Score, run: Run) -> None:
        assert isinstance(main, EpisodeScore)
        if (view := self.model.modality.viewer(self.model.device)) and (mistakes := _worst_mistakes(main)).size:
            pixels = view(self.inputs.inputs(main.split, mistakes.ravel()))
            with publishing(run.folder / MISTAKES, self.settings.overwrite) as partial_file:
                save_image(pixels, partial_file, format="png", nrow=mistakes.shape[1], pad_value=0.5)

    def _validate(self, specs: Sequence[EpisodeSpec]) -> float:
        asked, episodes = self.settings.eval, self.settings.train.val_episodes
        scores = evaluate(
            self.method, self.loader, self.split("val"), specs, episodes, asked.seed, asked.tasks_per_chunk
        )
        return fmean(each.accuracy for each in scores)


def _worst_mistakes(scored: EpisodeScore) -> np.ndarray:
    """A column an episode, the worst first: its surest mistake, over that query's class and the one answered."""
    found = []
    for answered, confidences in zip(scored.answered(_EPISODES_TO_PICTURE), scored.confidences, strict=False):
        if (wrong := answered[1] != answered[2]).any():
            found.append((wrong.mean(), answered[:, np.where(wrong, confidences, -1).argmax()]))
    return np.array([column for _, column in sorted(found, key=lambda pair: -pair[0])[:_MISTAKES_SHOWN]]).T
