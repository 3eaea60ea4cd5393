"""Verification: the probability that two inputs are of one class."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy
import torch

from fewshot.errors import UsageError
from fewshot.inference.classifier import Classifier
from fewshot.inference.confidence import fit_sigmoid
from fewshot.inference.encoder import Encoder
from fewshot.modalities.reader import Example

UNCALIBRATED = "With no labelled pairs or support set, these probabilities are not calibrated: trust only their order."
_OF_EACH_CLASS, _IN_ALL = 20, 1000


@torch.no_grad()
def pair_scores(encoder: Encoder, left: Sequence[Example], right: Sequence[Example]) -> np.ndarray:
    if len(left) != len(right):
        raise UsageError(f"There are {len(left)} inputs on the left and {len(right)} on the right. Give equally many.")
    features = encoder.features([*left, *right])
    return encoder.method.same_class_logits(*features.chunk(2)).cpu().double().numpy()


@dataclass(frozen=True)
class PairCalibration:
    scale: float = 1.0
    bias: float = 0.0

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        return scipy.special.expit(self.scale * scores + self.bias)

    @staticmethod
    def of_pairs(scores: np.ndarray, are_same: np.ndarray, even_odds: bool = False) -> "PairCalibration | None":
        """None without pairs of both kinds."""
        if len(set(are_same)) < 2:
            return None
        [scale], bias = fit_sigmoid(scores[:, None], are_same, even_odds)
        return PairCalibration(scale, bias)

    @staticmethod
    @torch.no_grad()
    def of_support(classifier: Classifier) -> "PairCalibration | None":
        """On pairs of its examples, for a world in which half of all pairs are of one class."""
        support, members = classifier.support, defaultdict(list)
        for place in {example.digest: place for place, example in enumerate(support.examples)}.values():
            members[support.labels[place]].append(place)
        places = [place for own in members.values() for place in own[:_OF_EACH_CLASS]][:_IN_ALL]
        if len(places) < 2:
            return None
        features, score = support.encoded[places], classifier.method.same_class_logits
        names = [set(support.names_by_digest[support.examples[place].digest]) for place in places]
        scores = torch.cat([score(features[n].expand_as(features[:n]), features[:n]) for n in range(1, len(places))])
        are_same = np.array([not own.isdisjoint(other) for n, own in enumerate(names) for other in names[:n]])
        return PairCalibration.of_pairs(scores.cpu().double().numpy(), are_same, even_odds=True)
