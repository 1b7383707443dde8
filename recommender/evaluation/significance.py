"""Confidence intervals and significance tests for per-case scores."""

import numpy as np

from recommender.evaluation.results import Estimate
from recommender.statistics import compute_margin_of_error
from recommender.structures import Floats, Ints


def estimate_mean(
    values: Floats, cluster_ids: Ints, minimum: float = 0, maximum: float = 1
) -> Estimate:
    """Return the mean of `values`, and a 95% interval that allows correlation within a cluster."""
    mean, sizes = float(values.mean()), np.bincount(cluster_ids)
    if np.count_nonzero(sizes) < 2:
        return Estimate(mean, None, None)
    margin = compute_margin_of_error(np.bincount(cluster_ids, values), sizes)
    return Estimate(mean, float(max(mean - margin, minimum)), float(min(mean + margin, maximum)))


def compute_kruskal_p_value(first: Floats, second: Floats) -> float:
    """Return the Kruskal-Wallis p value, or 1 where all values are equal and it is undefined."""
    from scipy.stats import kruskal  # It is slow to import, and last-post does not need it.

    if np.ptp(np.concatenate((first, second))) == 0:
        return 1.0
    return float(kruskal(first, second).pvalue)
