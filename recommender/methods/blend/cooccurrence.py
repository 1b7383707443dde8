"""How often each tag occurs in the posts that have a term: another tag, or a title term."""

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
from recommender.methods.blend.tagger_influence import MAX_INFLUENCE, get_normalized_weight
from recommender.structures import UNKNOWN, Floats, Ints, compute_offsets

MAX_TAGS_PER_TAG = 100
MAX_TAGS_PER_TITLE_TERM = 40
MAX_POSTS_PER_TERM = 5000  # the latest


@serializable
class Cooccurrence(NamedTuple):
    """For each term of the inverted index, its most probable tags in descending order."""

    offsets: Ints
    tags: Ints
    probabilities: Floats  # P(tag | term), with no user counted more than MAX_INFLUENCE times
    normalized_probabilities: Floats  # user-normalized, and shrunk where users are few

    @classmethod
    def from_postings(
        cls, posts: PostArrays, postings: RaggedArray, tag_count: int, *, tag_row_count: int = 0
    ) -> Cooccurrence:
        """The first `tag_row_count` rows of `postings` are those of tags, and the rest of words."""
        offsets, post_ids = postings
        pair_counts = np.diff(compute_offsets(posts.tags.row_lengths[post_ids])[offsets])
        capacity = int(np.minimum(pair_counts, MAX_TAGS_PER_TAG).sum())
        user_count = int(posts.users.max(initial=0)) + 1
        return freeze_arrays(
            _count_cooccurrence(
                posts.tags, posts.users, postings, tag_count, tag_row_count, user_count, capacity
            )
        )


@kernel()
def _count_cooccurrence(
    post_tags: RaggedArray,
    users: Ints,
    postings: RaggedArray,
    tag_count: int,
    tag_row_count: int,
    user_count: int,
    capacity: int,
) -> Cooccurrence:
    offsets = np.zeros(len(postings.offsets), np.int64)
    tags = np.empty(capacity, np.int32)
    probabilities, normalized = np.empty(capacity, np.float32), np.empty(capacity, np.float32)
    user_post_counts = np.zeros(user_count + 1, np.int32)  # UNKNOWN indexes the extra last item.
    tag_slots, seen_tags = np.full(tag_count, UNKNOWN, np.int32), np.empty(tag_count, np.int32)
    counts, weights = np.empty(tag_count, np.float32), np.empty(tag_count, np.float32)
    size = 0
    for term in range(len(offsets) - 1):
        posts = get_row_tail(postings, term, MAX_POSTS_PER_TERM)
        for post in posts:
            user_post_counts[users[post]] += 1
        total_count, total_weight, seen_count = 0.0, 0.0, 0
        for post in posts:
            post_count = 1 if users[post] == UNKNOWN else user_post_counts[users[post]]
            count = min(1.0, MAX_INFLUENCE / post_count)
            weight = 1.0 if post_count == 1 else get_normalized_weight(post_count)
            total_count, total_weight = total_count + count, total_weight + weight
            for index in range(post_tags.offsets[post], post_tags.offsets[post + 1]):
                tag = post_tags.items[index]
                if tag == term < tag_row_count:
                    continue
                if tag_slots[tag] == UNKNOWN:
                    tag_slots[tag], seen_tags[seen_count] = seen_count, tag
                    counts[seen_count] = weights[seen_count] = 0
                    seen_count += 1
                counts[tag_slots[tag]] += count
                weights[tag_slots[tag]] += weight
        max_tags = MAX_TAGS_PER_TAG if term < tag_row_count else MAX_TAGS_PER_TITLE_TERM
        for slot in find_top_indices(weights[:seen_count], max_tags):
            tags[size] = seen_tags[slot]
            probabilities[size] = counts[slot] / total_count
            normalized[size] = weights[slot] / (total_weight + 2)
            size += 1
        offsets[term + 1] = size
        for post in posts:
            user_post_counts[users[post]] = 0
        for slot in range(seen_count):
            tag_slots[seen_tags[slot]] = UNKNOWN
    return Cooccurrence(offsets, tags[:size], probabilities[:size], normalized[:size])
