"""From the keys that describe episodes to an `EpisodeSpec`."""

from fewshot.config.component import own_class
from fewshot.config.schema import BALANCED, SAMPLERS, EpisodeSettings, Settings
from fewshot.data.samplers import Dirichlet, MetaDataset, SampledSpec, Sampler
from fewshot.data.sampling import EpisodeSpec
from fewshot.errors import UsageError, did_you_mean
from fewshot.methods.base import Method


def spec_of(sampler_name: str, way: int, shot: int, query: int, episode: EpisodeSettings) -> EpisodeSpec:
    unlabelled = {"unlabelled": episode.unlabelled, "distractors": episode.distractors}
    if sampler_name == BALANCED:
        return EpisodeSpec(way, shot, query, **unlabelled)
    sampler = Dirichlet(episode.concentration) if sampler_name == "dirichlet" else sampler_class(sampler_name)()
    way, shot, query = (0, 0, 0) if sampler.sets_own_shape else (way, shot, query)
    return SampledSpec(way, shot, query, sampler_name, sampler, **unlabelled)


def training_spec(settings: Settings, method: Method) -> EpisodeSpec | None:
    """None where the method does not train on episodes."""
    episode = settings.episode
    way, shot = episode.train_way or episode.way, episode.train_shot or episode.shot
    if method.traits.trains_on == "support_sets":  # they have no queries to be unbalanced
        return EpisodeSpec(way, shot, 0)
    if method.traits.trains_on == "episodes":
        return spec_of(episode.sampler, way, shot, episode.train_query or episode.query, episode)
    return None


def sampler_class(name: str) -> type[Sampler]:
    if name == "meta_dataset":
        return MetaDataset
    if "." not in name:
        hint = f"A sampler is one of {', '.join(SAMPLERS)}, or a subclass of fewshot.Sampler, as module.Class."
        raise UsageError(f"There is no sampler '{name}'.{did_you_mean(name, SAMPLERS)} {hint}")
    return own_class("sampler", name, Sampler)
