"""What a figure measures. Whatever compares or prints one asks its metric."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple


@dataclass(frozen=True, order=True)
class Metric:
    name: str
    higher_is_better: bool = True
    in_percent: bool = False  # whether it is stored as a fraction, and printed in percent

    def __str__(self) -> str:
        return self.name

    @property
    def label(self) -> str:
        return self.name + " in percent" * self.in_percent + " (lower is better)" * (not self.higher_is_better)

    @property
    def scale(self) -> int:
        return 100 if self.in_percent else 1

    @property
    def key(self) -> str:
        """Under which stored files give its values, beside `value`."""
        return ACCURACY.name if self in OF_FORMAT_1 else "value"

    def merit(self, value: float) -> float:
        """Higher is better."""
        return value if self.higher_is_better else -value

    def shown(self, value: float, ci95: float | None = None, sign: str = "") -> str:
        size = max(abs(value), ci95 or 0) or 1
        decimals = 2 if self.in_percent else max(3, 2 - math.floor(math.log10(size)))
        interval = "" if ci95 is None else f" ± {self.scale * ci95:.{decimals}f}"
        return f"{self.scale * value:{sign}.{decimals}f}{interval}"

    def entries(self, value: float) -> dict[str, float]:
        return {"value": value, self.key: value}


class Figure(NamedTuple):
    metric: Metric
    value: float

    def __str__(self) -> str:
        return self.metric.shown(self.value) + "%" * self.metric.in_percent

    @property
    def merit(self) -> float:
        return self.metric.merit(self.value)


def metrics_of(results: Mapping[str, Any]) -> dict[str, Metric]:
    """By name. Results describe their own, so that a user's are read without their code."""
    return {each["name"]: Metric(**each) for each in results["metrics"]}


def in_a_heading(name: str) -> str:
    """Of a column. The field's usual metric goes without saying."""
    return "" if name == ACCURACY.name else name


ACCURACY = Metric("accuracy", in_percent=True)
AUROC = Metric("open-set AUROC", in_percent=True)
NMI = Metric("clustering NMI", in_percent=True)
LIKELIHOOD = Metric("training likelihood", in_percent=True)
REWARD = Metric("reward per pull", in_percent=True)
MSE = Metric("mse", higher_is_better=False)
# Format 1 had no other key for these, and programs read them by it.
OF_FORMAT_1 = (ACCURACY, AUROC, NMI, LIKELIHOOD, REWARD)
