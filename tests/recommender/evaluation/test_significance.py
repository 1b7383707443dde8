import numpy as np
import pytest
from scipy import stats

from recommender.evaluation.results import Estimate
from recommender.evaluation.significance import compute_kruskal_p_value, estimate_mean


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("levels", [3, 1000])
def test_kruskal_wallis_matches_scipy(seed, levels):
    rng = np.random.default_rng(seed)
    first, second = rng.integers(levels, size=80) / levels, rng.integers(levels, size=55) / levels
    second[:10] = 1
    assert compute_kruskal_p_value(first, second) == pytest.approx(
        stats.kruskal(first, second).pvalue
    )


def test_samples_of_one_value_do_not_differ():
    assert compute_kruskal_p_value(np.zeros(5), np.zeros(5)) == 1


@pytest.mark.parametrize("size", [12, 101, 2000])
def test_independent_cases_get_student_s_interval(size):
    values = np.random.default_rng(0).random(size)
    result = estimate_mean(values, np.arange(size))
    expected = stats.t.interval(0.95, size - 1, values.mean(), stats.sem(values))
    assert (result.low, result.high) == pytest.approx(expected, abs=1e-5)


def test_a_user_s_repeated_cases_do_not_narrow_the_interval():
    values, users = np.random.default_rng(0).random(30), np.arange(30)
    once, often = estimate_mean(values, users), estimate_mean(values.repeat(50), users.repeat(50))
    assert (often.low, often.high) == pytest.approx((once.low, once.high))


def test_an_interval_stays_within_the_metric_s_range():
    assert estimate_mean(np.array([0.0, 1.0]), np.arange(2)) == Estimate(0.5, 0, 1)


def test_one_user_gives_no_interval():
    assert estimate_mean(np.array([0.0, 1.0]), np.zeros(2, int)) == Estimate(0.5, None, None)
