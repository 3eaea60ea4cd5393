"""The usual episodes, and then other measures of the method on episodes of features."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import ClassVar

import torch
from torch import Tensor

from fewshot import ranks
from fewshot.config.schema import BALANCED
from fewshot.data.base import Dataset
from fewshot.data.batching import chunked
from fewshot.data.episode import Episode
from fewshot.data.sampling import EpisodeSpec, draw_episodes
from fewshot.data.split import Split
from fewshot.engine.evaluator import EmbeddedOnce
from fewshot.engine.scores import Score
from fewshot.engine.signals import stop_if_asked
from fewshot.errors import UsageError
from fewshot.hashing import fingerprint
from fewshot.methods.base import EmbeddingMethod, Method
from fewshot.metrics import Metric
from fewshot.protocols.episodic import Episodic

_USUAL_WAY = 5


class OnFeatures(Episodic):
    is_default = False
    measures: ClassVar[Mapping[str, Metric]]  # by the task that names each one's rows

    @abstractmethod
    def measure(self, episode: Episode, labels: Tensor, numbers: range, split: Split) -> Tensor:
        """[tasks, measures], for the episodes of these numbers."""

    def drawn_spec(self, spec: EpisodeSpec) -> EpisodeSpec:
        return spec

    @classmethod
    def suits(cls, method: type[Method], dataset: Dataset) -> bool:
        return super().suits(method, dataset) and dataset.task.targets == "classes" and not dataset.task_benchmark

    @property
    def embedding_method(self) -> EmbeddingMethod:
        if not isinstance(self.method, EmbeddingMethod) or not self.method.traits.embeds_once:
            name = self.settings.choices.method
            raise UsageError(f"eval.protocol={self.name} works on features, and method={name} changes its backbone.")
        return self.method

    def check(self, split: str) -> None:
        self._require_fit(self.split(split), self.tested_specs)

    def check_validation(self) -> None:
        super().check_validation()
        if self.selects_on:
            self._require_fit(self.split("val"), self.validation_specs)

    def scores(self, split: str, count: int) -> list[Score]:
        return [*super().scores(split, count), *self.measured(self.split(split), self.tested_specs, count)]

    def validation_scores(self) -> Iterable[Score]:
        if not self.selects_on:
            return super().validation_scores()
        return self.measured(self.split("val"), self.validation_specs, self.settings.train.val_episodes)

    def measured(self, split: Split, specs: Sequence[EpisodeSpec], count: int, *also: object) -> Iterator[Score]:
        """`also` is what else decides which examples are measured."""
        features, seed = EmbeddedOnce(self.embedding_method, self.loader, split), self.settings.eval.seed
        for spec in specs:
            drawn, parts = self.drawn_spec(spec), []
            for chunk in chunked(range(count), features.tasks_per_chunk(drawn)):
                ranks.on_all(stop_if_asked)
                episode, labels = features.episode(draw_episodes(split, drawn, seed, chunk))
                parts.append(self.measure(episode, labels, chunk, split).cpu().double())
            for (name, metric), values in zip(self.measures.items(), torch.cat(parts).numpy().T, strict=True):
                task = name if spec.way == _USUAL_WAY else f"{name} {spec.way}-way"  # a column is named by its task
                condition = {"task": task, **spec.condition} | ({"metric": name} if name == metric.name else {})
                drawn_id = fingerprint([split.content_fingerprint, condition, seed, count, also or None])
                yield Score(
                    split_name=split.name, condition=condition, metric=metric, values=values, episodes_id=drawn_id
                )

    def _require_fit(self, split: Split, specs: Sequence[EpisodeSpec]) -> None:
        if self.settings.eval.episodes_from or any(spec.sampler_name != BALANCED for spec in specs):
            raise UsageError(f"The protocol {self.name} draws balanced episodes. Leave the sampler or the file out.")
        _ = self.embedding_method
        for drawn in map(self.drawn_spec, specs):
            if drawn.way > len(split.classes):
                raise UsageError(
                    f"The protocol {self.name} needs {drawn.way} {split.name} classes, and there are "
                    f"{len(split.classes)}. Lower eval.ways."
                )
