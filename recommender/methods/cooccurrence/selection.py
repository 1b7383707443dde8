"""Step 3: a rule computes a threshold, and the tags whose scores reach it are chosen.

Every rule takes scores that are in descending order and not all equal.
"""

import math
from collections.abc import Callable

import numpy as np

from recommender.compilation import kernel
from recommender.methods.cooccurrence import density
from recommender.structures import Floats

# Keeps rounding from splitting scores that are equal.
TOLERANCE = 1e-9
TEST_STEPS = 100
HISTOGRAM_BINS = 20


def count_chosen(scores: Floats, rule: Callable[[Floats], float]) -> int:
    """Return how many of the descending `scores` reach the threshold that `rule` returns."""
    if len(scores) == 0 or scores[-1] >= scores[0] * (1 - TOLERANCE):
        return len(scores)
    return int(np.count_nonzero(scores >= rule(scores) * (1 - TOLERANCE)))


def compute_percentage_threshold(scores: Floats, alpha: float) -> float:
    """P: return the score that is a fraction `alpha` below the best."""
    return (1 - alpha) * float(scores[0])


def compute_kernel_threshold(scores: Floats, beta: float) -> float:
    """KP: return the score with a fraction `beta` of the density's in-range mass above it."""
    return float(_solve_for_mass(scores, beta))


def statistical_test(scores: Floats) -> float:
    """ST: return the highest score above which the density's values fail a normality test."""
    return float(_find_first_rejection(scores))


def compute_regression_threshold(scores: Floats) -> float:
    """LR: return the score at which a line fitted to the histogram has a count of zero."""
    best, worst = float(scores[0]), float(scores[-1])
    width = (best - worst) / HISTOGRAM_BINS
    bins = np.minimum(((scores - worst) / width + TOLERANCE).astype(np.int64), HISTOGRAM_BINS - 1)
    # Least squares through evenly spaced bins, in integers so that a zero slope is exact.
    scaled_covariance = 2 * int(bins.sum()) - (HISTOGRAM_BINS - 1) * len(scores)
    if scaled_covariance >= 0:
        return best
    slope = 6 * scaled_covariance / (HISTOGRAM_BINS * (HISTOGRAM_BINS**2 - 1) * width)
    return min((best + worst) / 2 - len(scores) / HISTOGRAM_BINS / slope, best)


@kernel("(float64[::1], float64)")
def _solve_for_mass(scores: Floats, beta: float) -> float:
    """Use Newton's method, and bisect when a step would leave the bracket."""
    bandwidth = density.compute_bandwidth(scores)
    low, high = scores[-1], scores[0]
    target_mass = (1 - beta) * density.compute_mass_above(scores, bandwidth, high)
    target_mass += beta * density.compute_mass_above(scores, bandwidth, low)
    point = high
    while high - low > TOLERANCE / 10 * high:
        excess = density.compute_mass_above(scores, bandwidth, point) - target_mass
        slope = density.compute_density(scores, bandwidth, point)
        if abs(excess) <= TOLERANCE / 10 * point * slope:
            break
        low, high = (point, high) if excess > 0 else (low, point)
        point = point + excess / slope if abs(excess) < (high - low) * slope else (low + high) / 2
    return float(point)


@kernel()
def _is_not_normal(ascending: Floats) -> bool:
    """Run the Anderson-Darling test at level 0.01, with estimated mean and deviation."""
    size = len(ascending)
    if ascending[0] == ascending[-1]:
        return False
    mean, deviation = density.compute_mean_and_deviation(ascending)
    total = 0.0
    for position in range(size):
        z = (ascending[position] - mean) / deviation
        tail = density.compute_normal_tail(abs(z))
        below, above = (tail, 1 - tail) if z < 0 else (1 - tail, tail)
        total += (2 * position + 1) * math.log(below) + (2 * (size - position) - 1) * math.log(
            above
        )
    return -size - total / size > 1.092 / (1 + 4 / size - 25 / size**2)


@kernel("(float64[::1],)")
def _find_first_rejection(scores: Floats) -> float:
    """Each step adds two density values to the sample. Testing starts at five values."""
    bandwidth = density.compute_bandwidth(scores)
    spacing = (scores[0] - scores[-1]) / (2 * TEST_STEPS)
    ascending = np.empty(2 * TEST_STEPS + 1, np.float64)
    for index in range(len(ascending)):
        point = scores[0] - index * spacing
        height = density.compute_density(scores, bandwidth, point)
        position = index
        while position and ascending[position - 1] > height:
            ascending[position] = ascending[position - 1]
            position -= 1
        ascending[position] = height
        if index >= 4 and index % 2 == 0 and _is_not_normal(ascending[: index + 1]):
            return float(point)
    return float(scores[-1])
