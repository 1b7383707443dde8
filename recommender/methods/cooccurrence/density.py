"""Gaussian kernel density estimation for scores in descending order."""

import math

from recommender.compilation import kernel
from recommender.structures import Floats

# Beyond this many bandwidths, a score's contribution is lost in rounding.
MAX_Z_SCORE = 8.5


@kernel()
def compute_normal_tail(z: float) -> float:
    """Return the probability that a standard normal variable exceeds `z`."""
    return math.erfc(z / math.sqrt(2)) / 2


@kernel()
def compute_mean_and_deviation(sample: Floats) -> tuple[float, float]:
    mean = float(sample.sum() / len(sample))
    sum_of_squares = 0.0
    for value in sample:
        sum_of_squares += (value - mean) ** 2
    return mean, math.sqrt(sum_of_squares / (len(sample) - 1))


@kernel()
def compute_bandwidth(scores: Floats) -> float:
    """Return the bandwidth by Scott's rule."""
    return compute_mean_and_deviation(scores)[1] * math.pow(len(scores), -0.2)


@kernel()
def compute_density(scores: Floats, bandwidth: float, point: float) -> float:
    total = 0.0
    for score in scores:
        z = (point - score) / bandwidth
        if z > MAX_Z_SCORE:
            break
        total += math.exp(-z * z / 2)
    return total / (len(scores) * bandwidth * math.sqrt(2 * math.pi))


@kernel()
def compute_mass_above(scores: Floats, bandwidth: float, point: float) -> float:
    total = 0.0
    for score in scores:
        z = (point - score) / bandwidth
        if z > MAX_Z_SCORE:
            break
        total += compute_normal_tail(z)
    return total / len(scores)
