"""The base classes of methods, and the types in their signatures."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fewshot.backbones.base import Backbone
from fewshot.data.episode import Episode
from fewshot.methods.geometry import class_means
from fewshot.methods.traits import Declaring, Traits
from fewshot.tasks import CLASSIFICATION, Task

Candidate = Callable[[Tensor], Tensor]  # from features as [tasks, queries, ...] to their logits


@dataclass(frozen=True)
class Setup:
    """What a method may need to size its layers."""

    feature_shape: tuple[int, ...]  # of one example: (features,), or (channels, height, width) for feature maps
    way: int  # episode.way
    train_classes: int
    train_shot: int = 1
    input_shape: tuple[int, ...] = ()  # of an image, or a recording's channels; empty for text
    source_shape: tuple[int, ...] | None = None  # of an image of the source, where the run has one
    target_classes: int = 0  # the classes of what `from_target` gives
    vector_size: int = 0  # of a class vector
    vectors_are_features: bool = False  # whether the backbone's own model made them, so that the two can be compared
    unlabelled: int = 0  # episode.unlabelled
    has_parent: bool = False  # whether the backbone starts from another run's
    task: Task = CLASSIFICATION
    target_size: int = 0  # where the targets are numbers

    @property
    def outputs(self) -> int:
        """Of a head for one task."""
        return self.target_size or self.way

    @property
    def features(self) -> int:
        return self.feature_shape[0]


class Method(nn.Module, ABC):
    """Turns tasks into outputs for their queries, and a training batch into a loss. It keeps nothing of a task.

    Built as `cls(backbone, setup, **options)`; its keyword-only arguments are the `method.*` keys.
    """

    traits: ClassVar[Traits] = Declaring()  # type: ignore[assignment]
    test_steps: int | None = None  # the gradient steps, or epochs, that it takes on a task at test

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        Declaring.take_from(cls)

    def __init__(self, backbone: Backbone, setup: Setup) -> None:
        super().__init__()
        self.backbone, self.task = backbone, setup.task

    @abstractmethod
    def forward(self, episode: Episode) -> Tensor:
        """[tasks, queries, outputs]: for classes, a logit for each."""

    def loss(self, episode: Episode, query_labels: Tensor) -> Tensor:
        """The mean over the tasks."""
        return self.task.loss(self(episode).flatten(0, 1), query_labels.flatten(0, 1))

    @contextmanager
    def taking_steps(self, steps: int | None) -> Iterator[None]:
        """In place of `test_steps`."""
        own, self.test_steps = self.test_steps, steps
        try:
            yield
        finally:
            self.test_steps = own

    def same_class_logits(self, left: Tensor, right: Tensor) -> Tensor:
        """For `verify`: a score for each pair of features. It is calibrated later, so only its order matters."""
        return 10 * (F.cosine_similarity(left.flatten(1), right.flatten(1)) - 0.5)

    def unadapted_logits(self, inputs: Tensor) -> Tensor | None:
        """[examples, training classes], by the classifier that it was trained under, if it has one."""
        return None

    def before_training_step(self, progress: float) -> None:
        """For what changes as `progress` goes from 0 to 1. Keep that in a buffer, which a compiled step reads anew."""

    def take_over(self, weights: Mapping[str, Tensor]) -> None:
        """Given all weights of the run that the backbone starts from, for a method that wants more of them."""

    def tracked_values(self) -> dict[str, float]:
        """What TensorBoard should show of it in training, by name."""
        return {}

    def idle_options(self) -> dict[str, str]:
        """The options that the others leave without effect, each with the reason. Typing one is an error."""
        return {}


class EmbeddingMethod(Method):
    """A method that embeds each example on its own, then classifies features.

    The evaluator embeds each example once, however many episodes it is in, and calls `classify` directly.
    """

    traits = Traits(embeds_once=True)

    def embed(self, inputs: Tensor) -> Tensor:
        return self.backbone.feature_map(inputs) if self.needs_feature_maps else self.backbone(inputs)

    @abstractmethod
    def classify(self, episode: Episode) -> Tensor:
        """Logits as [tasks, queries, way], for an episode of features."""

    def study_base_classes(self, features: Tensor, labels: Tensor) -> None:
        """Called before each validation and after training, with the examples class by class. Keep it in buffers."""

    def classify_with_base_classes(self, episode: Episode, base_means: Tensor) -> Tensor:
        """[tasks, queries, way + base classes]. Here, each base class's mean feature is its one support example."""
        labels = episode.way + torch.arange(len(base_means), device=base_means.device)
        support = torch.cat([episode.support, base_means.expand(episode.tasks, *base_means.shape)], 1)
        labels = torch.cat([episode.support_labels, labels.expand(episode.tasks, -1)], 1)
        return self.classify(
            replace(episode, support=support, support_labels=labels, way=episode.way + len(base_means))
        )

    def candidates(self, episode: Episode) -> Iterator[Candidate]:
        """Its classifiers of this support set, for validation examples to choose from. Of equals, the last is taken."""
        return iter(())

    def learn_session(self, memory: Tensor, episode: Episode) -> Tensor:
        """`memory`, [classes, ...], with rows for one more task's classes. It begins as the base classes' means."""
        means = class_means(replace(episode, support=episode.support.flatten(2)))[0]
        return torch.cat([memory, means.unflatten(1, memory.shape[1:])])

    def recall(self, memory: Tensor, queries: Tensor) -> Tensor:
        """[queries, classes], from the memory alone."""
        labels = torch.arange(len(memory), device=memory.device)
        return self.classify(Episode(memory[None], labels[None], queries[None], len(memory)))[0]

    def forward(self, episode: Episode) -> Tensor:
        return self.classify(episode.embedded(self.embed))


