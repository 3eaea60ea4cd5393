"""What a method tells the rest of the program about itself."""

from typing import Any, Literal

from pydantic import BaseModel

from fewshot.tasks import Targets


class Traits(BaseModel, frozen=True, extra="forbid"):
    """A class declares `traits = Traits(...)`, and inherits those that it leaves out.

    One that depends on an option is set in `__init__`, as in `self.transductive = True`. That is too late for those
    of the first group, which are read before the method is built.
    """

    targets: tuple[Targets, ...] = ("classes",)  # those that it can learn; for numbers, by `self.task`'s loss
    # What tells it the classes at test: a support set; `episode.class_vectors`, of any kind or attributes from 0 to 1;
    # both; a support set and `episode.class_names`; or nothing, as they are those of training. Vectors and training
    # need an `EmbeddingMethod`
    classes_from: Literal[
        "support", "vectors", "attributes", "support and vectors", "support and names", "training"
    ] = "support"
    # With `source=`, each batch also has examples of the target: in `episode.unlabelled`, or labelled as its support
    from_target: Literal["unlabelled", "examples"] | None = None
    needs_feature_maps: bool = False  # whether features come as [channels, height, width], and not as vectors
    freezes_parent: bool = False  # whether a backbone that comes from another run is frozen

    # What `loss` is given: episodes; episodes without queries; labelled mini-batches, in `episode.query`; unlabelled
    # ones, in `episode.unlabelled`; or nothing
    trains_on: Literal["episodes", "support_sets", "examples", "unlabelled", "nothing"] = "episodes"
    needs_inputs: bool = False  # whether it must see the inputs, even where a frozen backbone's features are stored
    base_examples: int = 0  # how many examples of each base class `study_base_classes` is shown

    transductive: bool = False  # whether a query's answer depends on the other queries
    hint_for_one_query: str = "Give more, or use an inductive method."  # what `predict` then says to a single query
    fixed_way: int | None = None  # the only way that it can do, if its head has a fixed size
    embeds_once: bool = False  # whether testing leaves the backbone alone, as an `EmbeddingMethod` does by default
    values_per_example: int = 0  # what `classify` holds for each example, if far more than its features
    has_learned_head: bool = False  # whether it scores with weights of its own, and so is never tested untrained
    untrained_note: str | None = None  # for the results, if it works untrained but then lacks something

    test_options: tuple[str, ...] = ()  # the options that `fewshot eval run=RUN` may change
    training_options: tuple[str, ...] = ()  # those that only training reads. Typing one is an error at `train.steps=0`
    chosen_options: tuple[str, ...] = ()  # those that its `candidates` do not read

    @property
    def has_support(self) -> bool:
        return self.classes_from.startswith("support")


class Declaring:
    """Keeps each trait as an attribute, so that inheritance merges them, and reads them back as one value."""

    def __get__(self, method: object, cls: type) -> Traits:
        holder = cls if method is None else method
        return Traits(**{name: getattr(holder, name) for name in Traits.model_fields})

    def __set_name__(self, cls: type, _name: str) -> None:
        _set(cls, Traits().model_dump())

    @staticmethod
    def take_from(cls: type) -> None:
        if isinstance(declared := vars(cls).get("traits"), Traits):
            delattr(cls, "traits")
            _set(cls, declared.model_dump(exclude_unset=True))


def _set(cls: type, traits: dict[str, Any]) -> None:
    for name, value in traits.items():
        setattr(cls, name, value)
