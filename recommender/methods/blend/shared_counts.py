"""The indexes and counts that several feature groups read."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from recommender.methods.blend.arrays import RaggedArray, freeze_arrays
from recommender.methods.blend.cooccurrence import Cooccurrence
from recommender.methods.blend.corpus import Corpus
from recommender.methods.blend.inverted_index import InvertedIndex
from recommender.methods.blend.post_arrays import PostArrays
from recommender.methods.blend.tagger_influence import (
    compute_normalized_weights,
    filter_postings,
    limit_postings,
)
from recommender.structures import UNKNOWN, Bools, Floats, Ints, find_distinct_pairs


@dataclass(frozen=True, eq=False)
class SharedCounts:
    """Counts of the posts under a mask. `posts` holds all posts, but no index leads to the rest.

    The arrays by tag have an extra last item, for tags outside the vocabulary.
    """

    posts: PostArrays
    latest_time: float | None
    posts_by_user: RaggedArray
    posts_by_resource: RaggedArray
    index: InvertedIndex
    cooccurrence: Cooccurrence
    tag_post_counts: Floats  # in `index`, which limits each tagger's postings
    tag_tagger_counts: Floats
    tag_resource_counts: Floats
    tag_normalized_shares: Floats  # the user-normalized share of posts
    tag_idf: Floats  # inverse resource frequency

    @classmethod
    def from_corpus(cls, corpus: Corpus, mask: Bools) -> Self:
        posts, vocabulary = corpus.posts, corpus.vocabulary
        post_ids = np.flatnonzero(mask)
        with_user = post_ids[posts.users[post_ids] != UNKNOWN]
        times = posts.times[post_ids]
        _, is_kept = limit_postings(corpus.index.postings, corpus.taggers, mask)
        postings = filter_postings(corpus.index.postings, is_kept)
        index = corpus.index._replace(postings=postings, post_count=len(post_ids))
        is_counted = mask[posts.tags.row_indices]
        tags, tag_posts = posts.tags.items[is_counted], posts.tags.row_indices[is_counted]

        def count_tags(tag_ids: Ints, weights: Floats | Ints | None = None) -> Floats:
            counts = np.bincount(tag_ids, weights, corpus.tag_count + 1)
            return freeze_arrays(counts.astype(np.float32))

        weights = compute_normalized_weights(corpus.count_tagger_posts(mask))
        resource_counts = count_tags(find_distinct_pairs(posts.resources[tag_posts], tags)[1])
        resource_count = int(np.count_nonzero(np.bincount(posts.resources[post_ids])))
        return cls(
            posts=posts,
            latest_time=None if np.isnan(times).all() else float(times[-1]),
            posts_by_user=RaggedArray.from_groups(
                posts.users[with_user], with_user, len(vocabulary.users)
            ),
            posts_by_resource=RaggedArray.from_groups(
                posts.resources[post_ids], post_ids, len(vocabulary.resources)
            ),
            index=index,
            cooccurrence=Cooccurrence.from_postings(
                posts, postings, corpus.tag_count, tag_row_count=corpus.tag_count
            ),
            tag_post_counts=count_tags(
                np.arange(corpus.tag_count), postings.row_lengths[: corpus.tag_count]
            ),
            tag_tagger_counts=count_tags(find_distinct_pairs(corpus.taggers[tag_posts], tags)[1]),
            tag_resource_counts=resource_counts,
            tag_normalized_shares=count_tags(tags, weights[tag_posts] / (weights[mask].sum() + 1)),
            tag_idf=freeze_arrays(np.log((resource_count + 2) / (resource_counts + 1))),
        )
