"""N-way K-shot detection: K boxes of each of N classes, and then all their objects are to be found in other images."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple, NoReturn

import numpy as np
import torch

from fewshot import ranks
from fewshot.config.schema import Settings
from fewshot.data.base import Dataset
from fewshot.data.class_vectors import in_words
from fewshot.data.episode import Episode
from fewshot.data.randomness import choose, key_for, permutation, spawn
from fewshot.data.sampling import EpisodeSpec
from fewshot.detection.average_precision import AP, AP50, Found, average_precisions
from fewshot.detection.datasets import SceneSplit
from fewshot.detection.head import Head, Shown, best_boxes
from fewshot.detection.modality import RegionLoader
from fewshot.detection.regions import RegionFinder
from fewshot.detection.scenes import Box, Scene
from fewshot.engine.progress import Progress
from fewshot.engine.scores import Score
from fewshot.engine.signals import stop_if_asked
from fewshot.errors import UsageError
from fewshot.hashing import fingerprint
from fewshot.methods.base import EmbeddingMethod, Method
from fewshot.metrics import Metric
from fewshot.model import Model
from fewshot.protocols.base import Protocol, without_class_vectors

_IMAGES_IN_MEMORY = 700


class Draw(NamedTuple):
    labels: list[str]
    shots: dict[Scene, list[Box]]
    queries: list[Scene]


def draw_episode(split: SceneSplit, spec: EpisodeSpec, seed: int, number: int) -> Draw:
    """No image of the support is a query. Each class gives up to `query` images, as do those without objects."""
    for_classes, for_scenes, for_boxes = spawn(key_for("detection", split.name, spec.way, seed, number), 3).T
    labels = sorted(split.objects[place] for place in choose(for_classes, len(split.objects), spec.way)[0])
    scenes = [split.scenes[place] for place in permutation(for_scenes, len(split.scenes))[0]]
    showing = {label: [scene for scene in scenes if scene.objects([label])] for label in labels}
    reserved, shots = {own[0] for own in showing.values()}, defaultdict(list)
    for label, key in zip(labels, spawn(for_boxes, len(labels)).T, strict=True):
        boxes = [(scene, box) for scene in showing[label] if scene not in reserved for box in scene.objects([label])]
        if len(boxes) < spec.shot:
            raise UsageError(
                f"The {split.name} class '{label}' may have only {len(boxes)} boxes beside the images to test on, too "
                f"few for {spec.shot} shots. Lower eval.shots, or add images."
            )
        for place in permutation(key, len(boxes))[0][: spec.shot]:
            shots[boxes[place][0]].append(boxes[place][1])
    groups = [*showing.values(), [scene for scene in scenes if not scene.boxes]]
    queries = (scene for own in groups for scene in [each for each in own if each not in shots][: spec.query])
    return Draw(labels, dict(shots), list(dict.fromkeys(queries)))


def require_a_head(model: Model) -> EmbeddingMethod:
    method, traits = model.method, model.method.traits
    if not isinstance(method, EmbeddingMethod) or not traits.embeds_once or traits.transductive or traits.fixed_way:
        raise UsageError(
            f"method={model.settings.choices.method} cannot be a detector's head, which classifies each region by "
            "its own features. Try repmet, logistic or prototypes."
        )
    return method


class DetectionEpisodes(Protocol):
    name, is_default = "detection", True

    @classmethod
    def suits(cls, method: type[Method], dataset: Dataset) -> bool:
        """Without examples, the detector reads the names itself."""
        traits = method.traits
        return traits.classes_from == "support" or (traits.classes_from == "vectors" and not traits.has_learned_head)

    @classmethod
    def unused_keys(cls, settings: Settings) -> dict[str, str]:
        keys = ("episode.sampler", "episode.concentration", "episode.unlabelled", "episode.distractors")
        unused = super().unused_keys(settings) | dict.fromkeys(keys, "episodes of boxes are balanced")
        if not settings.episode.shot:
            del unused[next(iter(without_class_vectors(settings)))]
            unused |= dict.fromkeys(("class_vectors.[!p]*", "eval.shots"), "the detector reads the names alone")
        return unused

    def check(self, split: str) -> None:
        require_a_head(self.model)
        for spec in self._specs(split):
            self._draws(split, spec, self.settings.eval.episodes)

    def check_validation(self) -> None:
        self._draws("val", self._validation_spec, self.settings.train.val_episodes)

    def scores(self, split: str, count: int) -> Iterator[Score]:
        return self._scores(split, self._specs(split), count)

    def validation_scores(self) -> Iterator[Score]:
        return self._scores("val", [self._validation_spec], self.settings.train.val_episodes)

    def test_episodes(self) -> NoReturn:
        raise UsageError("Episodes of boxes are images with their regions, and no tensors of examples.")

    def probe_episode(self) -> Episode:
        tokens = self._finder(self._scenes(self.settings.eval.split).scenes[0]).tokens[None]
        labels = torch.tensor([[1, 0, 1, 0]], device=tokens.device)
        return Episode(tokens[:, :4], labels, tokens[:, -8:], 2, self.method.backbone(tokens[0, :2])[None].detach())

    def _scores(self, split: str, specs: Sequence[EpisodeSpec], count: int) -> Iterator[Score]:
        method, finder = require_a_head(self.model), self._finder

        @lru_cache(_IMAGES_IN_MEMORY)
        def shown(scene: Scene) -> Shown:
            regions = finder(scene)
            return scene, regions._replace(tokens=regions.tokens[:0]), method.embed(regions.tokens)

        def by_examples(draw: Draw) -> dict[Scene, list[Found]]:
            head = Head.of(method, draw.labels, [(shown(scene), boxes) for scene, boxes in draw.shots.items()])
            return {scene: head(*shown(scene)[1:]) for scene in draw.queries}

        detect = by_examples if method.traits.has_support else self._by_names(self._scenes(split).objects)
        for spec in specs:
            draws = self._draws(split, spec, count)
            finder.prepare(list(dict.fromkeys(scene for draw in draws for scene in (*draw.shots, *draw.queries))))
            precisions = self._precisions(f"{split} {spec}", draws, detect)
            identity = fingerprint(
                [self.split(split).content_fingerprint, spec.condition, self.settings.eval.seed, count]
            )
            for metric in (AP50, AP):
                values = np.array([each[metric] for each in precisions])
                yield Score(
                    split_name=split, condition=spec.condition, metric=metric, values=values, episodes_id=identity
                )

    def _precisions(
        self, label: str, draws: Sequence[Draw], detect: Callable[[Draw], dict[Scene, list[Found]]]
    ) -> list[dict[Metric, float]]:
        found = {}

        def solve_own_draws() -> None:
            with Progress(label, "episode", len(draws)) as progress:
                for number in range(ranks.rank(), len(draws), ranks.count()):
                    stop_if_asked()
                    found[number] = average_precisions(detect(draws[number]), draws[number].labels)
                    progress.reach(number + 1)

        ranks.on_all(solve_own_draws)
        of_all = {number: own for each in ranks.gathered(found) for number, own in each.items()}
        return [of_all[number] for number in range(len(draws))]

    def _by_names(self, names: list[str]) -> Callable[[Draw], dict[Scene, list[Found]]]:
        finder, prompt = self._finder, self.settings.class_vectors.prompt
        prompts = [prompt] if isinstance(prompt, str) else prompt
        texts = [each.replace("{}", in_words(name)) for name in names for each in prompts]
        vectors = finder.detector.name_vectors(texts).unflatten(0, (len(names), -1)).mean(1).to(finder.device)

        @lru_cache(None)
        def log_odds(scene: Scene) -> tuple[torch.Tensor, torch.Tensor]:
            regions = finder(scene)
            return regions.boxes, finder.detector.name_logits(regions.tokens, vectors).cpu()

        def detect(draw: Draw) -> dict[Scene, list[Found]]:
            asked = [names.index(label) for label in draw.labels]
            return {
                scene: best_boxes(log_odds(scene)[0], log_odds(scene)[1][:, asked], draw.labels)
                for scene in draw.queries
            }

        return detect

    def _specs(self, split: str) -> list[EpisodeSpec]:
        asked, episode, classes = self.settings.eval, self.settings.episode, len(self._scenes(split).objects)
        if max(ways := asked.ways or [min(episode.way, classes)]) > classes:
            raise UsageError(
                f"The {split} split has {classes} classes. Lower eval.ways, or raise dataset.test_classes."
            )
        shots = asked.shots or sorted({episode.shot, *(self.data.dataset.usual_shots if episode.shot else ())})
        return [EpisodeSpec(way, shot, asked.query or episode.query) for way in ways for shot in shots]

    @property
    def _validation_spec(self) -> EpisodeSpec:
        episode = self.settings.episode
        return EpisodeSpec(min(episode.way, len(self._scenes("val").objects)), episode.shot, episode.query)

    def _draws(self, split: str, spec: EpisodeSpec, count: int) -> list[Draw]:
        return [draw_episode(self._scenes(split), spec, self.settings.eval.seed, number) for number in range(count)]

    def _scenes(self, name: str) -> SceneSplit:
        split = self.split(name)
        assert isinstance(split, SceneSplit)
        return split

    @property
    def _finder(self) -> RegionFinder:
        assert isinstance(self.inputs, RegionLoader)
        return self.inputs.finder
