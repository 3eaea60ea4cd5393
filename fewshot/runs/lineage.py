"""What made a run's weights. A run is found again, its features are cached and its seeds are pooled by this."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

_ROUNDING = 1e-3
_ON_OTHER_HARDWARE = 3e-2  # an inner loop makes much of a little rounding


@dataclass(frozen=True, kw_only=True)
class Lineage:
    """Beside the run's own settings. A test of a run has that run's. None stands for what a release did not record."""

    data: str  # the fingerprint of what it was trained on
    seeds: tuple[int, ...]  # its own, then those of the stages before it
    parent: str = ""  # the `name` of the stage before it
    own_code: str = ""  # a fingerprint of the user's classes
    built_in_code: str | None = None  # and of the files of our method and backbone
    outside_weights: str | None = None  # and of weights from elsewhere, with the files that say how they are read
    name: str | None = None  # stands for all this and the settings, but not for the seeds


@dataclass(frozen=True, kw_only=True)
class Behaviour:
    """What a model makes of a few fixed inputs. No list of what to hash is complete, and this shows what it missed."""

    hardware: str
    outputs: dict[str, list[float]]  # by what was computed

    def differences(self, other: "Behaviour") -> list[str]:
        """Among the outputs that both have. What takes random numbers is named after its kind of device."""
        tolerance = _ROUNDING if self.hardware == other.hardware else _ON_OTHER_HARDWARE
        shared = self.outputs.keys() & other.outputs.keys()
        return sorted(name for name in shared if not are_close(self.outputs[name], other.outputs[name], tolerance))


def are_close(one: Sequence[float], other: Sequence[float], tolerance: float = _ROUNDING) -> bool:
    return len(one) == len(other) and math.dist(one, other) <= tolerance * math.hypot(*one)
