"""Posts as flat arrays: all the training posts, or one user's history."""

from typing import NamedTuple

import numpy as np

from recommender.compilation import kernel
from recommender.methods.blend.arrays import RaggedArray, freeze_arrays, serializable
from recommender.structures import Bools, Floats, Ints


@serializable
class PostArrays(NamedTuple):
    """Posts, oldest first."""

    users: Ints
    resources: Ints
    times: Floats
    tags: RaggedArray
    title_terms: RaggedArray
    is_in_title: Bools  # for each item of `tags`

    @classmethod
    def from_columns(
        cls,
        *,
        users: Ints,
        resources: Ints,
        times: Floats,
        tags: RaggedArray,
        tag_terms: Ints,
        title_terms: RaggedArray,
    ) -> PostArrays:
        """`tag_terms` holds each item of `tags`, hashed as one term."""
        is_in_title = _find_tags_in_titles(*freeze_arrays((tags.offsets, tag_terms, title_terms)))
        return freeze_arrays(cls(users, resources, times, tags, title_terms, is_in_title))


@kernel()
def _find_tags_in_titles(tag_offsets: Ints, tag_terms: Ints, title_terms: RaggedArray) -> Bools:
    is_in_title = np.zeros(len(tag_terms), np.bool_)
    for post in range(len(tag_offsets) - 1):
        for tag_index in range(tag_offsets[post], tag_offsets[post + 1]):
            for term_index in range(title_terms.offsets[post], title_terms.offsets[post + 1]):
                is_in_title[tag_index] |= title_terms.items[term_index] == tag_terms[tag_index]
    return is_in_title
