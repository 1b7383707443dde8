"""Votes of the posts whose files are nearest to the query's."""

from typing import NamedTuple

import numpy as np

from recommender.compilation import kernel
from recommender.methods.blend.arrays import RaggedArray
from recommender.methods.blend.candidates import MAX_ROWS, CandidateSet, add_candidate
from recommender.structures import Floats, Ints

# The slope of the confidence's log odds, in units of the distance from its midpoint to 1.
CONFIDENCE_SLOPE = 3


class Votes(NamedTuple):
    """By candidate row, statistics of the voting posts that have the tag."""

    share: Floats
    confidence: Floats  # that the nearest of them shows the same subject as the query
    post_count: Floats


@kernel()
def collect_votes(
    candidates: CandidateSet,
    post_tags: RaggedArray,
    post_ids: Ints,
    cosines: Floats,
    same_subject_similarity: float,
) -> Votes:
    """Add the tags of `post_ids` to `candidates`. A post's weight is its confidence squared."""
    shares, confidences = np.zeros(MAX_ROWS, np.float32), np.zeros(MAX_ROWS, np.float32)
    post_counts, total_weight = np.zeros(MAX_ROWS, np.float32), 1e-12
    for index, post in enumerate(post_ids):
        margin = (cosines[index] - same_subject_similarity) / (1 - same_subject_similarity)
        confidence = 1 / (1 + np.exp(-CONFIDENCE_SLOPE * margin))
        total_weight += confidence**2
        for item in range(post_tags.offsets[post], post_tags.offsets[post + 1]):
            row = add_candidate(candidates, post_tags.items[item])
            shares[row] += confidence**2
            confidences[row] = max(confidences[row], confidence)
            post_counts[row] += 1
    for row in range(candidates.end_row[0]):
        shares[row] /= total_weight
    return Votes(shares, confidences, post_counts)
