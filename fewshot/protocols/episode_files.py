"""Test episodes by file name, as JSON Lines, so that another code base can score the same tasks."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from fewshot.config.schema import BALANCED
from fewshot.data.base import Data
from fewshot.data.lines import numbered_lines
from fewshot.data.sampling import Draw, EpisodeSpec, draw_episodes
from fewshot.data.split import Split
from fewshot.errors import UsageError
from fewshot.runs.overwriting import publishing, require_replaceable

FORMAT = 1
_LISTED = "listed"  # the sampler of a file that names none, where its episodes are not balanced
_MOST_EPISODES = 10**6


@dataclass(frozen=True)
class ListedSpec(EpisodeSpec):
    name: str
    draws: Sequence[Draw] = field(compare=False)

    @property
    def has_one_shape(self) -> bool:
        return len({(draw.way, draw.supports, draw.labels.size, draw.examples.size) for draw in self.draws}) == 1

    @property
    def sampler_name(self) -> str:
        return self.name

    def available(self, episodes: int) -> int:
        return len(self.draws)

    def draw(self, split: Split, seed: int, indices: range, purpose: str) -> Draw:
        return Draw.stacked([self.draws[index] for index in indices])


def write_episodes(
    path: Path, data: Data, split: Split, specs: Sequence[EpisodeSpec], episodes: int, seed: int, overwrite: bool
) -> None:
    require_replaceable(path, overwrite, key="eval.export")
    names = _example_names(data, split)
    path.parent.mkdir(parents=True, exist_ok=True)
    with publishing(path, overwrite) as partial, partial.open("w", encoding="ascii") as file:
        for spec in specs:
            for number in range(spec.available(episodes)):
                draw = draw_episodes(split, spec, seed, range(number, number + 1))
                support, query, unlabelled = np.split(draw.examples[0], [draw.supports, draw.labels.size])
                line: dict[str, Any] = {"format": FORMAT, "split": split.name, **spec.condition, "episode": number}
                line["classes"] = [split.classes[place] for place in draw.classes[0]]
                for key, examples in (("support", support), ("queries", query), ("unlabelled", unlabelled)):
                    line[key] = [names[example] for example in examples]
                line["support_labels"] = draw.labels[0, : draw.supports].tolist()
                line["query_labels"] = draw.labels[0, draw.supports :].tolist()
                file.write(json.dumps(line) + "\n")


def read_episodes(path: Path, data: Data, split: Split) -> list[ListedSpec]:
    """A spec for each way, shot and sampler in the file."""
    numbers, rows = _numbers_by_name(data, split), defaultdict(list)
    for count, (line_number, line) in enumerate(numbered_lines(path)):
        try:
            if count == _MOST_EPISODES:
                raise UsageError(f"the limit is {_MOST_EPISODES:,} episodes.")
            episode = _parsed(line)
            draw = _draw_of(episode, numbers, split)
            rows[_condition_of(episode, draw)].append(draw)
        except UsageError as error:
            raise UsageError(f"{path}, line {line_number}: {error}") from error
    if min(map(len, rows.values()), default=0) < 2:
        raise UsageError(f"{path} must hold two or more episodes of each way and shot, or there is no interval.")
    return [ListedSpec(*condition, draws) for condition, draws in rows.items()]


def _example_names(data: Data, split: Split) -> list[str]:
    """class/file, which is the same on every machine. A second file of that name has #2 after it."""
    names, met = [], Counter[str]()
    for label, own in zip(split.labels, data.short_names(split), strict=True):
        met[name := f"{split.classes[label]}/{own}"] += 1
        names.append(name if met[name] == 1 else f"{name}#{met[name]}")
    return names


def _numbers_by_name(data: Data, split: Split) -> dict[str, int]:
    """Other code bases may list a bare file name, which serves where no other example has it."""
    bare = data.short_names(split)
    counts = Counter(bare)
    numbers = {name: number for number, name in enumerate(bare) if counts[name] == 1}
    return numbers | {name: number for number, name in enumerate(_example_names(data, split))}


def _parsed(line: str) -> dict[str, Any]:
    try:
        episode = json.loads(line)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"each line must be one episode as a JSON object ({error}).") from error
    if not isinstance(episode, dict) or not {"support", "queries"} <= episode.keys():
        raise UsageError("an episode must have the lists 'support' and 'queries'.")
    if episode.get("format", FORMAT) != FORMAT:
        raise UsageError(f"it has format {episode['format']!s:.20}, and this release reads format {FORMAT}.")
    return episode


def _draw_of(episode: Mapping[str, Any], numbers: Mapping[str, int], split: Split) -> Draw:
    def examples_in(key: str) -> Iterator[int]:
        if not isinstance(names := episode.get(key, []), list) or not all(isinstance(name, str) for name in names):
            raise UsageError(f"'{key}' must be a list of names.")
        for name in names:  # a longer path may end in the name
            parts = name.replace("\\", "/").split("/")
            endings = (name, *("/".join(parts[start:]) for start in range(len(parts))))
            if (number := next((numbers[end] for end in endings if end in numbers), None)) is None:
                raise UsageError(f"the {split.name} split has no '{name:.200}'. Check dataset= and eval.split.")
            yield number

    support, query, unlabelled = (list(examples_in(key)) for key in ("support", "queries", "unlabelled"))
    if len({*support, *query, *unlabelled}) < len(support) + len(query) + len(unlabelled):
        raise UsageError("an example is in the episode twice.")
    own = split.labels[support + query].tolist()
    given = [episode.get(key) for key in ("support_labels", "query_labels")]
    labels = [list(dict.fromkeys(own)).index(place) for place in own]
    if given != [None, None]:
        labels = [label for each in given if isinstance(each, list) for label in each if type(label) is int]
    class_of = dict(zip(labels, own, strict=False))
    is_one_to_one = [class_of[label] for label in labels] == own and len(set(own)) == len(class_of)
    if not is_one_to_one or sorted(class_of) != list(range(len(class_of))):
        raise UsageError("'support_labels' and 'query_labels' must number the examples' classes from 0.")
    if len(class_of) < 2 or not query or set(labels) != set(labels[: len(support)]):
        raise UsageError("an episode needs two or more classes, a support example of each, and a query.")
    examples, classes = np.array([support + query + unlabelled]), np.array([[class_of[n] for n in sorted(class_of)]])
    return Draw(examples, np.array([labels]), np.zeros(examples.shape, np.uint64), len(support), len(class_of), classes)


def _condition_of(episode: Mapping[str, Any], draw: Draw) -> tuple[int, int, int, str]:
    way, shot, query, sampler = map(episode.get, ("way", "shot", "query", "sampler"))
    shots, queries = (
        set(np.bincount(part, minlength=draw.way).tolist()) for part in np.split(draw.labels[0], [draw.supports])
    )
    if isinstance(sampler, str) and sampler != BALANCED:
        totals = draw.way, draw.supports // draw.way, (draw.labels.size - draw.supports) // draw.way
        return *(totals if (way, shot, query) == totals else (0, 0, 0)), sampler
    return (draw.way, *shots, *queries, BALANCED) if len(shots) == len(queries) == 1 else (0, 0, 0, _LISTED)  # type: ignore[return-value]
