"""Few-shot class-incremental learning (Tao et al. 2020, arXiv 2004.10956).

The base classes are learned in full. Each later session adds a few classes from a few examples, when all earlier
examples are gone. After each, the test is among all classes so far. An interval or a paired gap counts draws of those
examples. Published sessions are a single draw, so there it counts ten parts of the test split.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from fewshot.config.schema import Settings
from fewshot.data.base import Data, Dataset
from fewshot.data.episode import Episode
from fewshot.data.example_split import among_the_first, divided, places_in_class, with_fewer_tested
from fewshot.data.randomness import choose, key_for
from fewshot.data.sampling import EpisodeSpec
from fewshot.data.session_lists import listed_sessions
from fewshot.engine.class_scores import is_undefined
from fewshot.engine.scores import Score, not_finite
from fewshot.engine.whole_set import embed_examples, embed_split
from fewshot.errors import UsageError, first_few
from fewshot.hashing import fingerprint
from fewshot.methods.base import EmbeddingMethod, Method
from fewshot.metrics import ACCURACY, Metric
from fewshot.modalities.base import Modality
from fewshot.protocols.base import Protocol, without_class_vectors, without_episodes

DROP = Metric("drop", higher_is_better=False, in_percent=True)
_WAY = _SHOT = 5
_BASE_SHARE, _TEST_SHARE, _PARTS, _QUERIES_AT_ONCE = 0.6, 1 / 6, 10, 2048


class Incremental(Protocol):
    name, has_episodes = "incremental", False

    @classmethod
    def suits(cls, method: type[Method], dataset: Dataset) -> bool:
        has_classes = dataset.task.targets == "classes" and not dataset.task_benchmark
        return has_classes and issubclass(method, EmbeddingMethod) and super().suits(method, dataset)

    @classmethod
    def load_data(
        cls, settings: Settings, method: type[Method], modality: Modality, dataset: Dataset, source: Dataset | None
    ) -> Data:
        """`train` has the base classes, `session_2` and so on the others, and `test` all."""
        if source:
            raise UsageError("eval.protocol=incremental trains on the data's own base classes. Leave source= out.")
        data, asked = modality.load(dataset.undivided(even_if_given=True), settings), settings.eval
        whole, notes = data.pooled(), []
        if asked.sessions:
            sessions, is_test = listed_sessions(asked.sessions, data.short_names(whole))
        else:
            is_test = among_the_first(data, whole, _TEST_SHARE)
            of_class = _sessions_by_name(len(whole.classes), asked.base_classes, (asked.ways or [_WAY])[0])
            sessions = [~is_test & (of_class[whole.labels] == number) for number in range(of_class.max() + 1)]
            notes = ["A sixth of each class is tested, and the sessions' examples are drawn (see eval.sessions)."]
        parts = {f"session_{number}" if number > 1 else "train": own for number, own in enumerate(sessions, 1)}
        return with_fewer_tested(divided(data, whole, parts | {"test": is_test}, *notes), asked.query)

    @classmethod
    def unused_keys(cls, settings: Settings) -> dict[str, str]:
        unused = without_episodes(cls.name) | without_class_vectors(settings)
        unused["eval.validation_shots"] = "nothing is validated"
        listed = ("eval.base_classes", "eval.ways", "eval.shots", "eval.draws", "eval.seed")
        del unused["episode*"]  # a method may train on episodes of the base classes
        return unused | dict.fromkeys(listed if settings.eval.sessions else (), "eval.sessions lists the examples")

    def check(self, split: str) -> None:
        asked, traits = self.settings.eval, self.method.traits
        if split != "test" or len(asked.ways or ()) > 1 or len(asked.shots or ()) > 1:
            raise UsageError("eval.protocol=incremental scores the test split, at one way and shot at a time.")
        if not traits.embeds_once or traits.fixed_way or traits.transductive:
            raise UsageError("eval.protocol=incremental needs an inductive method of any way, that keeps its backbone.")
        learned = [name for own in self._sessions for name in self.split(own).classes]
        if odd := [name for name in self.split("test").classes if learned.count(name) != 1]:
            raise UsageError(f"Each class must have examples in just one session, and {first_few(odd)} do not.")
        for own in map(self.split, [] if asked.sessions else self._sessions[1:]):
            if small := [name for name, size in zip(own.classes, own.sizes, strict=True) if size < self._shot]:
                raise UsageError(
                    f"{first_few(small)} have fewer than {self._shot} examples to learn. Lower eval.shots."
                )

    def scores(self, split: str, count: int) -> Iterator[Score]:
        asked, test = self.settings.eval, self.split("test")
        names = [self.split(own).classes for own in self._sessions]
        ways, places = np.cumsum([*map(len, names)]), {name: n for n, name in enumerate(np.concatenate(names))}
        labels, features = np.array([places[name] for name in test.classes])[test.labels], self._features("test")
        if asked.sessions:
            right, parts = self._right(0, features, labels), places_in_class(test) % min(_PARTS, test.sizes.min())
            trials = [(right, parts == part) for part in np.unique(parts)]
        else:
            trials = [(self._right(draw, features, labels), labels >= 0) for draw in range(asked.draws)]

        def accuracy(session: int, among: np.ndarray) -> np.ndarray:
            return np.array([right[session][among & part].mean() for right, part in trials])

        def row(task: str, values: np.ndarray, way: int, metric: Metric = ACCURACY) -> Score:
            condition = {"task": task, "way": int(way), "shot": self._shot, "query": 0}
            drawn = fingerprint([self.data.fingerprint, condition, asked.seed, len(values)])
            return Score(split_name=split, condition=condition, metric=metric, values=values, episodes_id=drawn)  # type: ignore[arg-type]

        each, digits = [accuracy(number, labels < way) for number, way in enumerate(ways)], len(str(len(ways)))
        yield from (row(f"session {n + 1:0{digits}}", each[n], way) for n, way in enumerate(ways))
        yield row("sessions' mean", np.mean(each, 0), ways[-1])
        yield row("drop", each[0] - each[-1], ways[-1], DROP)
        yield row("base at the end", accuracy(-1, labels < ways[0]), ways[-1])
        yield row("new at the end", accuracy(-1, labels >= ways[0]), ways[-1])

    @property
    def spec(self) -> EpisodeSpec:
        """Of the probe."""
        return EpisodeSpec(2, 1, 2 if self.split("test").sizes.min() > 2 else 1)

    def _right(self, draw: int, features: Tensor, labels: np.ndarray) -> list[np.ndarray]:
        """After each session, whether each test example is named rightly."""
        memory, right = self._base_means, []
        for name in self._sessions:
            if name != "train":
                memory = self._method.learn_session(memory, self._session(name, draw))
            logits = torch.cat([self._method.recall(memory, part) for part in features.split(_QUERIES_AT_ONCE)])
            if is_undefined(logits):
                raise not_finite("logits are", "test")
            right.append(logits.argmax(-1).cpu().numpy() == labels)
        return right

    def _session(self, name: str, draw: int) -> Episode:
        split, examples = self.split(name), np.arange(len(self.split(name)))
        if not self.settings.eval.sessions:
            keys = np.concatenate([key_for("session", self.settings.eval.seed, draw, own) for own in split.classes])
            examples = (split.starts[:, None] + choose(keys, split.sizes, self._shot)).T.ravel()
        support = embed_examples(self._method, self.loader, split, examples)[None]
        return Episode(support, self.loader.tensor(split.labels[examples])[None], support[:, :0], len(split.classes))

    @cached_property
    def _base_means(self) -> Tensor:
        return torch.stack([own.mean(0) for own in self._features("train").split(self.split("train").sizes.tolist())])

    def _features(self, name: str) -> Tensor:
        return embed_split(self.method, self.loader, self.split(name)).features

    @property
    def _method(self) -> EmbeddingMethod:
        assert isinstance(self.method, EmbeddingMethod)
        return self.method

    @property
    def _sessions(self) -> list[str]:
        return [name for name in self.data.splits if name != "test"]

    @property
    def _shot(self) -> int:
        asked = self.settings.eval
        return int(self.split(self._sessions[-1]).sizes.max()) if asked.sessions else (asked.shots or [_SHOT])[0]


def _sessions_by_name(classes: int, base: int | None, way: int) -> np.ndarray:
    """Of each class, from 0. The published sessions take the classes in the order of their names too."""
    base = base or classes - way * max(1, round((1 - _BASE_SHARE) * classes / way))
    if not 2 <= base < classes or (classes - base) % way:
        raise UsageError(
            f"{classes} classes cannot be divided into {max(base, 2)} base classes and sessions of {way}. "
            "Set eval.base_classes or eval.ways."
        )
    return np.maximum(0, (np.arange(classes) - base) // way + 1)
