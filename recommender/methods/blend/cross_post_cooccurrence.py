"""Tags that occur in different posts of one owner, which is a resource or a user."""

from typing import NamedTuple

import numpy as np

from recommender.compilation import kernel
from recommender.methods.blend.arrays import (
    RaggedArray,
    find_top_indices,
    freeze_arrays,
    get_row_tail,
    serializable,
)
from recommender.methods.blend.post_arrays import PostArrays
from recommender.methods.blend.shared_counts import SharedCounts
from recommender.methods.blend.sparse_counter import SparseCounter, count_post_tags
from recommender.structures import UNKNOWN, Floats, Ints

MAX_TAGS_PER_TAG = 80
MAX_OWNERS_PER_TAG, MAX_POSTS_PER_TAG, MAX_POSTS_PER_OWNER = 150, 1500, 30  # the latest


@serializable
class CrossPostCooccurrence(NamedTuple):
    """For each tag, the tags in the other posts of its owners, by descending weight.

    The weights are the mean of the owners' tag vectors, each normalized to unit length.
    """

    offsets: Ints
    tags: Ints
    weights: Floats

    @classmethod
    def from_counts(
        cls, counts: SharedCounts, owners: Ints, posts_by_owner: RaggedArray
    ) -> CrossPostCooccurrence:
        """`owners` holds the owner of each post."""
        counter = SparseCounter.create(counts.index.tag_count)
        offsets, tags, weights = _count_cooccurrence(
            counts.posts, counts.index.postings, owners, posts_by_owner, counter
        )
        return freeze_arrays(cls(offsets, tags.copy(), weights.copy()))  # Drop unused capacity.


@kernel()
def _count_cooccurrence(
    posts: PostArrays,
    postings: RaggedArray,
    owners: Ints,
    posts_by_owner: RaggedArray,
    counter: SparseCounter,
) -> tuple[Ints, Ints, Floats]:
    tag_count = len(counter.counts)
    offsets = np.zeros(tag_count + 1, np.int64)
    tags = np.empty(tag_count * MAX_TAGS_PER_TAG, np.int32)
    weights = np.empty(len(tags), np.float32)
    tag_slots, seen_tags = np.full(tag_count, UNKNOWN, np.int32), np.empty(tag_count, np.int32)
    votes = np.empty(tag_count, np.float32)
    last_tag_by_owner = np.full(len(posts_by_owner.offsets), UNKNOWN, np.int32)
    size = 0
    for tag in range(tag_count):
        owner_count = seen_count = 0
        for post in get_row_tail(postings, tag, MAX_POSTS_PER_TAG)[::-1]:
            owner = owners[post]
            if owner == UNKNOWN or last_tag_by_owner[owner] == tag:
                continue
            last_tag_by_owner[owner] = tag
            owner_posts = get_row_tail(posts_by_owner, owner, MAX_POSTS_PER_OWNER)
            if len(owner_posts) == 1:
                continue
            other_tags, _ = count_post_tags(counter, posts, owner_posts, UNKNOWN, post)
            total = 1
            for other in other_tags:
                total += counter.counts[other]
            for other in other_tags:
                if tag_slots[other] == UNKNOWN:
                    tag_slots[other], seen_tags[seen_count], votes[seen_count] = (
                        seen_count,
                        other,
                        0,
                    )
                    seen_count += 1
                votes[tag_slots[other]] += np.sqrt(np.float32(counter.counts[other] / total))
            owner_count += 1
            if owner_count == MAX_OWNERS_PER_TAG:
                break
        for slot in find_top_indices(votes[:seen_count], min(seen_count, MAX_TAGS_PER_TAG)):
            tags[size], weights[size] = seen_tags[slot], votes[slot] / (owner_count + 1)
            size += 1
        offsets[tag + 1] = size
        for slot in range(seen_count):
            tag_slots[seen_tags[slot]] = UNKNOWN
    return offsets, tags[:size], weights[:size]