class StreamMethod(EmbeddingMethod):
    """A method that learns from one example after another. Its results also give the accuracy along such streams."""

    @abstractmethod
    def classify_stream(self, episode: Episode) -> Tensor:
        """Logits for the support examples, [tasks, supports, way], each knowing only the labels before its own."""


class Optimiser(EmbeddingMethod):
    """A method that trains a network on the support set, and is judged by how fast the loss falls."""

    @abstractmethod
    def training_losses(self, episode: Episode) -> Tensor:
        """[tasks, steps], for an episode of features."""


class Policy(Method):
    """Plays bandits. An episode's support is [tasks, arms, pulls]: the chances of a reward, hidden from `choose`."""

    traits = Traits(targets=("rewards",), trains_on="support_sets")

    @abstractmethod
    def choose(self, last: Tensor, pulls_left: int, state: Any) -> tuple[Tensor, Any]:
        """The next arm of each task, and a new state. That is None at first.

        `last` is [tasks, 2, arms]: the last arm as a one-hot row, and that row times its reward.
        """

    def forward(self, episode: Episode) -> Tensor:
        """The arms that it pulls, as [tasks, pulls]."""
        return self.play(episode.support)[0]

    def play(self, chances: Tensor) -> tuple[Tensor, Tensor, Any]:
        """The arms and their rewards, each [tasks, pulls], and the last state."""
        tasks, arms, pulls = chances.shape
        outcomes = (torch.rand_like(chances) < chances).to(chances.dtype)  # drawn first, so the same for any policy
        last, state, pulled, rewards = chances.new_zeros(tasks, 2, arms), None, [], []
        for pull in range(pulls):
            arm, state = self.choose(last, pulls - pull, state)
            one_hot = F.one_hot(arm, arms).to(chances.dtype)
            last = torch.stack([one_hot, one_hot * outcomes[..., pull]], 1)
            pulled.append(arm)
            rewards.append(last[:, 1].sum(-1))
        return torch.stack(pulled, 1), torch.stack(rewards, 1), state
