"""Cutoff: choose the number of tags that maximizes the expected F-measure."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from math import exp
from typing import Self

import numpy as np

from recommender.structures import Floats, Ints

# With input tags, the number of relevant tags varies widely, and F gains most where it is low.
INPUT_SHRINKAGE = 0.6
PROBABILITY_SUM_OFFSET = 0.3
RIDGE_PENALTY = 5


@dataclass(frozen=True)
class RelevantCountModel:
    """Predicts the number of relevant tags as a power of the sum of the probabilities.

    The sum itself is too low, because some relevant tags are never candidates.
    """

    log_scale: float = 0.0
    exponent: float = 1.0

    @classmethod
    def fit(cls, probability_sums: Floats, relevant_counts: Ints) -> Self:
        """Fit a ridge regression on logarithms, which stays near the defaults on few examples."""
        logs = np.log(probability_sums + PROBABILITY_SUM_OFFSET)
        design = np.column_stack((np.ones(len(logs)), logs))
        gram = design.T @ design + RIDGE_PENALTY * np.eye(2)
        residuals = np.log(relevant_counts) - logs
        log_scale, exponent_change = np.linalg.solve(gram, design.T @ residuals).tolist()
        return cls(log_scale, 1 + exponent_change)

    def predict(self, probability_sum: float) -> float:
        base = probability_sum + PROBABILITY_SUM_OFFSET
        return float(exp(self.log_scale) * base**self.exponent)


@dataclass(frozen=True)
class Cutoff:
    without_input: RelevantCountModel = RelevantCountModel()
    with_input: RelevantCountModel = RelevantCountModel()

    def choose_count(
        self, probabilities: Sequence[float], probability_sum: float, *, has_input_tags: bool
    ) -> int:
        """Return the k that maximizes 2 * sum(probabilities[:k]) / (k + relevant count).

        `probabilities` are those of the tags that may be chosen, in descending order.
        `probability_sum` includes the other candidates.
        """
        if not probabilities:
            return 0
        expected_hits = accumulate(probabilities)
        if has_input_tags:
            relevant_count = INPUT_SHRINKAGE * self.with_input.predict(probability_sum)
        else:
            relevant_count = self.without_input.predict(probability_sum)
        relevant_count = max(relevant_count, 1)
        scores = [hits / (count + relevant_count) for count, hits in enumerate(expected_hits, 1)]
        return scores.index(max(scores)) + 1
