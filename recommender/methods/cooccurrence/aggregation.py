"""Step 2: sum each candidate's votes from several neighbour lists into one score."""

import numpy as np

from recommender.compilation import kernel
from recommender.methods.cooccurrence.candidates import Candidates
from recommender.structures import Floats, Ints


def vote_by_similarity(candidates: Candidates, n: int) -> Floats:
    return candidates.similarities


def vote_by_rank(candidates: Candidates, n: int) -> Floats:
    """The first tag of a list gets `n` votes, whatever the length of the list."""
    return float(n) - candidates.positions


def sum_votes(tag_ids: Ints, votes: Floats) -> tuple[Ints, Floats]:
    """Return the distinct `tag_ids` and the sums of their positive `votes`, highest first.

    Ties are in order of id.
    """
    # Sorting integers is several times faster than a stable argsort, so each sort key
    # carries its index in its low bits.
    index_bits = len(tag_ids).bit_length()
    packed_tags = _pack_tag_ids(tag_ids.astype(np.int32, copy=False), index_bits)
    packed_tags.sort()
    distinct_tags, packed_sums = _sum_by_tag(packed_tags, votes, index_bits)
    packed_sums.sort()
    return _unpack_sums(distinct_tags, packed_sums, index_bits)


@kernel("(int32[::1], int64)")
def _pack_tag_ids(tag_ids: Ints, index_bits: int) -> Ints:
    packed_tags = np.empty(len(tag_ids), np.int64)
    for index, tag in enumerate(tag_ids):
        packed_tags[index] = np.int64(tag) << index_bits | index
    return packed_tags


@kernel("(int64[::1], float64[:], int64)")
def _sum_by_tag(packed_tags: Ints, votes: Floats, index_bits: int) -> tuple[Ints, Ints]:
    distinct_tags, sums = (
        np.empty(len(packed_tags), np.int32),
        np.zeros(len(packed_tags), np.float64),
    )
    size, previous = 0, -1
    for packed in packed_tags:
        tag = packed >> index_bits
        size += tag != previous
        distinct_tags[size - 1] = previous = tag
        sums[size - 1] += votes[packed & ((1 << index_bits) - 1)]
    # Positive floats sort as their bit patterns do. Dropping the low bits changes a sum by
    # about 1e-13 of its value.
    packed_sums = sums[:size].view(np.int64)
    for index in range(size):
        packed_sums[index] = -(packed_sums[index] >> index_bits << index_bits) | index
    return distinct_tags, packed_sums


@kernel("(int32[::1], int64[::1], int64)")
def _unpack_sums(distinct_tags: Ints, packed_sums: Ints, index_bits: int) -> tuple[Ints, Floats]:
    tags, sums = np.empty(len(packed_sums), np.int32), np.empty(len(packed_sums), np.int64)
    for index, packed in enumerate(packed_sums):
        tags[index] = distinct_tags[packed & ((1 << index_bits) - 1)]
        sums[index] = -(packed >> index_bits << index_bits)
    return tags, sums.view(np.float64)
