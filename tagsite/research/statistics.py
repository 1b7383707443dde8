"""Confidence intervals and tests for ratios of counts, with the tagger as the independent unit."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import special, stats
from scipy.sparse import csr_array

from recommender.statistics import (
    SIGNIFICANCE_LEVEL,
    compute_jackknife_influence,
    compute_t_quantile,
)
from recommender.structures import Floats, Ints

PERMUTATION_COUNT = 1999
# From this many taggers in each sample, the t test keeps its level, and is much faster.
MIN_T_TEST_TAGGERS = 250
# A smaller standard error is rounding error.
EPSILON = 1e-12
# An interval wider than this on the log scale, a factor of 20 each way, is not reported.
MAX_LOG_MARGIN = 3
TARGET_POWER = 0.8
# The assumed correlation between two credits of one tagger in an interleaving experiment.
CREDIT_CORRELATION = 0.1


class RatioSample(NamedTuple):
    """The numerator and denominator of each tagger, ordered by `tagger_ids`."""

    tagger_ids: Ints
    numerators: Floats
    denominators: Floats

    @property
    def size(self) -> int:
        """The number of taggers with a positive denominator."""
        return int(np.count_nonzero(self.denominators))

    @property
    def ratio(self) -> float:
        return float(self.numerators.sum() / self.denominators.sum())

    @property
    def influence(self) -> Floats:
        return compute_jackknife_influence(self.numerators, self.denominators)

    @property
    def standard_error(self) -> float:
        return float(np.linalg.norm(self.influence))

    @property
    def degrees_of_freedom(self) -> float:
        """Kish's effective sample size, less one. It is small if a few taggers dominate."""
        effective_size = self.denominators.sum() ** 2 / (self.denominators**2).sum()
        return max(float(effective_size) - 1, 1)


class Estimate(NamedTuple):
    value: float
    interval: tuple[float, float] | None  # 95%; None if the taggers cannot give one


class Comparison(NamedTuple):
    estimate: Estimate  # of a difference or, for interleaving, of a preference
    p_value: float


def estimate_ratio(sample: RatioSample, *, is_share: bool) -> Estimate | None:
    """Return the ratio of the totals with a jackknife interval, or None for an empty `sample`."""
    if sample.size < 2:
        return Estimate(sample.ratio, None) if sample.size else None
    ratio = sample.ratio
    if is_share and ratio in (0, 1):
        # With no variance, use the exact binomial bound on the share of taggers who would differ.
        bound = (SIGNIFICANCE_LEVEL / 2) ** (1 / sample.size)
        return Estimate(ratio, (bound, 1) if ratio else (0, 1 - bound))
    margin = compute_t_quantile(sample.degrees_of_freedom) * sample.standard_error
    if margin <= EPSILON or (not is_share and margin > MAX_LOG_MARGIN * ratio):
        return Estimate(ratio, None)
    # The ratio is skewed. On the logit or log scale, a symmetric interval keeps its coverage.
    offsets = np.array([-margin, margin])
    if is_share:
        low, high = special.expit(special.logit(ratio) + offsets / (ratio * (1 - ratio)))
    else:
        low, high = ratio * np.exp(offsets / ratio)
    return Estimate(ratio, (float(low), float(high)))


def compare_ratios(
    first: RatioSample, second: RatioSample, *, is_randomised: bool
) -> Comparison | None:
    """Estimate `second` minus `first`. Unless `is_randomised`, they may have taggers in common."""
    min_size = min(first.size, second.size)
    if min_size < 2:
        return None
    difference = second.ratio - first.ratio
    standard_error = _compute_difference_error(first, second)
    degrees_of_freedom = min(first.degrees_of_freedom, second.degrees_of_freedom)
    if is_randomised and min_size < MIN_T_TEST_TAGGERS:
        p_value = _compute_permutation_p_value(first, second)
    elif standard_error > EPSILON:
        p_value = 2 * float(stats.t.sf(abs(difference) / standard_error, degrees_of_freedom))
    else:
        # Every tagger has the same difference, so use the sign test.
        p_value = 1.0 if math.isclose(second.ratio, first.ratio) else 0.5 ** (min_size - 1)
    margin = compute_t_quantile(degrees_of_freedom) * standard_error
    interval = (difference - margin, difference + margin) if standard_error > EPSILON else None
    return Comparison(Estimate(difference, interval), p_value)


def compute_preference_p_value(sample: RatioSample) -> float:
    """Test a ratio of one half, by swapping the two teams' credits within each tagger."""
    differences = 2 * sample.numerators - sample.denominators
    differences = differences[differences != 0]
    if len(differences) < 2:
        return 1.0
    # Given one sample, this flips signs. The seed makes a page show the same value each time.
    result = stats.permutation_test(
        [differences],
        lambda values, axis: abs(values.sum(axis=axis)),
        permutation_type="samples",
        alternative="greater",
        n_resamples=PERMUTATION_COUNT,
        batch=200,
        rng=0,
    )
    return float(result.pvalue)


