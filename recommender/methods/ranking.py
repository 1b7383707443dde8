"""Top-k selection, without sorting all the scores."""

import numpy as np

from recommender.model import Query
from recommender.structures import Floats, Ints


def get_ranking_depth(query: Query, k: int) -> int:
    """Return how many tags `query` consumes from a method that chooses `k`."""
    return k if query.limit is None else query.limit


def find_top_indices(scores: Floats, count: int) -> Ints:
    """Return the indices of the `count` highest scores, best first. Ties keep their order."""
    if not 0 < count < len(scores):
        return (-scores).argsort(kind="stable")[:count]
    indices: Ints = (scores >= np.partition(scores, -count)[-count]).nonzero()[0]
    return indices[(-scores[indices]).argsort(kind="stable")[:count]]
