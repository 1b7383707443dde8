"""An inverted index from terms to posts. Term ids number the tags first, then the title terms."""

from typing import NamedTuple

import numpy as np

from recommender.compilation import kernel, kernel_helper
from recommender.methods.blend.arrays import (
    EMPTY_SLOT,
    RaggedArray,
    find_slot,
    freeze_arrays,
    serializable,
)
from recommender.methods.blend.post_arrays import PostArrays
from recommender.structures import UNKNOWN, Floats, Ints

MAX_INPUT_TAGS = 32  # the latest
MAX_TITLE_TERMS = 64  # the first
SLOT_COUNT = 256


class QueryTerms(NamedTuple):
    """A query's input tags, or its title terms, looked up in the index."""

    keys: Ints  # tag ids, or term hashes
    term_ids: Ints  # UNKNOWN where no post has the term
    post_counts: Floats
    weights: Floats  # inverse document frequencies, normalized to sum to 1
    slots: Ints  # a hash table of `keys`
    key_indices: Ints  # the index in `keys` of each slot's key


@serializable
class InvertedIndex(NamedTuple):
    title_terms: Ints  # sorted hashes
    postings: RaggedArray  # each term's posts, oldest first
    tag_count: int
    post_count: int

    @classmethod
    def from_posts(cls, posts: PostArrays, tag_count: int) -> InvertedIndex:
        title_terms, term_indices = np.unique(posts.title_terms.items, return_inverse=True)
        term_ids = np.concatenate((posts.tags.items, tag_count + term_indices))
        post_ids = np.concatenate((posts.tags.row_indices, posts.title_terms.row_indices))
        postings = RaggedArray.from_groups(term_ids, post_ids, tag_count + len(title_terms))
        return freeze_arrays(cls(title_terms, postings, tag_count, len(posts.times)))

    def look_up_tags(self, tags: Ints) -> QueryTerms:
        tags = tags[-MAX_INPUT_TAGS:]
        term_ids = np.where(tags < self.tag_count, tags, np.int64(UNKNOWN))
        return _weigh_terms(self.postings.offsets, self.post_count, tags, term_ids)

    def look_up_title_terms(self, terms: Ints) -> QueryTerms:
        terms = terms[:MAX_TITLE_TERMS]
        indices = self.title_terms.searchsorted(terms)
        is_known = self.title_terms.searchsorted(terms, "right") > indices
        term_ids = np.where(is_known, self.tag_count + indices, UNKNOWN)
        return _weigh_terms(self.postings.offsets, self.post_count, terms, term_ids)


@kernel()
def _weigh_terms(offsets: Ints, post_count: int, keys: Ints, term_ids: Ints) -> QueryTerms:
    post_counts, weights = np.zeros(len(keys), np.float32), np.zeros(len(keys), np.float32)
    slots, key_indices = np.full(SLOT_COUNT, EMPTY_SLOT, np.int32), np.empty(SLOT_COUNT, np.int32)
    total_weight = 0.0
    for index in range(len(keys)):
        if term_ids[index] != UNKNOWN:
            post_counts[index] = offsets[term_ids[index] + 1] - offsets[term_ids[index]]
        if post_counts[index] == 0:
            term_ids[index] = UNKNOWN
        weights[index] = np.log((post_count + 4) / (post_counts[index] + 2))
        total_weight += weights[index]
        slot = find_slot(slots, keys[index])
        slots[slot], key_indices[slot] = keys[index], index
    for index in range(len(keys)):
        weights[index] /= total_weight
    return QueryTerms(keys, term_ids, post_counts, weights, slots, key_indices)


@kernel_helper
def compute_similarity(terms: QueryTerms, documents: RaggedArray, row: int) -> tuple[float, int]:
    """Return the similarity, from 0 to 1, of `terms` to a row of `documents`, and their overlap."""
    slots, key_indices, weights = terms.slots, terms.key_indices, terms.weights
    start, end = documents.offsets[row], documents.offsets[row + 1]
    shared_weight, shared_count = 0.0, 0
    for index in range(start, end):
        slot = find_slot(slots, documents.items[index])
        if slots[slot] != EMPTY_SLOT:
            shared_weight += weights[key_indices[slot]]
            shared_count += 1
    return shared_weight * np.sqrt(np.sqrt(shared_count / max(end - start, 1))), shared_count