def compute_detectable_difference(sample: RatioSample, weights: Sequence[int]) -> float:
    """Return the difference found with TARGET_POWER if `weights` split `sample` into arms.

    It is for the control against the smallest other arm, at the strictest of Holm's levels.
    """
    shares = np.array([weights[0], min(weights[1:])]) / sum(weights)
    standard_error = sample.standard_error * math.sqrt((1 / shares).sum())
    degrees_of_freedom = max((sample.degrees_of_freedom + 1) * shares.sum() - 2, 1)
    level = SIGNIFICANCE_LEVEL / (len(weights) - 1)
    return _compute_power_factor(degrees_of_freedom, level) * standard_error


def compute_detectable_preference(credit_counts: Floats) -> float:
    """Return the distance from one half found with TARGET_POWER, given each tagger's credits."""
    variances = credit_counts * (1 + (credit_counts - 1) * CREDIT_CORRELATION) / 4
    standard_error = math.sqrt(variances.sum()) / float(credit_counts.sum())
    degrees_of_freedom = max(variances.sum() ** 2 / (variances**2).sum() - 1, 1)
    return _compute_power_factor(degrees_of_freedom, SIGNIFICANCE_LEVEL) * standard_error


def apply_holm_correction(p_values: Sequence[float]) -> list[float]:
    """Return `p_values` adjusted to control the family-wise error rate."""
    order = np.argsort(p_values)
    scaled = np.array(p_values)[order] * np.arange(len(order), 0, -1)
    return list(np.maximum.accumulate(scaled).clip(max=1)[order.argsort()].tolist())


def compute_sample_ratio_p_value(tagger_counts: Sequence[int], weights: Sequence[int]) -> float:
    """Run Pearson's test of the arms' `tagger_counts` against their `weights`."""
    if not sum(tagger_counts):
        return 1.0
    expected = np.array(weights) * sum(tagger_counts) / sum(weights)
    return float(stats.chisquare(tagger_counts, expected).pvalue)


def format_p_value(p_value: float) -> str:
    return "p < 0.001" if p_value < 0.001 else f"p = {p_value:.3f}"


def _compute_power_factor(degrees_of_freedom: float, level: float) -> float:
    """Return how many standard errors a two-sided t test finds with TARGET_POWER."""
    return float(stats.t.ppf([1 - level / 2, TARGET_POWER], degrees_of_freedom).sum())


def _compute_difference_error(first: RatioSample, second: RatioSample) -> float:
    _, first_indices, second_indices = np.intersect1d(
        first.tagger_ids, second.tagger_ids, assume_unique=True, return_indices=True
    )
    first_terms, second_terms = first.influence, second.influence
    first_terms[first_indices] -= second_terms[second_indices]
    second_terms[second_indices] = 0
    return math.sqrt((first_terms**2).sum() + (second_terms**2).sum())


def _compute_permutation_p_value(first: RatioSample, second: RatioSample) -> float:
    """Return the share of reassignments of the taggers whose t statistic is at least as large.

    The statistic depends on five sums, so one sparse product evaluates every permutation.
    """
    smaller, larger = sorted((first, second), key=lambda sample: len(sample.tagger_ids))
    numerators = np.concatenate((smaller.numerators, larger.numerators))
    denominators = np.concatenate((smaller.denominators, larger.denominators))
    moments = np.column_stack(
        (numerators, denominators, numerators**2, numerators * denominators, denominators**2)
    )
    sums = _draw_subsets(len(smaller.tagger_ids), len(numerators)) @ moments
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio, variance = _compute_ratio_and_variance(sums)
        other_ratio, other_variance = _compute_ratio_and_variance(moments.sum(axis=0) - sums)
        t = np.nan_to_num(abs(ratio - other_ratio) / np.sqrt(variance + other_variance + EPSILON))
    return float((t >= t[0] * (1 - 1e-6)).mean())


def _compute_ratio_and_variance(sums: Floats) -> tuple[Floats, Floats]:
    numerator, denominator, numerator_squares, products, denominator_squares = sums.T
    ratio = numerator / denominator
    squared_residuals = numerator_squares - 2 * ratio * products + ratio**2 * denominator_squares
    return ratio, squared_residuals.clip(min=0) / denominator**2


@lru_cache(maxsize=5)
def _draw_subsets(subset_size: int, population_size: int) -> csr_array:
    """Return an indicator row for the observed subset, then one for each seeded random subset."""
    rng = np.random.default_rng(0)
    subsets = [np.arange(subset_size)]
    subsets += [rng.choice(population_size, subset_size, False) for _ in range(PERMUTATION_COUNT)]
    offsets = subset_size * np.arange(len(subsets) + 1)
    shape = len(subsets), population_size
    return csr_array((np.ones(offsets[-1]), np.concatenate(subsets), offsets), shape)
