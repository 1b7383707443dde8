"""Each tag's nearest neighbours, computed without a tag-by-tag matrix."""

import os
from concurrent.futures import ThreadPoolExecutor
from typing import Literal

import numpy as np
from scipy.sparse import csc_array, csr_array

from recommender.compilation import kernel
from recommender.structures import Floats, Ints, SparseRows, compute_offsets

Similarity = Literal["cosine", "jaccard", "cooccurrence"]
COSINE, JACCARD, COOCCURRENCE = range(3)
MEASURES = {"cosine": COSINE, "jaccard": JACCARD, "cooccurrence": COOCCURRENCE}


def find_most_similar(resource_tags: csr_array, similarity: Similarity, n: int) -> SparseRows:
    """Return the `n` nearest neighbours of each tag, best first. Ties go to the lower id."""
    by_tag = resource_tags.tocsc()
    columns, rows = _get_index_arrays(by_tag), _get_index_arrays(resource_tags)
    # A rare tag has fewer than n neighbours, so its row can be shorter.
    max_neighbour_counts = by_tag.T @ np.diff(resource_tags.indptr).astype(np.int64)
    offsets = compute_offsets(np.minimum(max_neighbour_counts, n))
    ids, values = np.full(offsets[-1], -1, np.int32), np.zeros(offsets[-1])
    thread_count = os.cpu_count() or 1

    def fill_rows(first_tag: int) -> None:
        _fill_neighbour_lists(
            *columns, *rows, MEASURES[similarity], first_tag, thread_count, offsets, ids, values
        )

    with ThreadPoolExecutor(thread_count) as pool:
        list(pool.map(fill_rows, range(thread_count)))
    is_filled = ids >= 0
    return SparseRows(compute_offsets(is_filled)[offsets], ids[is_filled], values[is_filled])


def _get_index_arrays(matrix: csr_array | csc_array) -> tuple[Ints, Ints]:
    # Unsigned indices spare the kernel a check for negative ones.
    return matrix.indptr.astype(np.uint32), matrix.indices.astype(np.uint32)


@kernel(inline="always")
def _compute_similarity(measure: int, shared_count: float, uses_a: float, uses_b: float) -> float:
    if measure == COSINE:
        # A single division of integers keeps equal cosines exactly equal.
        return float(np.sqrt(shared_count * shared_count / (uses_a * uses_b)))
    if measure == JACCARD:
        return shared_count / (uses_a + uses_b - shared_count)
    return shared_count


@kernel()
def _fill_neighbour_lists(
    tag_offsets: Ints,
    resource_ids: Ints,
    resource_offsets: Ints,
    tag_ids: Ints,
    measure: int,
    first_tag: int,
    step: int,
    offsets: Ints,
    ids: Ints,
    values: Floats,
) -> None:
    tag_count = len(tag_offsets) - 1
    shared_counts = np.zeros(tag_count, np.int32)
    seen_tags = np.empty(tag_count + 1, np.uint32)
    for tag in range(first_tag, tag_count, step):
        seen_count = 0
        resources = resource_ids[tag_offsets[tag] : tag_offsets[tag + 1]]
        # A separate loop lets the CPU overlap these scattered reads.
        starts, ends = resource_offsets[resources], resource_offsets[1:][resources]
        for index in range(len(resources)):
            for position in range(starts[index], ends[index]):
                other = tag_ids[position]
                seen_tags[seen_count] = other
                seen_count += shared_counts[other] == 0
                shared_counts[other] += 1

        uses = float(tag_offsets[tag + 1] - tag_offsets[tag])
        best_ids, best_scores = (
            ids[offsets[tag] : offsets[tag + 1]],
            values[offsets[tag] : offsets[tag + 1]],
        )
        size = 0
        for other in seen_tags[:seen_count]:
            other_uses = float(tag_offsets[other + 1] - tag_offsets[other])
            score = _compute_similarity(measure, float(shared_counts[other]), uses, other_uses)
            shared_counts[other] = 0
            if other != tag:
                size = _insert_sorted(best_ids, best_scores, size, other, score)


@kernel(inline="always")
def _insert_sorted(ids: Ints, scores: Floats, size: int, tag: int, score: float) -> int:
    """Insert `tag` into a bounded sorted list of `size` elements, and return the new size."""
    index = size
    while index and (
        scores[index - 1] < score or (scores[index - 1] == score and ids[index - 1] > tag)
    ):
        if index < len(ids):
            ids[index], scores[index] = ids[index - 1], scores[index - 1]
        index -= 1
    if index < len(ids):
        ids[index], scores[index] = tag, score
    return min(size + 1, len(ids))
