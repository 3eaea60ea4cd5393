from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.stats import binomtest

from fewshot.stats import auroc, ci95, equal_error_rate, half_width_of_sum, t_quantile, wilson_interval


@pytest.mark.parametrize(("coverage", "freedom", "t"), [(0.5, 1, 1.0), (0.95, 10, 2.228), (0.99, 10**6, 2.576)])
def test_the_quantile_is_two_sided_as_in_printed_tables(coverage, freedom, t):
    assert t_quantile(coverage, freedom) == pytest.approx(t, abs=5e-4)


@given(st.lists(st.integers(0, 75), min_size=2, max_size=200).filter(lambda counts: len(set(counts)) > 1))
def test_the_interval_agrees_with_scipy(counts):
    accuracies = np.array(counts) / 75
    low, high = stats.ttest_1samp(accuracies, 0).confidence_interval(0.95)
    assert ci95(accuracies) == pytest.approx((high - low) / 2, rel=1e-6)


def test_equal_episodes_have_no_interval():
    assert ci95(np.ones(10)) == 0


@pytest.mark.parametrize("methods", [2, 3, 12])
def test_paired_intervals_agree_with_scipy(methods):
    accuracies = np.random.default_rng(methods).random((methods, 40))
    level = 1 - 0.05 / (methods * (methods - 1) / 2)
    half_widths = paired_half_widths(accuracies)
    for one, other in combinations(range(methods), 2):
        low, high = stats.ttest_rel(accuracies[one], accuracies[other]).confidence_interval(level)
        assert half_widths[one, other] == pytest.approx((high - low) / 2, rel=1e-6)


def paired_half_widths(values):
    coverage, episodes = 1 - 0.05 / (len(values) * (len(values) - 1) / 2), values.shape[1]
    variances = (values[:, None] - values).var(-1, ddof=1) / episodes
    return half_width_of_sum([(1, episodes - 1)], coverage) * np.sqrt(variances)


def simulated(rng, skills, episodes):
    """Episodes differ in difficulty, alike for all methods. A method's true accuracy is its skill less 0.1."""
    return rng.binomial(75, np.array(skills)[:, None] - rng.uniform(0, 0.2, episodes)) / 75


def test_the_interval_covers_the_truth_in_95_of_100():
    rng = np.random.default_rng(0)
    samples = (simulated(rng, [0.9], 100)[0] for _ in range(4000))
    assert np.mean([abs(sample.mean() - 0.8) <= ci95(sample) for sample in samples]) == pytest.approx(0.95, abs=0.01)


@pytest.mark.parametrize(("skills", "most"), [([0.9, 0.8], 0.96), ([0.9, 0.9, 0.85, 0.8, 0.7], 0.975)])
def test_all_gaps_of_a_column_are_covered_together_in_95_of_100(skills, most):
    rng, covered = np.random.default_rng(0), []
    for _ in range(4000):
        sample = simulated(rng, skills, 100)
        errors = sample.mean(1) - skills
        covered.append((abs(errors[:, None] - errors) <= paired_half_widths(sample)).all())
    assert 0.94 <= np.mean(covered) <= most


def test_wilsons_interval_is_scipys():
    for successes, trials in ((0, 3), (7, 9), (40, 40)):
        assert wilson_interval(successes, trials) == pytest.approx(
            binomtest(successes, trials).proportion_ci(method="wilson")
        )


def test_auroc_and_the_equal_error_rate_by_hand():
    positives, negatives = np.array([2.0, 4, 5, 6]), np.array([0.0, 1, 2, 4.5])
    assert auroc(positives, negatives) == (2.5 + 3 + 4 + 4) / 16
    assert equal_error_rate(positives, negatives) == 0.25
    assert (equal_error_rate(np.ones(3), np.ones(2)), equal_error_rate(np.ones(3), np.zeros(2))) == (0.5, 0)
