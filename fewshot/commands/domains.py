"""Where the source's and the target's features lie, for the report to plot."""

from collections.abc import Sequence

import numpy as np

from fewshot.commands.experiment import Experiment
from fewshot.commands.whole_sets import embedded
from fewshot.engine.tally import Score
from fewshot.runs.tables import Point

_MOST_OF_EACH = 500


def points_of_domains(experiment: Experiment, scores: Sequence[Score]) -> list[Point]:
    """Some examples of each, on the first two principal components of all of them."""
    splits = experiment.data.splits
    if experiment.method.classes_from != "training" or not experiment.settings.source:
        return []
    tested = scores[0].split
    source = splits.get(f"source_{tested}", splits[tested])
    target = splits[tested] if f"source_{tested}" in splits else splits.get("target")
    if target is None:
        return []
    labels, features = [], []
    for domain, whole in (("source", source), ("target", target)):
        chosen = np.arange(len(whole)) % -(-len(whole) // _MOST_OF_EACH) == 0
        labels += [(domain, whole.classes[label]) for label in whole.labels[chosen]]
        features.append(embedded(experiment, whole).cpu().numpy()[chosen])
    centred = np.vstack(features) - np.vstack(features).mean(0)
    left, lengths, _ = np.linalg.svd(centred, full_matrices=False)
    places = np.pad(left * lengths, ((0, 0), (0, 1)))[:, :2].tolist()
    return [Point(*label, round(x, 4), round(y, 4)) for label, (x, y) in zip(labels, places, strict=True)]
