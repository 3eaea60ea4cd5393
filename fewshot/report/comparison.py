"""Paired differences between the estimates of one column."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from fewshot.metrics import Metric
from fewshot.report.pooling import Configuration, Estimate
from fewshot.stats import half_width_of_sum

_MOST_FOR_ALL_PAIRS = 100  # beyond this, only the gaps to the best are listed


@dataclass(frozen=True)
class Gap:
    metric: Metric
    size: float
    half_width: float

    @staticmethod
    def between(one: Estimate, other: Estimate, pairs: int = 1) -> "Gap":
        """On the same episodes. Each of a column's `pairs` gets an equal share of the 5% (Bonferroni)."""
        parts = [_variance_of_mean(one.values - other.values), *_variances_from_seeds(one, other)]
        return Gap(one.metric, one.value - other.value, half_width_of_sum(parts, 1 - 0.05 / pairs))

    @property
    def is_significant(self) -> bool:
        return abs(self.size) > self.half_width

    def __str__(self) -> str:
        return self.metric.shown(self.size, self.half_width, sign="+")


def _variance_of_mean(values: np.ndarray) -> tuple[float, int]:
    """With its degrees of freedom."""
    return float(values.var(ddof=1)) / len(values), len(values) - 1


def _variances_from_seeds(one: Estimate, other: Estimate) -> list[tuple[float, int]]:
    left, right = one.by_first_stage, other.by_first_stage
    if left.keys() == right.keys() and 1 < len(left) == len(one.runs) == len(other.runs):  # its variance cancels
        return [_variance_of_mean(np.array([left[stage] - right[stage] for stage in left]))]
    several = [each.by_seed.mean(1) for each in (one, other) if len(each.runs) > 1]
    if len(several) == 1:  # the single run is taken to vary as the others do
        variance, freedom = _variance_of_mean(several[0])
        return [(variance * (1 + len(several[0])), freedom)]
    return [*map(_variance_of_mean, several)]


class Comparison:
    """Pairs the largest set of estimates that share their episodes. The others stay out, as do unranked rows."""

    def __init__(self, estimates: Mapping[Configuration, Estimate]) -> None:
        by_episodes = defaultdict(list)
        for configuration, estimate in estimates.items():
            if configuration.is_ranked:
                by_episodes[estimate.episodes_id].append(configuration)
        groups = by_episodes.values()
        largest = max(groups, key=lambda group: (len(group), len(estimates[group[0]].values)), default=[])
        self.estimates, self._ranked = estimates, sum(map(len, groups))
        self.paired = dict.fromkeys(largest if len(largest) > 1 else ())
        self.best = max(self.paired, key=lambda configuration: estimates[configuration].merit, default=None)

    def gap(self, one: Configuration, other: Configuration | None) -> Gap | None:
        """All pairs count, even where only the gaps to the best are read, since the best is known only afterwards."""
        if one not in self.paired or other is None or other not in self.paired:
            return None
        return Gap.between(self.estimates[one], self.estimates[other], math.comb(len(self.paired), 2))

    def gaps(self) -> Iterator[tuple[Configuration, Configuration, Gap]]:
        few = len(self.paired) <= _MOST_FOR_ALL_PAIRS
        for one, other in combinations(self.paired, 2):
            if (few or self.best in (one, other)) and (gap := self.gap(one, other)):
                yield one, other, gap

    def is_among_the_best(self, configuration: Configuration) -> bool:
        gap = self.gap(configuration, self.best)
        return gap is not None and not gap.is_significant

    def is_unpaired(self, configuration: Configuration) -> bool:
        return self._ranked > 1 and configuration.is_ranked and configuration not in self.paired
