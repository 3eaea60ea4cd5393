"""The base class of protocols, with the training batches, which all of them draw alike."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

from torch import Tensor

from fewshot import ranks
from fewshot.config.schema import BALANCED, Settings
from fewshot.data import transfer
from fewshot.data.base import Data, Dataset
from fewshot.data.episode import Episode
from fewshot.data.loader import Loader
from fewshot.data.sampling import EpisodeSpec, draw_batch, draw_episodes
from fewshot.data.split import Split
from fewshot.engine.batches import Batches
from fewshot.engine.episode_specs import training_spec
from fewshot.engine.scores import Score
from fewshot.engine.transduction import QUERIES_TO_PROBE
from fewshot.errors import UsageError, first_few
from fewshot.methods.base import Method
from fewshot.modalities.base import Modality
from fewshot.model import Model
from fewshot.notes import Note
from fewshot.protocols.leakage import Leakage
from fewshot.runs import layout
from fewshot.runs.csv_files import CONDITION, write_csv
from fewshot.runs.data_record import Seen
from fewshot.runs.results import ProtocolRecord
from fewshot.runs.run import Run

_HARDEST_CLASSES = 10
_EPISODES_TO_TRY = 20


class SpecKeys(NamedTuple):
    """The keys that an `EpisodeSpec` came from, for a message to name."""

    way: str = "episode.way"
    shot: str = "episode.shot"
    query: str = "episode.query"


@dataclass(frozen=True)
class Protocol(ABC):
    """The class says how the data is divided, before there is a model. An instance then judges one model on that data.

    `training_batches`, `validator` and `tester` refuse what does not fit, so they are called before the first step.
    """

    model: Model
    data: Data
    inputs: Loader  # of images or tokens
    loader: Loader  # `inputs`, or their features where the backbone is frozen

    name: ClassVar[str]
    has_support: ClassVar[bool] = True
    # Whether it answers with the classes of training, so that `predict` need be told none.
    knows_its_classes: ClassVar[bool] = False
    # Whether the data is divided as for `source=` even without one.
    is_transfer: ClassVar[bool] = False

    @classmethod
    def load_data(
        cls, settings: Settings, method: type[Method], modality: Modality, dataset: Dataset, source: Dataset | None
    ) -> Data:
        if source is None:
            return modality.load(dataset, settings)
        target, of_source = modality.load_domains(
            dataset, source, settings, has_own_source_inputs(method), pooled=False
        )
        assert of_source
        return transfer.by_class(of_source, target, trains_on_target=method.from_target is not None)

    @classmethod
    def require_fitting_shot(cls, settings: Settings) -> None:
        name, shot = settings.choices.method, settings.episode.shot
        if cls.has_support != bool(shot):
            wanted = "at least 1" if cls.has_support else "0"
            raise UsageError(f"'episode.shot' must be {wanted} for method={name}, not {shot}.")

    @classmethod
    def unused_keys(cls, settings: Settings) -> dict[str, str]:
        """Key patterns, each with the reason why it has no effect."""
        return {"class_vectors.*": f"method={settings.choices.method} is not zero-shot"}

    @classmethod
    def classes_without_support(cls, model: Model, dataset: Dataset, given: object) -> tuple[list[str], Tensor | None]:
        """Unless `has_support`: the classes that `predict` chooses among, and their vectors as [1, classes, size]."""
        raise NotImplementedError

    @classmethod
    def class_vectors(cls, model: Model, dataset: Dataset, names: Sequence[str]) -> Tensor | None:
        """For `predict`, where the method reads them: [1, classes, size]."""
        return None

    @abstractmethod
    def validator(self) -> Callable[[], float]:
        """What gives the accuracy by which a checkpoint is chosen. Asked for only where `validates`."""

    @abstractmethod
    def tester(self) -> Callable[[], Sequence[Score]]:
        """What gives the rows of the results. The first is the main one."""

    @property
    def settings(self) -> Settings:
        return self.model.settings

    @property
    def method(self) -> Method:
        return self.model.method

    @property
    def record(self) -> ProtocolRecord:
        return ProtocolRecord(self.name)

    @property
    def trains(self) -> bool:
        has_weights = any(parameter.requires_grad for parameter in self.method.parameters())
        return has_weights and self.method.trains_on != "nothing" and not self.data.dataset.only_tests

    @property
    def validates(self) -> bool:
        return "val" in self.data.splits and bool(self.settings.train.val_every)

    @cached_property
    def leakage(self) -> Leakage:
        return Leakage(self.model, self.data)

    def training_batches(self) -> Batches | None:
        """None where there is nothing to train."""
        settings, method, mixture = self.settings, self.method, self.data.mixture
        if self.data.dataset.only_tests:
            self.model.require_usable_untrained(f"dataset={settings.choices.dataset} has nothing to train it on.")
        if settings.train.steps == 0:
            self.model.require_usable_untrained("Raise train.steps.")
        if not self.trains:
            return None
        if not (split := self.split("train")).classes:
            raise UsageError(f"This copy of {settings.choices.dataset} has none of the training classes.")
        if transfer.UNLABELLED in split.classes and method.trains_on != "unlabelled":
            raise UsageError(f"method={settings.choices.method} needs labels to train on. method=self_taught does not.")
        if settings.train.compile:
            self.loader.batching.require_compilable()
        if spec := training_spec(settings, method):
            if settings.train.compile and not spec.has_one_shape:
                raise UsageError(f"The episodes of {spec.sampler_name} differ in shape. Leave train.compile out.")
            own = [f"train_{name}" if getattr(settings.episode, f"train_{name}") else name for name in SpecKeys._fields]
            keys = SpecKeys(*(f"episode.{name}" for name in own))
            if mixture and (method.fixed_way or settings.episode.train_way):
                mixture = replace(mixture, ways=[spec.way])
            for part in mixture.parts if mixture else [split]:
                most = min(max(mixture.ways), len(part.classes)) if mixture and not method.fixed_way else spec.way
                self.require_fit(part, replace(spec, way=most) if spec.way else spec, keys)
        loader = self.inputs if settings.augment.is_on else self.loader
        return Batches(loader, split, spec, settings, method, mixture, self.data.splits.get("target"))

    def test_episodes(self) -> Iterator[tuple[Episode, Tensor]]:
        """Those that `tester` scores, one at a time and with their query labels. They hold inputs, never features."""
        raise UsageError(f"method={self.settings.choices.method} is not tested on episodes.")

    def probe_episode(self) -> Episode:
        """A small one of the tested split, by which to see whether the method is transductive."""
        split = self.split(self.settings.eval.split)
        episode, _ = self.loader.episode(split, draw_batch(split, QUERIES_TO_PROBE, 0, 0))
        return replace(episode, way=self.data.setup_fields["train_classes"] or episode.way)

    def export(self) -> None:
        """Write the test episodes to `eval.export`."""
        return None

    def adaptation_curve(self) -> list[dict[str, float]]:
        """Validation accuracy after some of the gradient steps that the method takes on a task."""
        return []

    def results(self, scores: Sequence[Score]) -> dict[str, Any]:
        """The protocol's part of `results.json`."""
        return {
            **{key: value for key, value in vars(self.record).items() if value},
            "results": [self.row(score) for score in scores],
            "hardest_classes": sorted(scores[0].class_rows(), key=lambda row: row["accuracy"])[:_HARDEST_CLASSES],
        }

    def row(self, score: Score) -> dict[str, Any]:
        return score.row()

    def write_details(self, scores: Sequence[Score], run: Run) -> None:
        """What stands behind the accuracies: a row for each episode, each class and, on request, each query.

        All ranks call this, and the first writes.
        """
        last = ["task"] if any("task" in score.condition for score in scores) else []

        def write(name: str, columns: Sequence[str], rows_of: Callable[[Score], Iterator[Any]]) -> None:
            rows = (
                (score.split_name, of["way"], of["shot"], *row, *(of.get(key, "") for key in last))
                for score in scores
                for of in [score.condition]
                for row in rows_of(score)
            )
            ranks.on_first(
                lambda: write_csv(run.folder / name, [*CONDITION, *columns, *last], rows, self.settings.overwrite)
            )

        write(layout.EPISODES, ("episode", "accuracy"), lambda score: enumerate(score.accuracies.tolist()))
        write(layout.CLASSES, ("class", "queries", "accuracy"), lambda score: map(dict.values, score.class_rows()))
        if self.settings.eval.per_query:
            columns = ("episode", "input", "class", "predicted", "confidence", "correct")
            write(layout.QUERIES, columns, lambda score: score.query_rows(self.data))

    def notes(self) -> list[Note]:
        """What a reader of the results should know about the data, and about what the weights have seen."""
        tested, leakage = self.data.splits[self.settings.eval.split], self.leakage
        return [
            *(Note("data", caveat) for caveat in self.data.caveats),
            *self.model.modality.notes_on(self.data),
            *leakage.notes_on_weights(tested),
            *leakage.notes_on_transfer(is_meant_for_a_source=self.is_transfer or bool(self.method.from_target)),
            *leakage.notes_on_overlap(tested, self.must_be_new(tested)),
        ]

    def must_be_new(self, tested: Split) -> Seen:
        """What the weights have seen, and the tested split should therefore not hold."""
        seen, source = self.leakage.seen_in_other_data or Seen(), self.data.splits.get("train")
        if self.settings.source and tested.name != "train" and source:
            seen |= Seen.of(source.upright_classes, self.data.ids(source))
        return seen

    def split(self, name: str) -> Split:
        return split_named(self.data, name, self.settings.choices.dataset)

    def require_fit(self, split: Split, spec: EpisodeSpec, keys: SpecKeys) -> None:
        if not split.takes_any_examples and (spec.unlabelled or spec.sampler_name != BALANCED):
            raise UsageError("Tasks of masked words are always balanced, and have no unlabelled examples.")
        if spec.way:
            self.require_fitting_way(spec.way, keys.way)
        require_enough_examples(self.data.dataset, split, spec, keys)
        if not spec.has_one_shape:  # a sampler's faults show now, and not after training
            for number in range(_EPISODES_TO_TRY):
                self.require_fitting_way(draw_episodes(split, spec, 0, range(number, number + 1)).way, str(spec))

    def require_fitting_way(self, way: int, whose: str) -> None:
        if self.method.fixed_way not in (None, way):
            raise UsageError(
                f"method={self.settings.choices.method} has a fixed head of {self.method.fixed_way} classes, so it "
                f"cannot do the {way} ways of {whose}. Train one run for each way, with episode.way={way}."
            )


