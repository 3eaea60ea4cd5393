import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from fewshot.reporting.statistics import ci95, t_quantile


@pytest.mark.parametrize("freedom", [1, 2, 5, 29, 599, 9_999, 1_000_000])
@pytest.mark.parametrize("coverage", [0.5, 0.95, 0.999])
def test_the_quantile_agrees_with_scipy(coverage, freedom):
    assert t_quantile(coverage, freedom) == pytest.approx(stats.t.ppf((1 + coverage) / 2, freedom), rel=1e-6)


@given(st.lists(st.integers(0, 75), min_size=2, max_size=200).filter(lambda counts: len(set(counts)) > 1))
def test_the_interval_agrees_with_scipy(counts):
    accuracies = np.array(counts) / 75
    low, high = stats.ttest_1samp(accuracies, 0).confidence_interval(0.95)
    assert ci95(accuracies) == pytest.approx((high - low) / 2, rel=1e-6)


def test_equal_episodes_have_no_interval():
    assert ci95(np.ones(10)) == 0
