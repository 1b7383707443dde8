"""Step 1: the candidates are the nearest neighbours of each input tag."""

from typing import NamedTuple

import numba
import numpy as np

from recommender.compilation import kernel
from recommender.structures import UNKNOWN, Floats, Ints, SparseRows

# A kernel with a signature is compiled on import instead of in the first request, and
# read-only types accept the arrays of both fitted and memory-mapped models.
_SPARSE_ROWS_TYPES = [
    numba.types.Array(dtype, 1, "C", readonly=True) for dtype in (numba.i8, numba.i4, numba.f8)
]


class Candidates(NamedTuple):
    """The concatenated neighbour lists of the input tags, without the input tags themselves."""

    tag_ids: Ints
    similarities: Floats
    positions: Ints  # within its own list, from 0
    source_tags: Ints  # the input tag that the list belongs to


def gather_candidates(neighbours: SparseRows, input_tags: list[int]) -> Candidates:
    """Positions are counted after removing `input_tags`, as in Freesound's implementation."""
    input_ids = np.array(input_tags, np.int32)
    return Candidates(
        *_concatenate_rows(neighbours.offsets, neighbours.ids, neighbours.values, input_ids)
    )


def find_closest_sources(candidates: Candidates, tags: Ints) -> list[tuple[int, int]]:
    """Return the two input tags most similar to each of `tags`, padded with UNKNOWN."""
    firsts, seconds = _find_two_closest(
        candidates.tag_ids, candidates.similarities, candidates.source_tags, tags
    ).tolist()
    return list(zip(firsts, seconds, strict=True))


@kernel((*_SPARSE_ROWS_TYPES, numba.i4[::1]))
def _concatenate_rows(
    offsets: Ints, ids: Ints, values: Floats, input_tags: Ints
) -> tuple[Ints, Floats, Ints, Ints]:
    is_input = np.zeros(len(offsets), np.bool_)
    capacity = 0
    for tag in input_tags:
        is_input[tag] = True
        capacity += offsets[tag + 1] - offsets[tag]
    tag_ids, similarities = np.empty(capacity, np.int32), np.empty(capacity, np.float64)
    positions, source_tags = np.empty(capacity, np.int32), np.empty(capacity, np.int32)
    size = 0
    for tag in input_tags:
        start = size
        for index in range(offsets[tag], offsets[tag + 1]):
            if not is_input[ids[index]]:
                tag_ids[size], similarities[size] = ids[index], values[index]
                positions[size], source_tags[size] = size - start, tag
                size += 1
    return tag_ids[:size], similarities[:size], positions[:size], source_tags[:size]


@kernel("(int32[::1], float64[::1], int32[::1], int32[::1])")
def _find_two_closest(tag_ids: Ints, similarities: Floats, source_tags: Ints, tags: Ints) -> Ints:
    closest = np.full((2, len(tags)), UNKNOWN, np.int32)
    best_similarities = np.zeros((2, len(tags)), np.float64)
    # Only the candidates' elements are read, so the rest can stay uninitialised.
    columns = np.empty(tag_ids.max() + 1 if len(tag_ids) else 0, np.int32)
    for tag in tag_ids:
        columns[tag] = UNKNOWN
    for column, tag in enumerate(tags):
        columns[tag] = column
    for index, tag in enumerate(tag_ids):
        column = columns[tag]
        if column == UNKNOWN:
            continue
        if similarities[index] > best_similarities[0, column]:
            closest[1, column], best_similarities[1, column] = (
                closest[0, column],
                best_similarities[0, column],
            )
            closest[0, column], best_similarities[0, column] = (
                source_tags[index],
                similarities[index],
            )
        elif similarities[index] > best_similarities[1, column]:
            closest[1, column], best_similarities[1, column] = (
                source_tags[index],
                similarities[index],
            )
    return closest
