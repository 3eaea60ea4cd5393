"""The interval around a mean accuracy."""

import math

import numpy as np


def t_quantile(coverage: float, freedom: int) -> float:
    """The t for which Student's distribution puts `coverage` of its mass between -t and t.

    With t = sqrt(freedom) tan(a), the density of the angle a is proportional to cos(a)^(freedom - 1), which is
    smooth and bounded, so the trapezoid rule integrates it to about nine digits.
    """
    angles = np.linspace(0, min(math.pi / 2, 12 / math.sqrt(freedom)), 200_001)  # no mass lies further out
    density = np.cos(angles) ** (freedom - 1)
    mass = np.cumsum(density) - (density + density[0]) / 2
    return math.sqrt(freedom) * math.tan(np.interp(coverage * mass[-1], mass, angles))


def ci95(values: np.ndarray) -> float:
    """The half-width of the 95% t interval for the mean."""
    return t_quantile(0.95, len(values) - 1) * float(values.std(ddof=1)) / math.sqrt(len(values))
