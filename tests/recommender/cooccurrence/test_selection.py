"""Each rule against a reference implementation in SciPy and NumPy."""

import numpy as np
import pytest
from scipy import optimize, stats

from recommender.methods.cooccurrence import selection


def generate_scores():
    rng = np.random.default_rng(0)
    for size in (2, 3, 10, 100, 600):
        yield rng.exponential(size=size)
        yield rng.pareto(1, size=size)
        yield rng.random(size)
        yield np.append(rng.integers(1, 40, size=size) / 3, 15)
    yield np.arange(1.0, 101)
    yield np.append(np.full(500, 0.01), 1)


SCORES = [np.sort(scores)[::-1].copy() for scores in generate_scores()]
parametrize_scores = pytest.mark.parametrize("scores", SCORES, ids=len)


def compute_reference_threshold(scores):
    points = np.linspace(scores[0], scores[-1], 201)
    heights = stats.gaussian_kde(scores)(points)
    for size in range(5, 202, 2):
        z = np.sort(stats.zscore(heights[:size], ddof=1))
        logs = stats.norm.logcdf(z) + stats.norm.logsf(z[::-1])
        statistic = -size - np.arange(1, 2 * size, 2) @ logs / size
        if statistic > 1.092 / (1 + 4 / size - 25 / size**2):
            return points[size - 1]
    return scores[-1]


@parametrize_scores
def test_statistical_test_stops_at_the_first_rejection(scores):
    assert selection.statistical_test(scores) == pytest.approx(compute_reference_threshold(scores))


@parametrize_scores
@pytest.mark.parametrize("beta", [0.005, 0.01, 0.3, 0.99])
def test_kernel_percentage_leaves_beta_of_the_mass_above_it(scores, beta):
    mass, best, worst = stats.gaussian_kde(scores).integrate_box_1d, scores[0], scores[-1]
    expected = optimize.brentq(lambda t: mass(t, best) - beta * mass(worst, best), worst, best)
    assert selection.compute_kernel_threshold(scores, beta) == pytest.approx(expected, rel=1e-7)


@parametrize_scores
def test_kernel_percentage_keeps_from_the_best_to_all(scores):
    def count_chosen(beta):
        return selection.count_chosen(scores, lambda s: selection.compute_kernel_threshold(s, beta))

    assert count_chosen(0) == np.count_nonzero(scores == scores[0])
    assert count_chosen(1) == len(scores)


@parametrize_scores
def test_linear_regression_cuts_where_the_line_reaches_zero(scores):
    edges = np.linspace(scores[-1], scores[0], 21)
    counts, _ = np.histogram(np.minimum(scores + 1e-12, scores[0]), edges)
    slope, intercept = np.polyfit((edges[1:] + edges[:-1]) / 2, counts, 1)
    expected = min(-intercept / slope, scores[0]) if slope < -1e-9 else scores[0]
    assert selection.compute_regression_threshold(scores) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("scores", "count"),
    [
        ([100, 97, 97, 92, 91.5], 3),
        ([0.307, 0.244, 0.229], 1),
        ([1, 0.95 - 1e-15, 0.94], 2),
    ],
)
def test_percentage_keeps_what_is_near_the_best(scores, count):
    assert (
        selection.count_chosen(
            np.array(scores), lambda s: selection.compute_percentage_threshold(s, 0.05)
        )
        == count
    )


@pytest.mark.parametrize("scores", [[], [2.0], [0.1 + 0.2, 0.3, 0.3]])
def test_scores_with_no_spread_are_all_chosen(scores):
    assert selection.count_chosen(np.array(scores), lambda _: np.inf) == len(scores)
