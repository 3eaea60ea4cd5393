"""The base class of protocols."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from torch import Tensor

from fewshot.config.schema import Settings
from fewshot.data import transfer
from fewshot.data.base import Data, Dataset
from fewshot.data.episode import Episode
from fewshot.data.loader import Loader
from fewshot.data.sampling import EpisodeSpec, draw_batch, draw_episodes
from fewshot.data.split import Split
from fewshot.engine.scores import Score
from fewshot.engine.signals import stop_if_asked
from fewshot.engine.transduction import QUERIES_TO_PROBE
from fewshot.errors import UsageError
from fewshot.hashing import fingerprint
from fewshot.methods.base import Method
from fewshot.metrics import Metric
from fewshot.modalities.base import Modality
from fewshot.model import Model
from fewshot.notes import Note
from fewshot.protocols.leakage import Leakage
from fewshot.protocols.requirements import require_fit, split_named
from fewshot.runs.code_identity import source_fingerprint
from fewshot.runs.results import ProtocolRecord
from fewshot.runs.run import Run


@dataclass(frozen=True)
class Protocol(ABC):
    """How one model is judged on one data set. A subclass writes `scores`, and perhaps `suits` and `check`."""

    model: Model
    data: Data
    inputs: Loader  # of the examples themselves
    loader: Loader  # `inputs`, or their features where the backbone is frozen

    name: ClassVar[str] = ""  # for `eval.protocol` and the results; a user's own goes by module.Class
    is_default: ClassVar[bool] = False  # whether it is chosen unasked wherever it suits
    selects_on: ClassVar[str | None] = None  # the task of the rows that choose, if not all do

    @classmethod
    def suits(cls, method: type[Method], dataset: Dataset) -> bool:
        return method.traits.classes_from == "support" and dataset.task.targets != "rewards"

    def check(self, split: str) -> None:
        """Refuse now, before any training, what `scores` could not do on this split."""
        if len(self.settings.eval.ways or ()) > 1 or len(self.settings.eval.shots or ()) > 1:
            raise UsageError("This protocol tests one way and shot at a time. Sweep as in -m 'eval.shots=[1],[5]'.")
        require_fit(self.model, self.data, self.split(split), self.spec)

    @abstractmethod
    def scores(self, split: str, count: int) -> Iterable[Score]:
        """The rows of the results, from `count` episodes. Those of the first row's metric choose the checkpoint."""

    # What `scores` has to work with.

    @property
    def settings(self) -> Settings:
        return self.model.settings

    @property
    def method(self) -> Method:
        return self.model.method

    def split(self, name: str) -> Split:
        return split_named(self.data, name, self.settings.choices.dataset)

    def episodes(self, split: str, count: int) -> Iterator[tuple[Episode, Tensor]]:
        """Those that every method meets, one at a time, each with its queries' targets."""
        own, seed = self.split(split), self.settings.eval.seed
        for number in range(count):
            stop_if_asked()
            yield self.loader.episode(own, draw_episodes(own, self.spec, seed, range(number, number + 1)))

    def score(self, task: str, split: str, values: Iterable[float | Tensor], metric: Metric) -> Score:
        """A row named `task`, from a value for each of those episodes."""
        values = list(values)
        if shapes := [list(np.shape(value)) for value in values if np.prod(np.shape(value)) != 1]:
            raise UsageError(f"The row '{task}' needs one number for each episode, and not {shapes[0]}. Take the mean.")
        measured, condition = np.array([float(value) for value in values]), {"task": task, **self.spec.condition}
        if len(measured) < 2:
            raise UsageError(f"The row '{task}' needs a value for each of two or more episodes, or it has no interval.")
        drawn = self.split(split).content_fingerprint, condition, self.settings.eval.seed, len(measured)
        identity = fingerprint([drawn, source_fingerprint(type(self))])
        return Score(split_name=split, condition=condition, metric=metric, values=measured, episodes_id=identity)

    @property
    def spec(self) -> EpisodeSpec:
        asked, episode = self.settings.eval, self.settings.episode
        [way], [shot] = asked.ways or [episode.way], asked.shots or [episode.shot]
        return EpisodeSpec(way, shot, asked.query or episode.query)

    # The rest is for protocols that divide the data otherwise, or report more than their rows.

    has_support: ClassVar[bool] = True
    knows_its_classes: ClassVar[bool] = False  # whether it answers with those of training, and so needs none
    is_transfer: ClassVar[bool] = False  # whether the data is divided as for `source=` even without one
    only_tests: ClassVar[bool] = False  # whether it leaves nothing to train on
    has_episodes: ClassVar[bool] = True  # whether `episode.*` says anything of its rows

    @classmethod
    def load_data(
        cls, settings: Settings, method: type[Method], modality: Modality, dataset: Dataset, source: Dataset | None
    ) -> Data:
        if source is None:
            return modality.load(dataset, settings)
        target, of_source = modality.load_domains(dataset, source, settings, method.traits, pooled=False)
        assert of_source
        return transfer.by_class(of_source, target, trains_on_target=method.traits.from_target is not None)

    @classmethod
    def unused_keys(cls, settings: Settings) -> dict[str, str]:
        """Key patterns, each with the reason why it has no effect."""
        keys = ("eval.sampler", "eval.export", "eval.episodes_from", "eval.per_query", "eval.tasks_per_chunk")
        return dict.fromkeys(keys, "this protocol has episodes of its own") | without_class_vectors(settings)

    @classmethod
    def classes_without_support(cls, model: Model, dataset: Dataset, given: object) -> tuple[list[str], Tensor | None]:
        """Unless `has_support`: the classes that `predict` chooses among, and their vectors as [1, classes, size]."""
        raise NotImplementedError

    @classmethod
    def class_vectors(cls, model: Model, dataset: Dataset, names: Sequence[str]) -> Tensor | None:
        """For `predict`, where the method reads them: [1, classes, size]."""
        return None

    @property
    def record(self) -> ProtocolRecord:
        name = self.settings.eval.protocol or self.name
        return ProtocolRecord(name, self.data.dataset.task_benchmark, self.selects_on, not self.has_episodes)

    def check_validation(self) -> None:
        self.check("val")

    def validation_scores(self) -> Iterable[Score]:
        return self.scores("val", self.settings.train.val_episodes)

    def test_episodes(self) -> Iterator[tuple[Episode, Tensor]]:
        """For `fewshot.episodes`. They hold inputs, never features."""
        return replace(self, loader=self.inputs).episodes(self.settings.eval.split, self.settings.eval.episodes)

    def probe_episode(self) -> Episode:
        """A small one of the tested split, by which to see what the method does."""
        split = self.split(self.settings.eval.split)
        if not self.knows_its_classes:
            draw = draw_episodes(split, self.spec, self.settings.eval.seed, range(1))
            return self.loader.episode(split, draw.with_first_queries(QUERIES_TO_PROBE))[0]
        episode, _ = self.loader.episode(split, draw_batch(split, QUERIES_TO_PROBE, 0, 0))
        return replace(episode, way=self.data.setup_fields["train_classes"] or episode.way)

    def export(self) -> None:
        """Write the test episodes to `eval.export`."""
        return None

    def details(self, scores: Sequence[Score], run: Run, is_training: bool) -> dict[str, Any]:
        """More for `results.json`. It may write files too: all ranks call this."""
        return {}

    @cached_property
    def leakage(self) -> Leakage:
        return Leakage(self.model, self.data, self.is_transfer, self.knows_its_classes)

    def notes(self) -> list[Note]:
        return self.leakage.notes()


def without_class_vectors(settings: Settings) -> dict[str, str]:
    return {"class_vectors.*": f"method={settings.choices.method} is not zero-shot"}


def without_episodes(protocol: str) -> dict[str, str]:
    keys = ("episode*", "eval.episodes*", "eval.sampler", "eval.export", "eval.per_query", "eval.tasks_per_chunk")
    return dict.fromkeys(keys, f"eval.protocol={protocol} has draws (eval.draws), and no episodes")


def without_support(settings: Settings) -> dict[str, str]:
    """The keys that have no effect then."""
    of_episodes = ("episode.sampler", "episode.concentration", "episode.unlabelled", "episode.distractors")
    keys = ("episode", "eval.shots", *of_episodes, "eval.sampler", "eval.export", "eval.episodes_from")
    return dict.fromkeys(keys, f"method={settings.choices.method} has no support set")
