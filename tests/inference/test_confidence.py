import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional as F

from fewshot.inference.confidence import Rank, Sigmoids, Softmax, fit_sigmoid, rejection_threshold
from fewshot.inference.held_out import small_folds, spare_examples
from fewshot.inference.support import Known, SupportSet


@pytest.mark.parametrize("scale", [0.01, 1, 300])
def test_the_temperature_that_made_the_labels_is_found(scale):
    logits = 2 * torch.randn(4000, 5, dtype=torch.float64)
    truth = F.one_hot(torch.multinomial(logits.softmax(-1), 1)[:, 0]).bool()
    assert Softmax.fitted(logits / scale, truth, 0).scale == pytest.approx(scale, rel=0.06)


def test_without_a_mistake_the_confidence_is_that_of_the_rule_of_succession():
    """Eight right answers at one margin: the doubt is 1/10 in the targets, and again in the answer."""
    logits, truth = torch.tensor([[1.0, 0]] * 8, dtype=torch.float64), torch.tensor([[True, False]] * 8)
    fitted = Softmax.fitted(logits, truth, 0.1)
    assert fitted.scale == pytest.approx(math.log(0.95 / 0.05), rel=1e-3)
    assert fitted(1000 * logits)[0].tolist() == pytest.approx([0.95, 0.05])


@given(st.integers(0, 2**31), st.integers(1, 9), st.integers(2, 5), st.sampled_from([Softmax, Sigmoids]))
def test_calibration_never_changes_the_best_class(seed, examples, classes, kind):
    torch.manual_seed(seed)
    logits = torch.randn(examples, classes, dtype=torch.float64)
    probabilities = kind.fitted(logits, F.one_hot(torch.randint(classes, [examples]), classes).bool(), 0.2)(logits)
    assert probabilities.argmax(-1).equal(logits.argmax(-1))
    assert 0 < probabilities.min() <= probabilities.max() < 1


def test_a_sigmoid_recovers_its_odds_and_can_be_given_even_ones():
    chance = np.random.default_rng(0)
    is_positive = chance.random(20_000) < 0.1
    scores = (chance.normal(size=20_000) + 2 * is_positive)[:, None]  # the log odds are 2 x - 2 + log(1/9)
    for even, prior in ((False, math.log(1 / 9)), (True, 0)):
        [slope], bias = fit_sigmoid(scores, is_positive, even)
        assert (slope, bias) == pytest.approx((2, prior - 2), abs=0.15)


def test_the_threshold_loses_the_share_that_was_asked_for():
    lost = [rejection_threshold(scores, 0.1) for scores in torch.rand(3000, 39)]  # of uniform scores
    assert np.mean(lost) == pytest.approx(0.1, abs=0.005)


def test_several_labels_and_one_class():
    assert Sigmoids(1, 1, 0, 0).answer([0.9, 0.6, 0.2]) == (2, pytest.approx(0.9 * 0.6 * 0.8))
    assert Rank([1.0, 2.0])(torch.tensor([[0.0], [1.5], [3.0]])).tolist() == [[0.25], [0.5], [0.75]]


@given(st.lists(st.integers(1, 120), min_size=1, max_size=6))
def test_folds_hold_each_spare_example_once_and_empty_no_class(shots):
    examples = [Known(str(label), "", f"{label} {n}") for label, count in enumerate(shots) for n in range(count)]
    folds = small_folds(spare_examples(SupportSet(examples, torch.empty(0)), several_labels=False))
    spare = [place for place, each in enumerate(examples) if shots[int(each.class_name)] > 1]
    assert sorted(place for fold in folds for place in fold) == spare
    assert all(
        len({each.class_name for at, each in enumerate(examples) if at not in fold}) == len(shots) for fold in folds
    )
