"""How a run is judged. Outside this package, nothing asks what tells a method its classes."""

from fewshot.data.base import Dataset
from fewshot.errors import UsageError
from fewshot.methods.base import Method, Optimiser
from fewshot.protocols.bandits import Playing
from fewshot.protocols.base import Protocol
from fewshot.protocols.clustering import Clustering
from fewshot.protocols.described_episodes import DescribedEpisodes
from fewshot.protocols.domain_adaptation import DomainAdaptation
from fewshot.protocols.episodic import Episodic
from fewshot.protocols.fixed_tasks import FixedTasks
from fewshot.protocols.joint import Joint
from fewshot.protocols.open_set import OpenSet
from fewshot.protocols.optimisation import Optimisation
from fewshot.protocols.zero_shot import CalibratedStacking, ZeroShot

# The values of `eval.protocol`, for the protocol that each extends.
_FURTHER: dict[type[Protocol], dict[str, type[Protocol]]] = {
    Episodic: {"joint": Joint, "open_set": OpenSet, "clustering": Clustering},
    ZeroShot: {"calibrated_stacking": CalibratedStacking},
}


def protocol_for(method: type[Method], dataset: Dataset, asked: str | None = None) -> type[Protocol]:
    usual = _usual(method, dataset)
    if asked and asked not in (offered := _FURTHER.get(usual, {})):
        others = f" Choose from {', '.join(offered)}." if offered else ""
        raise UsageError(f"eval.protocol={asked} does not extend the {usual.name} test of this method.{others}")
    return offered[asked] if asked else usual


def _usual(method: type[Method], dataset: Dataset) -> type[Protocol]:
    if dataset.gives_rewards != (method.classes_from == "rewards"):
        raise UsageError("dataset=bandits goes with method=rl2 or classic_bandit, and those go with no other.")
    if dataset.gives_rewards:
        return Playing
    if method.classes_from == "training":
        return DomainAdaptation
    if method.classes_from == "support and vectors":
        return DescribedEpisodes
    if method.classes_from != "support":
        return ZeroShot
    return FixedTasks if dataset.task_benchmark else Optimisation if issubclass(method, Optimiser) else Episodic