def has_own_source_inputs(method: type[Method]) -> bool:
    """A method that is given both data sets' labelled batches can bring them to one shape itself."""
    return method.from_target == "examples"


def without_support(settings: Settings) -> dict[str, str]:
    """The keys that have no effect then."""
    of_episodes = ("episode.sampler", "episode.concentration", "episode.unlabelled", "episode.distractors")
    keys = ("episode", "eval.shots", *of_episodes, "eval.sampler", "eval.export", "eval.episodes_from")
    return dict.fromkeys(keys, f"method={settings.choices.method} has no support set")


def split_named(data: Data, name: str, dataset_name: str) -> Split:
    if name not in data.splits:
        cure = " `fewshot eval` tests without training." if name == "train" else ""
        raise UsageError(
            f"As it is split here, {dataset_name} has no '{name}' classes, only {' and '.join(data.splits)}."
            f"{cure}{data.dataset.cure_for_few_classes()}"
        )
    return data.splits[name]


def require_enough_examples(dataset: Dataset, split: Split, spec: EpisodeSpec, keys: SpecKeys) -> None:
    if len(split.classes) < spec.way + (distractors := spec.distractors * bool(spec.unlabelled)):
        more, or_more = (f" and {distractors} distractors", " or episode.distractors") if distractors else ("", "")
        raise UsageError(
            f"The {split.name} split has {len(split.classes)} classes, too few for {spec.way} ways{more}. "
            f"Lower {keys.way}{or_more}." + dataset.cure_for_few_classes()
        )
    needed = spec.least_of_a_class
    if small := sorted((size, name) for size, name in zip(split.sizes, split.classes, strict=True) if size < needed):
        queries, or_query = (f" and {spec.query} queries", f" or {keys.query}") if spec.query else ("", "")
        if spec.unlabelled:
            queries, or_query = f"{queries} and {spec.unlabelled} unlabelled", f"{or_query} or episode.unlabelled"
        asked, cure = (f"{spec.shot} shots{queries}", f" Lower {keys.shot}{or_query}.") if spec.way else (spec, "")
        named = first_few([f"'{name}' has {size} examples" for size, name in small])
        raise UsageError(
            f"Some {split.name} classes are too small for {asked}: {named}.{cure}"
            + dataset.cure_for_small_classes(needed)
        )
