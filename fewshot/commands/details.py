"""What stands behind an accuracy: a row an episode, a class and a query, and a picture of mistakes."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from torchvision.utils import save_image

from fewshot.commands.experiment import Experiment
from fewshot.data.sampling import draw_episodes
from fewshot.engine.chunks import chunked
from fewshot.engine.tally import Score
from fewshot.runs import layout
from fewshot.runs.atomic import replacing
from fewshot.runs.tables import write_table

EPISODES_TO_PICTURE = 200  # the picture shows the worst among this many
_MISTAKES_SHOWN, _CLASSES_NAMED = 12, 10
_EPISODES_AT_ONCE = 256


def write_details(experiment: Experiment, scores: Sequence[Score], folder: Path) -> None:
    episodes = ((*_setting(s), index, value) for s in scores for index, value in enumerate(s.accuracies.tolist()))
    write_table(folder / layout.EPISODES, ("episode", "accuracy"), episodes)
    classes = ((*_setting(score), *row.values()) for score in scores for row in _classes(experiment, score))
    write_table(folder / layout.CLASSES, ("class", "queries", "accuracy"), classes)
    if experiment.settings.eval.per_query:
        columns = ("episode", "input", "class", "predicted", "confidence", "correct")
        write_table(folder / layout.QUERIES, columns, (row for score in scores for row in _queries(experiment, score)))
    _picture_mistakes(experiment, scores[0], folder / layout.MISTAKES)


def hardest_classes(experiment: Experiment, score: Score) -> list[dict[str, Any]]:
    return sorted(_classes(experiment, score), key=lambda row: row["accuracy"])[:_CLASSES_NAMED]


def _setting(score: Score) -> tuple[str, int, int]:
    return score.split, score.shape.way, score.shape.shot


def _classes(experiment: Experiment, score: Score) -> Iterator[dict[str, Any]]:
    names = experiment.data.splits[score.split].classes
    for name, (wrong, right) in zip(names, score.by_class.tolist(), strict=True):
        if wrong + right:
            yield {"class": name, "queries": wrong + right, "accuracy": right / (wrong + right)}


def _answered(experiment: Experiment, score: Score, episodes: range) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each query, and a support example of its class and of the class that was answered, as [episodes, queries]."""
    draw = draw_episodes(experiment.data.splits[score.split], score.shape, experiment.settings.eval.seed, episodes)
    (support, query), (support_labels, labels) = (np.hsplit(a, [draw.supports]) for a in (draw.examples, draw.labels))
    by_label = np.take_along_axis(support, support_labels.argsort(kind="stable")[:, :: score.shape.shot], axis=1)
    answers = score.answers[episodes.start : episodes.stop]
    return query, np.take_along_axis(by_label, labels, axis=1), np.take_along_axis(by_label, answers, axis=1)


def _queries(experiment: Experiment, score: Score) -> Iterator[tuple[object, ...]]:
    split, origins = experiment.data.splits[score.split], experiment.data.origins()
    files, names = [origins[row] for row in split.rows], [split.classes[label] for label in split.labels]
    for episodes in chunked(range(len(score.answers)), _EPISODES_AT_ONCE):
        answered = np.stack(_answered(experiment, score, episodes), axis=-1).tolist()
        for episode, queries in zip(episodes, answered, strict=True):
            for (query, own, chosen), confidence in zip(queries, score.confidences[episode].tolist(), strict=True):
                answer = names[chosen], round(confidence, 4), int(own == chosen)
                yield *_setting(score), episode, files[query], names[query], *answer


def _picture_mistakes(experiment: Experiment, score: Score, path: Path) -> None:
    """A column an episode, the worst first: its surest mistake, over that query's class and the one answered."""
    query, own, chosen = _answered(experiment, score, range(min(len(score.answers), EPISODES_TO_PICTURE)))
    wrong = own != chosen
    episodes = [e for e in np.argsort(-wrong.sum(1), kind="stable")[:_MISTAKES_SHOWN] if wrong[e].any()]
    if not episodes:
        return
    places = np.where(wrong, score.confidences[: len(wrong)], -1).argmax(1)[episodes]
    examples = np.concatenate([row[episodes, places] for row in (query, own, chosen)])
    loader = experiment.images
    pixels = loader.viewable(loader.inputs(experiment.data.splits[score.split], examples))
    with replacing(path) as partial:
        save_image(pixels, partial, format="png", nrow=len(episodes), pad_value=0.5)
