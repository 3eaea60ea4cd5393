"""Confidence intervals around accuracies and their gaps, and how well a score tells two groups apart."""

import math
from collections.abc import Sequence

import numpy as np
import scipy


def t_quantile(coverage: float, freedom: float) -> float:
    """The t for which Student's distribution puts `coverage` of its mass between -t and t."""
    return float(scipy.special.stdtrit(freedom, (1 + coverage) / 2))


def ci95(values: np.ndarray) -> float:
    """The half-width of the 95% t interval for the mean."""
    return t_quantile(0.95, len(values) - 1) * float(values.std(ddof=1)) / math.sqrt(len(values))


def half_width_of_sum(parts: Sequence[tuple[float, int]], coverage: float) -> float:
    """Of the t interval for a sum of independent errors, each a variance with its degrees of freedom.

    The sum's degrees of freedom are Welch and Satterthwaite's.
    """
    if not (total := sum(variance for variance, _ in parts)):
        return 0.0
    return t_quantile(coverage, 1 / sum((variance / total) ** 2 / freedom for variance, freedom in parts)) * total**0.5


def harmonic_mean_by_member(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """A value for each member of two groups. Their mean is H, the harmonic mean of the groups' means.

    Each is H plus the member's effect on it, to first order, so their t interval is the delta method's for H.
    """
    one, other, members = first.mean(), second.mean(), len(first) + len(second)
    total = (one + other) or 1.0
    effects = [2 * (mean / total) ** 2 * (own - own.mean()) / len(own) for own, mean in ((first, other), (second, one))]
    return 2 * one * other / total + members * np.concatenate(effects)


def wilson_interval(successes: float, trials: float) -> tuple[float, float]:
    """The 95% interval for a share, which stays sound at few trials and at 0 or 1."""
    z = float(scipy.special.ndtri(0.975))
    centre, spread = successes + z**2 / 2, z * math.sqrt(successes * (1 - successes / trials) + z**2 / 4)
    return max(0.0, (centre - spread) / (trials + z**2)), min(1.0, (centre + spread) / (trials + z**2))


def auroc(positives: np.ndarray, negatives: np.ndarray) -> float:
    """The chance that a positive scores above a negative, with a tie counting half."""
    below = sum(np.sort(negatives).searchsorted(positives, side).mean() for side in ("left", "right"))
    return float(below) / (2 * len(negatives))


def equal_error_rate(positives: np.ndarray, negatives: np.ndarray) -> float:
    """Where the shares of missed positives and of accepted negatives cross, as the threshold rises."""
    thresholds = np.append(np.union1d(positives, negatives), np.inf)
    missed = np.sort(positives).searchsorted(thresholds) / len(positives)
    accepted = 1 - np.sort(negatives).searchsorted(thresholds) / len(negatives)
    return float(np.interp(0, missed - accepted, missed))


def harmonic_mean_by_draw(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Values whose mean is the harmonic mean of the two means, and whose spread is its own, to first order."""
    a, b = one.mean(), other.mean()
    return 2 * (b**2 * one + a**2 * other) / ((a + b) ** 2 or 1)
