"""A reusable counter for the tags of a few posts, whose reset takes time only for those tags."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from recommender.compilation import kernel_helper
from recommender.methods.blend.post_arrays import PostArrays
from recommender.structures import UNKNOWN, Ints

MAX_DISTINCT_TAGS = 4096


class SparseCounter(NamedTuple):
    counts: NDArray[np.int16]  # by tag
    tags: Ints  # the first `size[0]` are those with a nonzero count
    size: Ints

    @classmethod
    def create(cls, tag_count: int) -> SparseCounter:
        tags = np.empty(MAX_DISTINCT_TAGS, np.int32)
        return cls(np.zeros(tag_count, np.int16), tags, np.zeros(1, np.int32))


@kernel_helper
def count_post_tags(
    counter: SparseCounter, posts: PostArrays, post_ids: Ints, skipped_user: int, skipped_post: int
) -> tuple[Ints, int]:
    """Reset `counter` and count the tags of `post_ids`. UNKNOWN skips no user, or no post.

    Return the distinct tags and the number of posts counted.
    """
    counts, tags, offsets, items = (
        counter.counts,
        counter.tags,
        posts.tags.offsets,
        posts.tags.items,
    )
    for index in range(counter.size[0]):
        counts[tags[index]] = 0
    size = post_count = 0
    for post in post_ids:
        if post != skipped_post and (skipped_user == UNKNOWN or posts.users[post] != skipped_user):
            post_count += 1
            start = offsets[post]
            for index in range(start, min(offsets[post + 1], start + MAX_DISTINCT_TAGS - size)):
                tags[size] = items[index]
                size += counts[items[index]] == 0
                counts[items[index]] += 1
    counter.size[0] = size
    return tags[:size], post_count
