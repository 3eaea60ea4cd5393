"""`layout=FILE`: which rows and columns a report has, in which order, and under which names."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import yaml

from fewshot.config.options import checked_options
from fewshot.errors import UsageError, did_you_mean
from fewshot.report.gather import FinishedRun
from fewshot.runs.layout import read_stored
from fewshot.terminal import condition_name

_MOST_BYTES = 2**16


@dataclass(frozen=True, kw_only=True)
class Layout:
    """Each of the three maps what to show, in its order, to its name. An empty one shows all."""

    methods: dict[str, str] = field(default_factory=dict)
    datasets: dict[str, str] = field(default_factory=dict)
    columns: dict[str, str] = field(default_factory=dict)
    caption: str = ""  # by default it names the metrics
    label: str = "fewshot"

    def chosen(self, runs: Sequence[FinishedRun]) -> Iterator[FinishedRun]:
        found = {
            "methods": {run.facts["method"] for run in runs},
            "datasets": {name for run in runs for name in _dataset_names(run.facts["dataset"])},
            "columns": {condition_name(condition._asdict()) for run in runs for condition in run.scores},
        }
        for part, known in found.items():
            if absent := [name for name in getattr(self, part) if name not in known]:
                raise UsageError(
                    f"The layout's {part} name '{absent[0]}', which no run has.{did_you_mean(absent[0], known)}"
                )
        for run in runs:
            scores = {
                key: own for key, own in run.scores.items() if _is_in(self.columns, condition_name(key._asdict()))
            }
            if (
                scores
                and _is_in(self.methods, run.facts["method"])
                and _is_in(self.datasets, self._key(run.facts["dataset"]))
            ):
                yield replace(run, scores=scores)

    def method_name(self, method: str) -> str:
        return self.methods.get(method, method)

    def dataset_name(self, dataset: str) -> str:
        return self.datasets.get(self._key(dataset), dataset)

    def method_place(self, method: str) -> tuple[int, str]:
        return _place(self.methods, method)

    def dataset_place(self, dataset: str) -> tuple[int, str]:
        return _place(self.datasets, self._key(dataset))[0], dataset

    def column_place(self, column: str) -> int:
        return _place(self.columns, column)[0]

    def _key(self, dataset: str) -> str:
        return next((name for name in _dataset_names(dataset) if name in self.datasets), dataset)


def read_layout(path: Path) -> Layout:
    try:
        if len(content := read_stored(path)) > _MOST_BYTES:
            raise UsageError(f"It has more than {_MOST_BYTES:,} bytes.")
        values = yaml.load(content, yaml.BaseLoader) or {}  # every value is text, so a name may be 1.10 or no
        if not isinstance(values, dict):
            raise UsageError("It must hold lines of 'key: value'.")
        for part in ("methods", "datasets", "columns"):
            if isinstance(names := values.get(part), list):
                values[part] = {str(name): str(name) for name in names}
            elif isinstance(names, dict):
                values[part] = {name: shown or name for name, shown in names.items()}
        return Layout(**checked_options(Layout, values))
    except (OSError, yaml.YAMLError, RecursionError, UsageError) as error:
        raise UsageError(f"Cannot read the layout {path}: {getattr(error, 'strerror', None) or error}") from error


def _dataset_names(dataset: str) -> list[str]:
    """One's own data is 'folder /path/to/photos' in a report, and may be called photos."""
    return [dataset, *[Path(dataset.partition(" ")[2]).name] * (" " in dataset)]


def _is_in(names: dict[str, str], name: str) -> bool:
    return not names or name in names


def _place(names: dict[str, str], name: str) -> tuple[int, str]:
    return list(names).index(name) if names else 0, name
