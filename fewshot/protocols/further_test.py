"""The usual episodes, and then other measures of the method on episodes of features."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import ClassVar

import torch
from torch import Tensor

from fewshot import ranks
from fewshot.config.schema import BALANCED
from fewshot.data.batching import chunked
from fewshot.data.episode import Episode
from fewshot.data.sampling import EpisodeSpec, draw_episodes
from fewshot.data.split import Split
from fewshot.engine.evaluator import EmbeddedOnce
from fewshot.engine.scores import Score
from fewshot.engine.signals import stop_if_asked
from fewshot.errors import RunError, UsageError
from fewshot.hashing import fingerprint
from fewshot.methods.base import EmbeddingMethod
from fewshot.protocols.episodic import Episodic
from fewshot.runs.results import ProtocolRecord

_USUAL_WAY = 5


class FurtherTest(Episodic):
    """Each measure lies from 0 to 1, higher is better, and has a value for each episode."""

    measures: ClassVar[tuple[str, ...]]
    are_accuracies: ClassVar[bool] = False
    # Whether the last measure chooses the checkpoint, in place of the usual accuracy.
    selects: ClassVar[bool] = False

    @abstractmethod
    def measure(self, episode: Episode, labels: Tensor, numbers: range, split: Split) -> Tensor:
        """[tasks, measures], for the episodes of these numbers."""

    def drawn_spec(self, spec: EpisodeSpec) -> EpisodeSpec:
        return spec

    @property
    def embedding_method(self) -> EmbeddingMethod:
        if not isinstance(self.method, EmbeddingMethod) or not self.method.embeds_once:
            name = self.settings.choices.method
            raise UsageError(f"eval.protocol={self.name} works on features, and method={name} changes its backbone.")
        return self.method

    @property
    def record(self) -> ProtocolRecord:
        return ProtocolRecord(self.name, selects_on=self.measures[-1] if self.selects else None)

    def validator(self) -> Callable[[], float]:
        if not self.selects:
            return super().validator()
        self._require_fit(split := self.split("val"), self.validation_specs)
        return lambda: self.scores(split, self.validation_specs, self.settings.train.val_episodes)[-1].accuracy

    def tester(self) -> Callable[[], Sequence[Score]]:
        asked, usual = self.settings.eval, super().tester()
        self._require_fit(split := self.split(asked.split), self.tested_specs)
        return lambda: [*usual(), *self.scores(split, self.tested_specs, asked.episodes)]

    @torch.no_grad()
    def scores(self, split: Split, specs: Sequence[EpisodeSpec], episodes: int) -> list[Score]:
        features, seed, scores = (
            EmbeddedOnce(self.embedding_method.eval(), self.loader, split),
            self.settings.eval.seed,
            [],
        )
        for spec in specs:
            drawn, parts = self.drawn_spec(spec), []
            for chunk in chunked(range(episodes), features.tasks_per_chunk(drawn)):
                ranks.on_all(stop_if_asked)
                parts.append(
                    self.measure(*features.episode(draw_episodes(split, drawn, seed, chunk)), chunk, split).cpu()
                )
            if not (values := torch.cat(parts).double()).isfinite().all():
                raise RunError(f"The method's {self.measures[-1]} is not finite. Lower its inner learning rate.")
            for name, own in zip(self.measures, values.numpy().T, strict=True):
                task = name if spec.way == _USUAL_WAY else f"{name} {spec.way}-way"  # a column is named by its task
                condition = {"task": task, **spec.condition} | ({} if self.are_accuracies else {"metric": name})
                identity = fingerprint([split.content_fingerprint, condition, seed, episodes, self.further_identity])
                scores.append(Score(split_name=split.name, condition=condition, accuracies=own, episodes_id=identity))
        return scores

    @property
    def further_identity(self) -> object:
        """What else decides which examples are measured."""
        return None

    def _require_fit(self, split: Split, specs: Sequence[EpisodeSpec]) -> None:
        if self.settings.eval.episodes_from or any(spec.sampler_name != BALANCED for spec in specs):
            raise UsageError(f"The protocol {self.name} draws balanced episodes. Leave the sampler or the file out.")
        assert self.embedding_method
        for drawn in map(self.drawn_spec, specs):
            if drawn.way > len(split.classes):
                raise UsageError(
                    f"The protocol {self.name} needs {drawn.way} {split.name} classes, and there are "
                    f"{len(split.classes)}. Lower eval.ways."
                )
