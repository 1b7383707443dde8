"""The training posts, preprocessed once so that they can be counted under many masks."""

from collections.abc import Callable
from threading import RLock
from typing import Any, cast

import numpy as np

from recommender.folksonomy import Folksonomy
from recommender.methods.blend.arrays import RaggedArray
from recommender.methods.blend.inverted_index import InvertedIndex
from recommender.methods.blend.post_arrays import PostArrays
from recommender.methods.blend.tokenization import extract_terms
from recommender.methods.blend.vocabulary import Vocabulary
from recommender.structures import UNKNOWN, Bools, Floats, Ints


class Corpus:
    """Posts sorted by time. A post's id, and its index in a mask, is its index in `folksonomy`."""

    def __init__(self, folksonomy: Folksonomy, title_terms: RaggedArray | None = None) -> None:
        """`title_terms` replaces the terms of the titles, and must be in the order of time."""
        order = np.argsort(np.nan_to_num(folksonomy.times, nan=-np.inf), kind="stable")
        self.folksonomy = folksonomy = folksonomy.take(order)
        self.vocabulary = Vocabulary.from_folksonomy(folksonomy)
        self.tag_count = len(folksonomy.tags)
        if title_terms is None:
            titles = [title or "" for title in folksonomy.titles]
            title_terms = extract_terms(self.vocabulary.tokenizer.tokenize(titles))
        tag_ids = folksonomy.tag_ids.astype(np.int32)
        self.posts = PostArrays.from_columns(
            users=folksonomy.user_ids.astype(np.int32),
            resources=folksonomy.resource_ids.astype(np.int32),
            times=folksonomy.times.astype(np.float64),
            tags=RaggedArray(folksonomy.offsets.astype(np.int64), tag_ids),
            tag_terms=self.vocabulary.tag_terms[tag_ids],
            title_terms=title_terms,
        )
        self.index = InvertedIndex.from_posts(self.posts, self.tag_count)
        # A tagger is a user, or the author of one anonymous post.
        post_ids, users = np.arange(len(folksonomy)), folksonomy.user_ids
        self.taggers = np.where(users == UNKNOWN, len(folksonomy.users) + post_ids, users)
        self.posts_by_tagger = RaggedArray.from_groups(self.taggers, post_ids, 0)
        self._cache: dict[object, Any] = {}
        self._cache_lock = RLock()

    def __len__(self) -> int:
        return len(self.folksonomy)

    def count_tagger_posts(self, mask: Bools) -> Floats:
        """Return, for each post, its tagger's number of posts under `mask`, and at least 1."""
        post_counts: Floats = np.bincount(self.taggers, mask)[self.taggers].clip(1.0)
        return post_counts

    def count_later_posts(self) -> Ints:
        """Return, for each post, the number of later posts by its tagger."""
        by_tagger, counts = self.posts_by_tagger, np.empty(len(self), np.int64)
        ends = by_tagger.offsets[by_tagger.row_indices + 1]
        counts[by_tagger.items] = ends - 1 - np.arange(len(self))
        return counts

    def compute_once[T](self, function: Callable[[Corpus], T]) -> T:
        """Return `function(self)`, cached. Feature groups use it for work that needs no mask."""
        with self._cache_lock:
            if function not in self._cache:
                self._cache[function] = function(self)
            return cast(T, self._cache[function])
