"""The training batches of a step, of the kind that the method declares."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from statistics import fmean

import torch
from torch import Tensor

from fewshot import ranks
from fewshot.backbones.copying import copy_of
from fewshot.backbones.task_norm import BatchNorm
from fewshot.config.schema import BALANCED, Settings
from fewshot.data.batching import chunked
from fewshot.data.episode import Episode
from fewshot.data.loader import Loader, PlacedDraw
from fewshot.data.mixture import Mixture
from fewshot.data.randomness import Indices
from fewshot.data.sampling import Draw, EpisodeSpec, draw_batch, draw_episodes
from fewshot.data.split import Split
from fewshot.engine.room import Room
from fewshot.errors import UsageError, is_out_of_memory
from fewshot.logs import log
from fewshot.methods.base import Method

Chunk = tuple[Episode, Tensor, float]  # with its query labels, and its share of the step
_TASKS_TO_COUNT, _SMALL_BATCH = 50, 8


@dataclass(frozen=True)
class Batches:
    loader: Loader
    split: Split
    shape: EpisodeSpec | None
    settings: Settings
    method: Method
    mixture: Mixture | None = None
    target: Split | None = None  # see `Method.from_target`

    def __post_init__(self) -> None:
        held_out, needed = self._held_out, self.shape.least_of_a_class if self.shape else 1
        if held_out and (smallest := int(self.split.sizes.min())) - held_out < needed:
            raise UsageError(
                f"Training needs {needed} examples of each class, and the smallest has {smallest}, of which "
                f"train.held_out keeps {held_out} back. Lower train.held_out."
            )

    def __str__(self) -> str:
        if self.shape is None:
            return f"{self.settings.train.batch_size} examples"
        if self.shape.sampler_name != BALANCED:
            return f"{self.settings.train.tasks_per_step} x {self.shape}"
        way = "/".join(map(str, self.mixture.ways)) if self.mixture else self.shape.way
        return f"{self.settings.train.tasks_per_step} x {way}-way {self.shape.shot}-shot {self.shape.query}-query"

    def image_size(self, step: int) -> int | None:
        """None for the images' own."""
        sizes = self.settings.augment.sizes
        size = sizes[step * len(sizes) // self.settings.train.steps] if sizes else None
        return size if size in self._smaller_sizes else None

    def work_before(self, step: int) -> float:
        """In steps on images of the full size."""
        if not (sizes := self.settings.augment.sizes):
            return step
        each = self.settings.train.steps / len(sizes)
        shares = [self.loader.share_of_pixels(size) if size in self._smaller_sizes else 1 for size in sizes]
        return sum(share * min(max(step - stage * each, 0), each) for stage, share in enumerate(shares))

    @property
    def examples_in_all(self) -> int:
        """That training draws. Where steps differ, it is estimated from the first ones."""
        train = self.settings.train
        if not self.shape:
            return train.steps * train.batch_size
        tasks = range(1 if self.shape.has_one_shape and not self.mixture else _TASKS_TO_COUNT)
        of_task = partial(self.mixture.task, self.shape, self.settings.seed) if self.mixture else None
        draws = (of_task(n)[1] if of_task else self._episodes(self.shape, range(n, n + 1)) for n in tasks)
        return round(train.steps * train.tasks_per_step * fmean(draw.examples.size for draw in draws))

    def of_step(self, step: int) -> Iterator[Chunk]:
        """This rank's chunks."""
        return self._chunks(step, self.image_size(step))

    @property
    def are_alike(self) -> bool:
        """Whether one rank takes them whole, and their tensors have the same shapes at every step."""
        has_one_shape = self.loader.batching.has_one_shape and (not self.shape or self.shape.has_one_shape)
        return has_one_shape and not self.mixture and ranks.count() == 1

    def placed(self, steps: range) -> list[PlacedDraw]:
        """The host's half of many steps that `are_alike`, at once. Each tensor is [steps, tasks, ...]."""
        if self.shape:
            each = self.settings.train.tasks_per_step
            draw = self._episodes(self.shape, range(steps.start * each, steps.stop * each))
        else:
            draw = self._examples(steps)
        placed = [self._place(self.split, draw), *self._placed_target(steps)]
        return [one.map(lambda tensor: tensor.unflatten(0, (len(steps), -1))) for one in placed]

    def of_placed(self, placed: Sequence[PlacedDraw], size: int | None) -> Iterator[Chunk]:
        """The device's half of one of those steps: the chunks that `of_step` gives."""
        own, *target = placed
        tasks = range(self.settings.train.tasks_per_step if self.shape else 1)
        for chunk in chunked(tasks, self._largest_chunk(self.shape)) if self.shape else [tasks]:
            yield *self._built([own.tasks(chunk), *target], size), len(chunk) / len(tasks)

    def _chunks(self, step: int, size: int | None) -> Iterator[Chunk]:
        for split, draw, share in self._tasks(step, self.shape) if self.shape else self._plain_batch(step):
            placed = [self._place(split, draw), *self._placed_target(range(step, step + 1))]
            yield *self._built(placed, size), share

    @cached_property
    def _smaller_sizes(self) -> set[int]:
        """Those of `augment.sizes` that the network can take. A recipe's sizes may meet any backbone."""
        return set(filter(self._can_take, set(self.settings.augment.sizes or ())))

    def _can_take(self, size: int) -> bool:
        if not self.loader.can_shrink_to(size):
            return False
        try:
            self._try_one_task(copy_of(self.method), size)
        except (RuntimeError, AssertionError, ValueError) as error:
            if is_out_of_memory(error):
                raise
            log.info("The network cannot take images of %d px (augment.sizes), so they keep their size.", size)
            return False
        return True

    def loss_of_one_task(self, copy: Method, size: int | None = None) -> Tensor:
        """The first of training, or a small batch, and the same on every rank. It may change `copy`."""
        if self.mixture and self.shape:
            split, draw = self.mixture.task(self.shape, self.settings.seed, 0)
        elif self.shape:
            split, draw = self.split, self._episodes(self.shape, range(1))
        elif self.mixture:
            split, draw = self.mixture.batch(_SMALL_BATCH, self.settings.seed, 0, range(_SMALL_BATCH))
        else:
            split, draw = self.split, draw_batch(self.split, _SMALL_BATCH, self.settings.seed, 0)
        with torch.enable_grad():
            return copy.train().loss(*self._built([self._place(split, draw), *self._placed_target(range(1))], size))

    def _try_one_task(self, copy: Method, size: int | None = None) -> None:
        with torch.random.fork_rng([self.loader.device] if self.loader.device.type == "cuda" else []):
            self.loss_of_one_task(copy, size).backward()

    def halves_chunks_for(self, error: Exception) -> bool:
        """Whether the step is worth another try after this error, with smaller chunks."""
        if not self.shape or not is_out_of_memory(error) or (tasks := self._largest_chunk(self.shape)) == 1:
            return False
        return self._has_free_chunks and self._room.halves_for(error, tasks)

    @cached_property
    def _room(self) -> Room:
        return Room(self.loader.device)

    @cached_property
    def _has_free_chunks(self) -> bool:
        """Not where the chunk is part of the method: batch norm's batch, or the tasks that leave a state behind."""
        copy = copy_of(self.method).train()
        if self.settings.train.tasks_per_chunk or any(isinstance(m, BatchNorm) and m.training for m in copy.modules()):
            return False
        self._room.measured(partial(self._try_one_task, copy))
        return all(map(torch.equal, copy.buffers(), self.method.buffers()))

    def _place(self, split: Split, draw: Draw) -> PlacedDraw:
        return self.loader.place(split, draw, self.settings.augment)

    def _built(self, placed: Sequence[PlacedDraw], size: int | None) -> tuple[Episode, Tensor]:
        (episode, labels), *of_target = (self.loader.build(one, self.settings.augment, size) for one in placed)
        if self.method.traits.trains_on == "unlabelled":
            episode, labels = replace(episode, query=episode.support, unlabelled=episode.query), episode.support_labels
        for batch, its_labels in of_target:
            if self.method.traits.from_target == "unlabelled":
                episode = replace(episode, unlabelled=batch.query)
            else:
                episode = replace(episode, support=batch.query, support_labels=its_labels)
        return episode, labels

    def _placed_target(self, steps: range) -> list[PlacedDraw]:
        if self.target is None:
            return []
        # Another seed, or the two batches would be augmented alike.
        return [self._place(self.target, self._plain_draw(self.target, self.settings.seed + 2**63, steps))]

    def _plain_batch(self, step: int) -> Iterator[tuple[Split, Draw, float]]:
        size = self.settings.train.batch_size
        if not (places := ranks.share_of(range(size))):
            return
        if self.mixture:
            yield *self.mixture.batch(size, self.settings.seed, step, places), len(places) / size
        else:
            yield self.split, self._examples(range(step, step + 1)), len(places) / size

    def _tasks(self, step: int, shape: EpisodeSpec) -> Iterator[tuple[Split, Draw, float]]:
        train, seed = self.settings.train, self.settings.seed
        tasks = range(step * train.tasks_per_step, (step + 1) * train.tasks_per_step)
        if self.mixture:  # one at a time, as they differ in way
            yield from ((*self.mixture.task(shape, seed, index), 1 / len(tasks)) for index in ranks.share_of(tasks))
            return
        for chunk in chunked(ranks.share_of(tasks), self._largest_chunk(shape)):
            yield self.split, self._episodes(shape, chunk), len(chunk) / len(tasks)

    def _largest_chunk(self, shape: EpisodeSpec) -> int:
        train = self.settings.train
        if self.mixture or not shape.has_one_shape:
            return 1
        suitable = train.tasks_per_chunk or self.loader.batching.tasks_per_chunk(shape.examples, train.compile)
        size = min(suitable, train.tasks_per_step)
        return (
            min(size, self._room.most_tasks) if size > 1 and self._room.may_be_short and self._has_free_chunks else size
        )

    def _episodes(self, shape: EpisodeSpec, tasks: range) -> Draw:
        split, numbers = self._trained
        return _renumbered(draw_episodes(split, shape, self.settings.seed, tasks, purpose="training"), numbers)

    def _examples(self, steps: range) -> Draw:
        split, numbers = self._trained
        return _renumbered(self._plain_draw(split, self.settings.seed, steps), numbers)

    def _plain_draw(self, split: Split, seed: int, steps: range) -> Draw:
        """This rank's part of the steps' batches, each as a task."""
        size, count = self.settings.train.batch_size, len(steps)
        draw = draw_batch(split, size, seed, steps.start, ranks.share_of(range(size * count)))
        by_step = {name: getattr(draw, name).reshape(count, -1) for name in ("examples", "labels", "keys")}
        return replace(draw, **by_step, classes=draw.classes.repeat(count, 0))

    @cached_property
    def _trained(self) -> tuple[Split, Indices | None]:
        return self.split.without_first(self._held_out) if self._held_out else (self.split, None)

    @property
    def _held_out(self) -> int:
        """At most half of a class, as a recipe's number may meet a small copy of its data set."""
        return min(self.settings.train.held_out, int(self.split.sizes.min()) // 2)


def _renumbered(draw: Draw, numbers: Indices | None) -> Draw:
    return draw if numbers is None else replace(draw, examples=numbers[draw.examples])
