"""AILD: the diversity of a list of tags, measured on the sets of resources that have them."""

from itertools import pairwise

import numpy as np

from recommender.folksonomy import Folksonomy
from recommender.structures import (
    UNKNOWN,
    Floats,
    Ints,
    compute_offsets,
    find_distinct_pairs,
    gather_row_indices,
    pack_pairs,
    unpack_pairs,
)


def compute_intra_list_distance(tag_ids: Ints, sizes: Ints, train: Folksonomy) -> Floats:
    """Return the mean pairwise Jaccard distance of the first `sizes[row]` of each row of `tag_ids`.

    A list of fewer than two tags scores 0. An UNKNOWN tag is at distance 1 from any other.
    """
    left, right = np.triu_indices(tag_ids.shape[1], 1)
    is_listed = right < sizes[:, None]
    is_known = is_listed & (tag_ids[:, left] != UNKNOWN) & (tag_ids[:, right] != UNKNOWN)
    distances = is_listed.astype(np.float64)
    distances[is_known] -= _compute_jaccard(
        tag_ids[:, left][is_known], tag_ids[:, right][is_known], train
    )
    means: Floats = distances.sum(axis=1) / np.maximum(is_listed.sum(axis=1), 1)
    return means


def _compute_jaccard(first: Ints, second: Ints, train: Folksonomy) -> Floats:
    """Count each distinct pair once, by scanning the resources of its less frequent tag."""
    tags, resources = find_distinct_pairs(train.tag_ids, train.resource_ids.repeat(train.sizes))
    uses = np.bincount(tags, minlength=len(train.tags))
    starts = compute_offsets(uses)

    is_swapped = uses[first] < uses[second]
    keys = pack_pairs(np.where(is_swapped, second, first), np.where(is_swapped, first, second))
    pairs, pair_ids = np.unique(keys, return_inverse=True)
    common, rare = unpack_pairs(pairs)

    shared_counts = np.zeros(len(pairs), np.int64)
    has_common_tag = np.zeros(len(train.resources), np.bool_)
    for start, end in pairwise(np.flatnonzero(np.diff(common, prepend=-1, append=-1)).tolist()):
        common_resources = resources[starts[common[start]] : starts[common[start] + 1]]
        indices, lengths = gather_row_indices(starts, rare[start:end])
        has_common_tag[common_resources] = True
        is_shared = has_common_tag[resources[indices]]
        shared_counts[start:end] = np.add.reduceat(
            is_shared, compute_offsets(lengths)[:-1], dtype=np.int64
        )
        has_common_tag[common_resources] = False
    similarities: Floats = shared_counts / (uses[common] + uses[rare] - shared_counts)
    return similarities[pair_ids]
