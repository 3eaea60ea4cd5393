"""Whether a split and a method can do the episodes that are asked for."""

from dataclasses import replace
from typing import NamedTuple

from fewshot.config.schema import BALANCED, Settings
from fewshot.data import transfer
from fewshot.data.base import Data, Dataset
from fewshot.data.sampling import EpisodeSpec, draw_episodes
from fewshot.data.split import Split
from fewshot.engine.episode_specs import training_spec
from fewshot.errors import UsageError, first_few
from fewshot.model import Model

_EPISODES_TO_TRY = 20


class SpecKeys(NamedTuple):
    """The keys that an `EpisodeSpec` came from, for a message to name."""

    way: str = "episode.way"
    shot: str = "episode.shot"
    query: str = "episode.query"


def require_fitting_episode(settings: Settings, dataset: Dataset, has_support: bool) -> None:
    name, episode = settings.choices.method, settings.episode
    if has_support != bool(episode.shot):
        wanted = "at least 1" if has_support else "0"
        raise UsageError(f"'episode.shot' must be {wanted} for method={name}, not {episode.shot}.")
    has_one_task = dataset.task.targets == "numbers"
    if has_one_task != (episode.way == 1) and not dataset.task.has_background:
        wanted = "1, as an episode is one task" if has_one_task else "at least 2"
        raise UsageError(f"'episode.way' must be {wanted}, not {episode.way}.")


def require_trainable(model: Model, data: Data, split: Split) -> None:
    settings, traits, mixture = model.settings, model.method.traits, data.mixture
    if not split.classes:
        raise UsageError(f"This copy of {settings.choices.dataset} has none of the training classes.")
    if transfer.UNLABELLED in split.classes and traits.trains_on != "unlabelled":
        raise UsageError(f"method={settings.choices.method} needs labels to train on. method=self_taught does not.")
    if not (spec := training_spec(settings, model.method)):
        return
    if settings.train.compile and not spec.has_one_shape:
        raise UsageError(f"The episodes of {spec.sampler_name} differ in shape. Leave train.compile out.")
    own = [f"train_{name}" if getattr(settings.episode, f"train_{name}") else name for name in SpecKeys._fields]
    keys, is_pinned = SpecKeys(*(f"episode.{name}" for name in own)), traits.fixed_way or settings.episode.train_way
    for part in mixture.parts if mixture else [split]:
        ways = mixture.ways if mixture and not is_pinned else [spec.way]
        most = min(max(ways), len(part.classes)) if mixture and not traits.fixed_way else spec.way
        require_fit(model, data, part, replace(spec, way=most) if spec.way else spec, keys)


def require_fit(model: Model, data: Data, split: Split, spec: EpisodeSpec, keys: SpecKeys = SpecKeys()) -> None:  # noqa: B008
    if split.own_episodes and (spec.unlabelled or spec.sampler_name != BALANCED):
        raise UsageError(split.own_episodes)
    if spec.way:
        require_fitting_way(model, spec.way, keys.way)
    require_enough_examples(data.dataset, split, spec, keys)
    if split.own_episodes or not spec.has_one_shape:  # a sampler's faults show now, and not after training
        for number in range(_EPISODES_TO_TRY):
            require_fitting_way(model, draw_episodes(split, spec, 0, range(number, number + 1)).way, str(spec))


def require_fitting_way(model: Model, way: int, whose: str) -> None:
    if (fixed_way := model.method.traits.fixed_way) not in (None, way):
        raise UsageError(
            f"method={model.settings.choices.method} has a fixed head of {fixed_way} classes, so it "
            f"cannot do the {way} ways of {whose}. Train one run for each way, with episode.way={way}."
        )


def split_named(data: Data, name: str, dataset_name: str) -> Split:
    if name not in data.splits:
        hint = " `fewshot eval` tests without training." if name == "train" else ""
        raise UsageError(
            f"As it is split here, {dataset_name} has no '{name}' classes, only {' and '.join(data.splits)}."
            f"{hint}{data.dataset.hint_for_few_classes()}"
        )
    return data.splits[name]


def require_enough_examples(dataset: Dataset, split: Split, spec: EpisodeSpec, keys: SpecKeys) -> None:
    if len(split.classes) < spec.way + (distractors := spec.distractors * bool(spec.unlabelled)):
        more, or_more = (f" and {distractors} distractors", " or episode.distractors") if distractors else ("", "")
        raise UsageError(
            f"The {split.name} split has {len(split.classes)} classes, too few for {spec.way} ways{more}. "
            f"Lower {keys.way}{or_more}." + dataset.hint_for_few_classes()
        )
    needed = spec.least_of_a_class
    if small := sorted((size, name) for size, name in zip(split.sizes, split.classes, strict=True) if size < needed):
        queries, or_query = (f" and {spec.query} queries", f" or {keys.query}") if spec.query else ("", "")
        if spec.unlabelled:
            queries, or_query = f"{queries} and {spec.unlabelled} unlabelled", f"{or_query} or episode.unlabelled"
        asked, hint = (f"{spec.shot} shots{queries}", f" Lower {keys.shot}{or_query}.") if spec.way else (spec, "")
        named = first_few([f"'{name}' has {size} examples" for size, name in small])
        kind, hint = "classes" if split.targets is None else "tasks", hint + dataset.hint_for_small_classes(needed)
        raise UsageError(f"Some {split.name} {kind} are too small for {asked}: {named}.{hint}")
