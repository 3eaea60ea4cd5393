"""The tests that have no episodes: domain adaptation's, and zero-shot learning's protocol (Xian et al. 2017).

In place of an episode, an interval or a paired gap counts each image in the first, and each class in the second.
"""

from collections.abc import Sequence

import numpy as np
from torch import Tensor

from fewshot.commands.experiment import Experiment
from fewshot.data.dataset import ImageData
from fewshot.data.sampling import WholeSet
from fewshot.data.split import Split
from fewshot.engine.tally import Score
from fewshot.engine.whole_set import answers_to, features_of
from fewshot.hashing import fingerprint
from fewshot.methods.base import EmbeddingMethod
from fewshot.reporting.statistics import harmonic_mean_by_member


def whole_set_scores(experiment: Experiment) -> list[Score]:
    splits, name = experiment.data.splits, experiment.settings.eval.split
    if experiment.method.classes_from == "training":
        return [score_by_image(experiment, splits[each]) for each in (name, f"source_{name}") if each in splits]
    return (
        [] if experiment.method.classes_from == "support" or name == "train" else _zero_shot(experiment, splits[name])
    )


def known_classes(experiment: Experiment) -> Sequence[str]:
    """Those that a classifier of the source's classes answers with."""
    earlier = experiment.origin.earlier if experiment.checkpoint else None
    return earlier.record.labelled_classes if earlier else experiment.data.splits["train"].classes


def score_by_image(experiment: Experiment, split: Split) -> Score:
    data = experiment.data
    domain = "source" if isinstance(data, ImageData) and data.holder(split) is data.source else "target"
    return _score(experiment, domain, split, embedded(experiment, split), known_classes(experiment))


def embedded(experiment: Experiment, split: Split) -> Tensor:
    assert isinstance(experiment.method, EmbeddingMethod)
    return features_of(experiment.method, experiment.loader, split)


def _zero_shot(experiment: Experiment, unseen: Split) -> list[Score]:
    features, splits = embedded(experiment, unseen), experiment.data.splits
    scores = [_score(experiment, "unseen", unseen, features, unseen.classes, unseen.class_vectors)]
    seen, earlier = splits.get("seen"), experiment.origin.earlier
    # Only where the held-out images of the seen classes really are new to the weights.
    if not seen or len(seen.classes) < 2 or set(splits["train"].classes) & set(unseen.classes):
        return scores
    if earlier and np.isin(experiment.data.ids(seen), earlier.record.met.image_ids).any():
        return scores
    if experiment.checkpoint and earlier and tuple(splits["train"].classes) != earlier.record.train.classes:
        return scores
    names = [*splits["train"].classes, *unseen.classes]
    vectors = np.vstack([splits["train"].class_vectors, unseen.class_vectors])  # type: ignore[list-item]
    of_seen = _score(experiment, "generalised seen", seen, embedded(experiment, seen), names, vectors)
    of_unseen = _score(experiment, "generalised unseen", unseen, features, names, vectors)
    shape = WholeSet(len(names), 0, len(seen) + len(unseen), "generalised harmonic mean", None, names)
    shares, nothing = harmonic_mean_by_member(of_seen.accuracies, of_unseen.accuracies), np.empty((0, 2))
    both = fingerprint([of_seen.episodes_id, of_unseen.episodes_id])
    return [*scores, of_seen, of_unseen, Score(of_seen.split, shape, shares, both, nothing, nothing, nothing)]


def _score(
    experiment: Experiment,
    task: str,
    split: Split,
    features: Tensor,
    candidates: Sequence[str],
    vectors: np.ndarray | None = None,
) -> Score:
    assert isinstance(experiment.method, EmbeddingMethod)
    answers, confidences = answers_to(experiment.method, features, len(candidates), vectors)
    right = np.array(candidates)[answers] == np.array(split.classes)[split.labels]
    by_class = np.bincount(2 * split.labels + right, minlength=2 * len(split.classes)).reshape(-1, 2)
    accuracies = right.astype(float) if vectors is None else by_class[:, 1] / split.sizes
    shape = WholeSet(len(candidates), 0, len(split), task, split, candidates)
    same_test = fingerprint([split.content_fingerprint, list(candidates), vectors is None])
    return Score(
        experiment.settings.eval.split, shape, accuracies, same_test, by_class, answers[None], confidences[None]
    )
