"""The set of candidate tags for one query, which gives each tag a row of the feature tables."""

from typing import NamedTuple

import numpy as np

from recommender.compilation import kernel, kernel_helper
from recommender.structures import Ints

MAX_ROWS = 1024
# QUERY_ROW holds the features of the query. DISCARD_ROW receives the writes for input tags, and
# for new tags once the set is full, and is never ranked.
QUERY_ROW, DISCARD_ROW, FIRST_ROW = range(3)


class CandidateSet(NamedTuple):
    tag_by_row: Ints
    row_by_tag: Ints  # 0 for a tag that has not been added
    end_row: Ints  # one item, so that kernels can update it: the first unused row

    @classmethod
    def create(cls, tag_count: int, input_tags: Ints) -> CandidateSet:
        row_by_tag = np.zeros(tag_count, np.int32)
        row_by_tag[input_tags] = DISCARD_ROW
        return cls(np.empty(MAX_ROWS, np.int32), row_by_tag, np.array([FIRST_ROW], np.int32))

    @property
    def rows(self) -> slice:
        """The rows of all candidates."""
        return slice(FIRST_ROW, self.end_row.item())

    @property
    def tags(self) -> Ints:
        return self.tag_by_row[self.rows]


@kernel_helper
def add_candidate(candidates: CandidateSet, tag: int) -> int:
    """Return the row of `tag`, adding it to `candidates` if necessary."""
    if candidates.row_by_tag[tag] == 0:
        row = candidates.end_row[0]
        if row == MAX_ROWS:
            row = DISCARD_ROW
        else:
            candidates.tag_by_row[row] = tag
            candidates.end_row[0] += 1
        candidates.row_by_tag[tag] = row
    return int(candidates.row_by_tag[tag])


def add_candidates(candidates: CandidateSet, tags: Ints) -> Ints:
    """Return the row of each of `tags`, adding them if necessary. For groups written in NumPy."""
    return _add_candidates(candidates, tags.astype(np.int32))


@kernel()
def _add_candidates(candidates: CandidateSet, tags: Ints) -> Ints:
    rows = np.empty(len(tags), np.int32)
    for index in range(len(tags)):
        rows[index] = add_candidate(candidates, tags[index])
    return rows
