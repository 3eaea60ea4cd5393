"""What stands behind an accuracy: a row an episode, a class and a query, and a picture of mistakes."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from torchvision.utils import save_image

from fewshot.commands.experiment import Experiment
from fewshot.data.loader import ImageLoader
from fewshot.data.sampling import WholeSet, draw_episodes
from fewshot.data.split import Split
from fewshot.engine.chunks import chunked
from fewshot.engine.tally import Score
from fewshot.runs import layout
from fewshot.runs.atomic import replacing
from fewshot.runs.tables import write_table

EPISODES_TO_PICTURE = 200  # the picture shows the worst among this many
_MISTAKES_SHOWN, _CLASSES_NAMED = 12, 10
_EPISODES_AT_ONCE = 256


def write_details(experiment: Experiment, scores: Sequence[Score], folder: Path) -> None:
    def write(name: str, columns: Sequence[str], rows_of: Callable[[Score], Iterable[Iterable[object]]]) -> None:
        tasks = any(map(_task, scores))
        rows = ((s.split, s.shape.way, s.shape.shot, *row, *[_task(s)] * tasks) for s in scores for row in rows_of(s))
        write_table(folder / name, [*columns, *["task"] * tasks], rows)

    write(layout.EPISODES, ("episode", "accuracy"), lambda score: enumerate(score.accuracies.tolist()))
    write(layout.CLASSES, ("class", "queries", "accuracy"), lambda score: map(dict.values, _classes(experiment, score)))
    if experiment.settings.eval.per_query:
        columns = ("episode", "input", "class", "predicted", "confidence", "correct")
        write(layout.QUERIES, columns, lambda score: _queries(experiment, score))
    if isinstance(experiment.inputs, ImageLoader) and not isinstance(scores[0].shape, WholeSet):
        _picture_mistakes(experiment, experiment.inputs, scores[0], folder / layout.MISTAKES)


def hardest_classes(experiment: Experiment, score: Score) -> list[dict[str, Any]]:
    return sorted(_classes(experiment, score), key=lambda row: row["accuracy"])[:_CLASSES_NAMED]


def _task(score: Score) -> str:
    return str(score.shape.described().get("task", ""))


def _split(experiment: Experiment, score: Score) -> Split | None:
    return score.shape.split if isinstance(score.shape, WholeSet) else experiment.data.splits[score.split]


def _classes(experiment: Experiment, score: Score) -> Iterator[dict[str, Any]]:
    names = split.classes if (split := _split(experiment, score)) else []
    for name, (wrong, right) in zip(names, score.by_class.tolist(), strict=True):
        if wrong + right:
            yield {"class": name, "queries": wrong + right, "accuracy": right / (wrong + right)}


def _answered(experiment: Experiment, score: Score, episodes: range) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each query, and an example of its class and of the class that was answered, as [episodes, queries]."""
    draw = draw_episodes(experiment.data.splits[score.split], score.shape, experiment.settings.eval.seed, episodes)
    query, labels = draw.examples[:, draw.supports :], draw.labels[:, draw.supports :]
    # Each label's first example, which is of the support where there is one.
    by_label = np.take_along_axis(draw.examples, (draw.labels[..., None] == np.arange(draw.way)).argmax(1), axis=1)
    answers = score.answers[episodes.start : episodes.stop]
    return query, np.take_along_axis(by_label, labels, axis=1), np.take_along_axis(by_label, answers, axis=1)


def _queries(experiment: Experiment, score: Score) -> Iterator[tuple[object, ...]]:
    if (split := _split(experiment, score)) is None:
        return
    origins, names = experiment.data.origins(split), [split.classes[label] for label in split.labels]
    if isinstance(score.shape, WholeSet):
        for origin, name, label, confidence in zip(origins, names, *score.answers, *score.confidences, strict=True):
            answer = score.shape.candidates[label]
            yield 0, origin, name, answer, round(float(confidence), 4), int(name == answer)
        return
    for episodes in chunked(range(len(score.answers)), 1 if _task(score) else _EPISODES_AT_ONCE):
        answered = np.stack(_answered(experiment, score, episodes), axis=-1).tolist()
        for episode, queries in zip(episodes, answered, strict=True):
            for (query, own, chosen), confidence in zip(queries, score.confidences[episode].tolist(), strict=True):
                answer = names[chosen], round(confidence, 4), int(own == chosen)
                yield episode, origins[query], names[query], *answer


def _picture_mistakes(experiment: Experiment, loader: ImageLoader, score: Score, path: Path) -> None:
    """A column an episode, the worst first: its surest mistake, over that query's class and the one answered."""
    query, own, chosen = _answered(experiment, score, range(min(len(score.answers), EPISODES_TO_PICTURE)))
    wrong = own != chosen
    episodes = [e for e in np.argsort(-wrong.sum(1), kind="stable")[:_MISTAKES_SHOWN] if wrong[e].any()]
    if not episodes:
        return
    places = np.where(wrong, score.confidences[: len(wrong)], -1).argmax(1)[episodes]
    examples = np.concatenate([row[episodes, places] for row in (query, own, chosen)])
    pixels = loader.viewable(loader.inputs(experiment.data.splits[score.split], examples))
    with replacing(path) as partial:
        save_image(pixels, partial, format="png", nrow=len(episodes), pad_value=0.5)
