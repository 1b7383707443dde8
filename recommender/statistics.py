"""The cluster jackknife, for ratios whose observations are correlated within a user."""

import math

import numpy as np

from recommender.structures import Floats, Ints

SIGNIFICANCE_LEVEL = 0.05


def compute_jackknife_influence(numerators: Floats, denominators: Floats | Ints) -> Floats:
    """Return one term per cluster. Their norm is the standard error of the ratio of the totals.

    Each array has one total per cluster. A cluster whose denominator is zero gets zero, and at
    least two must have a positive one. For a paired comparison, subtract two samples' terms.
    """
    is_counted = denominators > 0
    leave_one_out = (numerators.sum() - numerators) / (denominators.sum() - denominators)
    deviations = np.where(is_counted, leave_one_out - leave_one_out[is_counted].mean(), 0)
    return deviations * math.sqrt(1 - 1 / np.count_nonzero(is_counted))


def compute_margin_of_error(numerators: Floats, denominators: Floats | Ints) -> float:
    """Return the half-width of the 95% interval of the ratio of the totals."""
    standard_error = np.linalg.norm(compute_jackknife_influence(numerators, denominators))
    return compute_t_quantile(int(np.count_nonzero(denominators)) - 1) * float(standard_error)


def compute_t_quantile(degrees_of_freedom: float) -> float:
    """Return the critical value of Student's t for a two-sided 95% interval."""
    # This is `scipy.stats.t.ppf`, at a third of the import time.
    from scipy.special import stdtrit

    return float(stdtrit(degrees_of_freedom, 1 - SIGNIFICANCE_LEVEL / 2))
