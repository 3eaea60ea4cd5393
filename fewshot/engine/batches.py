"""The training batches of a step, of the kind that the method declares."""

from collections.abc import Iterator
from dataclasses import dataclass

from torch import Tensor

from fewshot import ranks
from fewshot.config.schema import Settings
from fewshot.data.episode import Episode
from fewshot.data.loader import Loader
from fewshot.data.sampling import Shape, draw_batch, draw_episodes
from fewshot.data.split import Split
from fewshot.engine import chunks
from fewshot.methods.base import Method


def training_shape(settings: Settings, method: Method) -> Shape | None:
    """None where the method does not train on episodes."""
    if method.trains_on not in ("episodes", "support_sets"):
        return None
    episode = settings.episode
    query = (episode.train_query or episode.query) if method.trains_on == "episodes" else 0
    return Shape(episode.train_way or episode.way, episode.train_shot or episode.shot, query)


@dataclass(frozen=True)
class Batches:
    loader: Loader
    split: Split
    shape: Shape | None
    settings: Settings

    def of_step(self, step: int) -> Iterator[tuple[Episode, Tensor, float]]:
        """This rank's chunks, each with its query labels and its share of the step."""
        train, seed, augmentation = self.settings.train, self.settings.seed, self.settings.augment
        if self.shape is None:
            if places := ranks.share_of(range(train.batch_size)):
                draw = draw_batch(self.split, train.batch_size, seed, step, places)
                yield *self.loader.episode(self.split, draw, augmentation), len(places) / train.batch_size
            return
        tasks = range(step * train.tasks_per_step, (step + 1) * train.tasks_per_step)
        suitable = chunks.tasks_of_inputs(
            self.shape.examples, self.loader.example_shape, self.loader.device, train.compile
        )
        for chunk in chunks.chunked(ranks.share_of(tasks), train.tasks_per_chunk or suitable):
            draw = draw_episodes(self.split, self.shape, seed, chunk, purpose="training")
            yield *self.loader.episode(self.split, draw, augmentation), len(chunk) / len(tasks)
