"""Limits on the influence of one tagger, however many posts they make."""

import numpy as np

from recommender.compilation import kernel, kernel_helper
from recommender.methods.blend.arrays import EMPTY_SLOT, RaggedArray, find_slot, freeze_arrays
from recommender.structures import UNKNOWN, Bools, Floats, Ints, compute_offsets

MAX_INFLUENCE = 2  # A tagger counts as much as this many ordinary ones, at most.
# An index keeps this multiple of the median tagger's postings, so that no tagger displaces others.
MAX_POSTING_RATIO = 16
# User normalization weighs each of a user's n posts by n ** -USER_DISCOUNT, up to MAX_INFLUENCE.
USER_DISCOUNT = 0.8
USER_SLOT_COUNT = 512


@kernel_helper
def get_normalized_weight(post_count: float) -> float:
    """Return the weight of each of a tagger's `post_count` posts in a user-normalized count."""
    return float(min(post_count**-USER_DISCOUNT, MAX_INFLUENCE / post_count))


@kernel()
def compute_normalized_weights(post_counts: Floats) -> Floats:
    weights = np.empty(len(post_counts))
    for index in range(len(weights)):
        weights[index] = get_normalized_weight(post_counts[index])
    return weights


@kernel()
def limit_postings(postings: RaggedArray, taggers: Ints, mask: Bools) -> tuple[Floats, Bools]:
    """Return each posting's weight, and whether an index keeps it. `mask` selects posts.

    In each row, a tagger's weights sum to at most `MAX_INFLUENCE` times the median tagger's
    number of postings. A row with one tagger is therefore unchanged.
    """
    weights, is_kept = (
        np.zeros(len(postings.items), np.float32),
        np.zeros(len(postings.items), np.bool_),
    )
    counts = np.zeros(2 * len(taggers), np.int32)  # by tagger
    ranks = np.zeros(2 * len(taggers), np.int32)
    taggers_above = np.zeros(len(taggers) + 1, np.int32)  # [n]: those with more than n postings
    for row in range(len(postings.offsets) - 1):
        start, end = postings.offsets[row], postings.offsets[row + 1]
        for post in postings.items[start:end]:
            if mask[post]:
                taggers_above[counts[taggers[post]]] += 1
                counts[taggers[post]] += 1
        median = 1
        while 2 * taggers_above[median] > taggers_above[0]:
            median += 1
        for entry in range(end - 1, start - 1, -1):
            tagger = taggers[postings.items[entry]]
            if mask[postings.items[entry]]:
                ranks[tagger] += 1
                weights[entry] = min(1.0, MAX_INFLUENCE * median / counts[tagger])
                is_kept[entry] = ranks[tagger] <= MAX_POSTING_RATIO * median
        for entry in range(start, end):
            tagger = taggers[postings.items[entry]]
            counts[tagger] = ranks[tagger] = taggers_above[entry - start] = 0
    return weights, is_kept


def filter_postings(postings: RaggedArray, is_kept: Bools) -> RaggedArray:
    offsets = compute_offsets(is_kept)[postings.offsets]
    return freeze_arrays(RaggedArray(offsets, postings.items[is_kept]))


@kernel()
def limit_votes(votes: Floats, post_ids: Ints, users: Ints) -> Bools:
    """Scale `votes`, by post and kind, so that a user's sum to `MAX_INFLUENCE` times their best.

    Return whether each of `post_ids` is its user's first. There must be under `USER_SLOT_COUNT`.
    """
    slots = np.full(USER_SLOT_COUNT, EMPTY_SLOT, np.int32)
    first_by_slot = np.empty(USER_SLOT_COUNT, np.int32)
    first_indices, is_first = np.empty(len(votes), np.int32), np.zeros(len(votes), np.bool_)
    totals, maxima = np.zeros(votes.shape), np.zeros(votes.shape)
    for index in range(len(votes)):
        user, first = users[post_ids[index]], index
        if user != UNKNOWN:
            slot = find_slot(slots, user)
            if slots[slot] == EMPTY_SLOT:
                slots[slot], first_by_slot[slot] = user, index
            first = first_by_slot[slot]
        first_indices[index], is_first[index] = first, first == index
        for kind in range(votes.shape[1]):
            totals[first, kind] += votes[index, kind]
            maxima[first, kind] = max(maxima[first, kind], votes[index, kind])
    for index, row in enumerate(first_indices):
        for kind in range(votes.shape[1]):
            if totals[row, kind] > MAX_INFLUENCE * maxima[row, kind]:
                votes[index, kind] *= MAX_INFLUENCE * maxima[row, kind] / totals[row, kind]
    return is_first
