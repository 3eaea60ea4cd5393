"""K shots of all classes, as pretrained models are compared (Zhou et al. 2022, arXiv 2109.01134).

Examples are split, and not classes. A draw is K examples of each class to learn from, and up to four more on which a
method may choose among its settings. It is tested on the whole test split. An interval or a paired gap counts draws.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, NoReturn

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from fewshot import ranks
from fewshot.config.component import component
from fewshot.config.schema import Settings
from fewshot.data.base import Data, Dataset
from fewshot.data.batching import chunked
from fewshot.data.episode import Episode
from fewshot.data.example_split import by_example, with_fewer_tested
from fewshot.data.randomness import choose, key_for
from fewshot.data.split import Split
from fewshot.engine.class_scores import is_undefined
from fewshot.engine.progress import Progress
from fewshot.engine.scores import Score, not_finite
from fewshot.engine.signals import stop_if_asked
from fewshot.engine.step import seed_torch
from fewshot.engine.transduction import QUERIES_TO_PROBE
from fewshot.engine.whole_set import embed_examples
from fewshot.errors import UsageError, first_few
from fewshot.hashing import fingerprint
from fewshot.methods.base import EmbeddingMethod, Method
from fewshot.methods.once import keeping
from fewshot.metrics import ACCURACY
from fewshot.modalities.base import Modality
from fewshot.notes import Note
from fewshot.protocols.base import Protocol, without_episodes
from fewshot.protocols.class_descriptions import names_in_words, require_a_reader_of_names, with_class_vectors
from fewshot.protocols.requirements import require_fitting_way

_DRAWN = {"support": 16, "val": 4}  # of a class, whatever is asked for, so that all jobs find the same features cached
_FEATURES_AT_ONCE, _INPUTS_AT_ONCE, _IN_A_GROUP = 4096, 32, 256
Solver = Callable[[Tensor], Tensor]  # [1, queries, ...] -> [1, queries, classes]


class Examples(NamedTuple):
    split: Split
    numbers: np.ndarray  # in the split
    labels: np.ndarray  # among all classes


class AllClasses(Protocol):
    name = "all_classes"
    only_tests, has_episodes = True, False
    usual_shots: ClassVar[tuple[int, ...]] = (1, 2, 4, 8, 16)

    @classmethod
    def suits(cls, method: type[Method], dataset: Dataset) -> bool:
        has_classes = dataset.task.targets == "classes" and not dataset.task_benchmark
        return has_classes and method.traits.classes_from != "training"

    @classmethod
    def load_data(
        cls, settings: Settings, method: type[Method], modality: Modality, dataset: Dataset, source: Dataset | None
    ) -> Data:
        if source:
            raise UsageError(f"eval.protocol={cls.name} trains on no source=. Train a run there, and test it by run=.")
        require_a_reader_of_names(settings, method)
        data = by_example(modality.load(dataset.undivided(even_if_given=True), settings))
        data, reads = with_fewer_tested(data, settings.eval.query), method.traits.classes_from
        has_vectors = reads in ("vectors", "attributes", "support and vectors")
        return with_class_vectors(data, settings, as_attributes=reads == "attributes") if has_vectors else data

    @classmethod
    def unused_keys(cls, settings: Settings) -> dict[str, str]:
        traits, name = component("method", settings.method, Method).cls.traits, f"method={settings.choices.method}"
        unused = without_episodes(cls.name) | {"eval.ways": "all classes take part"}
        unused |= dict.fromkeys(("eval.base_classes", "eval.sessions"), "there are no sessions")
        if traits.classes_from == "support":
            unused["class_vectors.*"] = f"{name} reads no names"
        if settings.eval.validation_shots:
            chosen = (f"method.{option}" for option in traits.chosen_options)
            unused |= dict.fromkeys(chosen, "validation examples choose it, unless eval.validation_shots=0")
        return unused

    def check(self, split: str) -> None:
        if split == "train" or (split == "val" and not self.settings.eval.validation_shots):
            raise UsageError(f"eval.protocol={self.name} scores the test split, or each draw's validation examples.")
        require_fitting_way(self.model, len(self.classes), f"eval.protocol={self.name}")
        self._require_examples("support", max(self.shots) * self.learns, "eval.shots")
        if self.chooses or split == "val":
            self._require_examples("val", self._validation_shots(max(self.shots)), "eval.validation_shots")

    def scores(self, split: str, count: int) -> Iterator[Score]:
        for shot in self.shots if self.learns else [0]:
            right = [logits.argmax(1) == labels for logits, labels in self.answers(split, shot)]
            yield self.row("all classes", split, shot, [each.mean() for each in right], len(self.classes))

    @property
    def classes(self) -> Sequence[str]:
        return self.split("test").classes

    @property
    def learned(self) -> np.ndarray:
        """The labels of the classes that have examples."""
        return np.arange(len(self.classes))

    @property
    def shots(self) -> Sequence[int]:
        return sorted(set(self.settings.eval.shots or self.usual_shots))

    @property
    def learns(self) -> bool:
        return self.method.traits.has_support

    @property
    def chooses(self) -> bool:
        has_candidates = getattr(type(self.method), "candidates", EmbeddingMethod.candidates)
        return has_candidates is not EmbeddingMethod.candidates and bool(self.settings.eval.validation_shots)

    def answers(self, split: str, shot: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each draw, the logits of the scored examples among all classes, and their labels."""
        with Progress(f"{shot}-shot", "draw", self.settings.eval.draws) as progress:
            for draw in range(self.settings.eval.draws):
                seed_torch("draw", self.settings.eval.seed, draw)
                scored = self._tested if split == "test" else self._drawn("val", draw, self._validation_shots(shot))
                with keeping(None if self.method.traits.transductive else {}):
                    yield self._logits(self._fitted(draw, shot), scored), scored.labels
                progress.reach(draw + 1)

    def row(self, task: str, split: str, shot: int, values: Sequence[float], way: int) -> Score:
        asked, labels = self.settings.eval, len(self.learned) * self._labels_of_a_class(shot)
        sources = [each.content_fingerprint for each in self.data.splits.values()]
        drawn = self._of_each_class("support"), self._validation_shots(shot) * (split == "val")
        return Score(
            split_name=split,
            condition={"task": task, "way": way, "shot": shot, "query": len(self._tested.labels) * (split == "test")},
            metric=ACCURACY,
            values=np.array(values, float),
            episodes_id=fingerprint([self.name, sources, task, split, shot, drawn, asked.seed, asked.draws]),
            more={"labels": labels},
        )

    def notes(self) -> list[Note]:
        most = self.settings.eval.validation_shots
        chosen = f"Its settings were chosen on up to {most} more labels of each class."
        return [*super().notes(), *[Note("validation_labels", chosen)] * self.chooses]

    def probe_episode(self) -> Episode:
        support, tested = self._drawn("support", 0, int(self.learns)), self._tested
        few = slice(None if self.method.traits.fixed_way else 2)
        numbers = (support.split, support.numbers[few]), (tested.split, tested.numbers[:QUERIES_TO_PROBE])
        query = self.loader.inputs(*numbers[1])[None]
        inputs = self.loader.inputs(*numbers[0])[None] if self.learns else query[:, :0]
        return _with_queries(self._episode(inputs, support.labels[few]), query)

    def test_episodes(self) -> NoReturn:
        raise UsageError(f"eval.protocol={self.name} has draws, and no episodes.")

    def _fitted(self, draw: int, shot: int) -> Solver:
        support = self._drawn("support", draw, shot * self.learns)
        inputs = self._prepared(support) if self.learns else self._prepared(self._tested, slice(1))[:, :0]
        episode = self._episode(inputs, support.labels)
        if self.chooses and self._embedder:
            validation = self._drawn("val", draw, self._validation_shots(shot))
            features, learned = self._prepared(validation), self.loader.tensor(self.learned)
            labels = self.loader.tensor(np.searchsorted(self.learned, validation.labels))
            most, best = -1, None
            for candidate in self._embedder.candidates(episode):
                if (right := int((candidate(features)[0][:, learned].argmax(-1) == labels).sum())) >= most:
                    most, best = right, candidate
            if best:
                return best
        solve = self._embedder.classify if self._embedder else self.method
        return lambda query: solve(_with_queries(episode, query))

    def _logits(self, solve: Solver, scored: Examples) -> np.ndarray:
        size = _FEATURES_AT_ONCE if self._embedder else _INPUTS_AT_ONCE
        if self.method.traits.transductive:
            size = len(scored.labels) if self._embedder else _IN_A_GROUP
        parts = []
        for chunk in chunked(range(len(scored.labels)), size):
            ranks.on_all(stop_if_asked)
            parts.append(solve(self._prepared(scored, slice(chunk.start, chunk.stop)))[0].cpu())
        if is_undefined(logits := torch.cat(parts)):
            raise not_finite("logits are", scored.split.name)
        return logits.numpy()

    def _episode(self, support: Tensor, labels: np.ndarray) -> Episode:
        vectors, way = self.split("test").class_vectors, len(self.classes)
        return Episode(
            *(support, self.loader.tensor(labels)[None], support[:, :0], way),
            class_vectors=None if vectors is None else self.loader.tensor(vectors)[None],
            classes=self.loader.tensor(np.arange(way))[None],
            class_names=names_in_words(self.classes, self.settings),
        )

    @property
    def _embedder(self) -> EmbeddingMethod | None:
        return self.method if isinstance(self.method, EmbeddingMethod) and self.method.traits.embeds_once else None

    def _prepared(self, examples: Examples, part: slice = slice(None)) -> Tensor:
        """[1, examples, ...]: features where the method takes them. A split is embedded once."""
        split, numbers = examples.split, examples.numbers[part]
        if not self._embedder:
            return self.loader.inputs(split, numbers)[None]
        if split not in self._kept:
            self._kept[split] = embed_examples(self._embedder, self.loader, split, np.arange(len(split)))
        return self._kept[split][self.loader.tensor(numbers)][None]

    @cached_property
    def _kept(self) -> dict[Any, Any]:
        return {}

    @cached_property
    def _tested(self) -> Examples:
        """In the order of their hashes, which says nothing of their classes."""
        order = self.data.ids(test := self.split("test")).argsort(kind="stable")
        return Examples(test, order, test.labels[order])

    def _drawn(self, name: str, draw: int, count: int) -> Examples:
        """The first `count` of a random order of each class's examples. So more shots include the fewer."""
        if not count:
            return Examples(self.split("test"), *[np.empty(0, np.int64)] * 2)
        if (name, draw) not in self._kept:
            whole, most, seed = self.split(name), self._of_each_class(name), self.settings.eval.seed
            chosen = {
                own: start + choose(key_for(name, seed, draw, own), size, min(size, most))[0]
                for own, start, size in zip(whole.classes, whole.starts, whole.sizes, strict=True)
            }
            kept = np.sort(np.concatenate(list(chosen.values())))
            part = whole.part(name, np.isin(np.arange(len(whole)), kept))
            self._kept[name, draw] = part, {own: np.searchsorted(kept, numbers) for own, numbers in chosen.items()}
        part, by_class = self._kept[name, draw]
        numbers = np.stack([by_class[self.classes[label]][:count] for label in self.learned], 1)
        return Examples(part, numbers.ravel(), np.tile(self.learned, count))

    def _of_each_class(self, name: str) -> int:
        return max(_DRAWN[name], max(self.shots) if name == "support" else self.settings.eval.validation_shots)

    def _validation_shots(self, shot: int) -> int:
        return min(shot or max(self.shots), self.settings.eval.validation_shots)

    def _labels_of_a_class(self, shot: int) -> int:
        return self.learns * (shot + self.chooses * self._validation_shots(shot))

    def _require_examples(self, name: str, needed: int, key: str) -> None:
        split = self.data.splits.get(name)
        sizes = dict(zip(split.classes, split.sizes.tolist(), strict=True)) if split else {}
        learned = (self.classes[label] for label in self.learned)
        if small := sorted((sizes.get(own, 0), own) for own in learned if sizes.get(own, 0) < needed):
            named = first_few([f"'{own}' has {size}" for size, own in small])
            raise UsageError(f"Each class needs {needed} examples in the {name} split, and {named}. Lower {key}.")


def _with_queries(episode: Episode, query: Tensor) -> Episode:
    """Sentences are padded to one length."""
    length = max(episode.support.shape[-1], query.shape[-1])
    support, query = (F.pad(each, (0, length - each.shape[-1])) for each in (episode.support, query))
    return replace(episode, support=support, query=query)
