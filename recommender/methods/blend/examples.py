"""Training examples: real posts, turned into queries with some or all of their tags hidden.

A post's features come from counts that exclude it, or the ranker would learn from leaked labels.
Posts are held out in four ways, to match the kinds of query that a site receives.
"""

from collections.abc import Collection, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from recommender.methods.blend.corpus import Corpus
from recommender.methods.blend.description_corpus import sample_descriptions
from recommender.methods.blend.features.extractor import FeatureExtractor
from recommender.methods.blend.pre_ranker import SCORE_COLUMN, pre_rank
from recommender.methods.blend.query_encoding import (
    MAX_HISTORY_POSTS,
    EncodedQuery,
    History,
    QueryEncoder,
)
from recommender.methods.blend.tagger_influence import MAX_INFLUENCE
from recommender.structures import UNKNOWN, Bools, Floats, Ints

FOLD_COUNT = 5
# Successive folds of returning users hold out this many of each user's latest posts.
HOLDOUT_DEPTHS = 0, 2, 4, 6, 8, 12, 16, 22, 30, 40, 52, 66
MAX_UNSAMPLED_POSTS = 30  # The posts of a tagger with more are subsampled as queries.
MIN_SAMPLING_PROBABILITY = 0.08  # that a negative candidate is kept


class QueryProfile(NamedTuple):
    """The probability that a training query has each input."""

    tags: float
    title: float
    description: float
    resource: float
    user: float
    history: float  # up to the time of the query, rather than as the model stores it


TAGS_ONLY = QueryProfile(tags=1, title=0, description=0, resource=0, user=0, history=0)
NEW_USER_TAGS = QueryProfile(tags=1, title=0, description=0, resource=0, user=0.25, history=1)
NEW_USER = QueryProfile(tags=0.7, title=0.9, description=0.3, resource=0.3, user=0.25, history=1)
NEW_USER_DESCRIBED = NEW_USER._replace(tags=0.15, description=1)
FUTURE_POST = QueryProfile(tags=0.5, title=0.95, description=0.5, resource=0.4, user=1, history=0.2)
RETURNING_USER = QueryProfile(
    tags=0.35, title=0.8, description=0.5, resource=0.9, user=1, history=1
)


class Fold(NamedTuple):
    profile: QueryProfile
    train_mask: Bools
    query_posts: Ints
    rng: np.random.Generator


class Example(NamedTuple):
    """One query, and a weighted sample of its top candidates."""

    features: Floats
    labels: Bools
    weights: Floats
    input_count: int
    relevant_count: int


def plan_folds(corpus: Corpus, query_count: int, rng: np.random.Generator) -> Iterator[Fold]:
    """Yield the fewest folds that hold `query_count` queries, divided among the profiles.

    The more resources are shared, the more queries are added for returning users, which alone
    show how history and resource tags combine. Others are added for posts with descriptions.
    """
    by_tagger, post_count = corpus.posts_by_tagger, len(corpus)
    shared_fraction = 1 - len(corpus.vocabulary.resources) / post_count
    depths = HOLDOUT_DEPTHS[: 5 + int(shared_fraction * (len(HOLDOUT_DEPTHS) - 4))]
    tagger_post_counts = by_tagger.row_lengths[corpus.taggers]
    lags = corpus.count_later_posts()
    lags[lags == tagger_post_counts - 1] = HOLDOUT_DEPTHS[-1]  # A first post is never held out.
    resource_folds = rng.integers(FOLD_COUNT, size=post_count)[corpus.posts.resources]
    user_folds = rng.integers(FOLD_COUNT, size=len(by_tagger.offsets))[corpus.taggers]
    deciles = np.arange(post_count) * 10 // post_count
    is_described = np.zeros(post_count, np.bool_)
    is_described[sample_descriptions(corpus).post_ids] = True
    is_representative = _sample_representative_posts(corpus, rng)

    def subsample_taggers() -> Bools:
        return rng.random(post_count) ** 2 < MAX_UNSAMPLED_POSTS / tagger_post_counts

    def split_folds(folds: Ints, mask: Bools) -> Iterator[tuple[Bools, Bools]]:
        is_query = is_representative & mask
        return ((folds != k, (folds == k) & is_query) for k in rng.permutation(FOLD_COUNT))

    future_splits = (
        (deciles < k, (deciles >= k) & (deciles < k + 2) & subsample_taggers())
        for k in (8, 9, 7, 6, 5)
    )
    returning_splits = ((lags >= k, (lags >= j) & (lags < k)) for j, k in pairwise(depths))
    plans = (
        (TAGS_ONLY, 0.1, split_folds(resource_folds, is_representative)),
        (NEW_USER_TAGS, 0.15, split_folds(user_folds, subsample_taggers())),
        (NEW_USER, 0.25, split_folds(user_folds, subsample_taggers())),
        (NEW_USER_DESCRIBED, 0.4, split_folds(user_folds, subsample_taggers() & is_described)),
        (FUTURE_POST, 0.25, future_splits),
        (RETURNING_USER, 0.25 + shared_fraction, returning_splits),
    )
    for profile, share, masks in plans:
        remaining = int(query_count * share)
        for train_mask, query_mask in masks:
            query_posts = rng.permutation(np.flatnonzero(query_mask))[:remaining]
            remaining -= len(query_posts)
            if len(query_posts):
                yield Fold(profile, train_mask, query_posts, *rng.spawn(1))


def _sample_representative_posts(corpus: Corpus, rng: np.random.Generator) -> Bools:
    """Select the posts that may stand for anyone's, so that no tagger dominates the ranker.

    Of a tagger with unusually many posts, that is a sample of those with distinct sets of tags.
    """
    post_counts, tags = corpus.posts_by_tagger.row_lengths, corpus.posts.tags
    median = np.quantile(post_counts[post_counts > 0], 0.5, method="lower")
    limit = max(MAX_INFLUENCE * median, MAX_UNSAMPLED_POSTS)
    tag_hashes = rng.integers(2**62, size=corpus.tag_count)[tags.items]
    set_hashes = np.add.reduceat(tag_hashes, tags.offsets[:-1]) + corpus.taggers
    is_distinct = post_counts[corpus.taggers] <= limit
    is_distinct[np.unique(set_hashes, return_index=True)[1]] = True
    return is_distinct & (rng.random(len(corpus)) * corpus.count_tagger_posts(is_distinct) < limit)


def build_examples(corpus: Corpus, fold: Fold, without: Collection[str] = ()) -> list[Example]:
    extractor = FeatureExtractor.fit(corpus, without, fold.train_mask)
    examples = []
    for post in fold.query_posts.tolist():
        query, relevant_tags = sample_query(corpus, extractor.create_encoder(), post, fold)
        context = extractor.generate_candidates(query)
        top = pre_rank(context)
        features = extractor.compute_features(context, top)
        examples.append(sample_example(query, top.tags, features, relevant_tags, fold.rng))
    return examples


def sample_example(
    query: EncodedQuery, tags: Ints, features: Floats, relevant_tags: Ints, rng: np.random.Generator
) -> Example:
    """Most candidates are easy negatives, and a weighted sample of them trains as well."""
    labels = (tags == relevant_tags[:, None]).any(axis=0)
    probabilities = np.minimum(2 * features[:, SCORE_COLUMN] + MIN_SAMPLING_PROBABILITY + labels, 1)
    is_sampled = rng.random(len(probabilities)) < probabilities
    sample = features[is_sampled], labels[is_sampled], 1 / probabilities[is_sampled]
    return Example(*sample, len(query.input_tags), len(relevant_tags))


def sample_query(
    corpus: Corpus, encoder: QueryEncoder, post: int, fold: Fold
) -> tuple[EncodedQuery, Ints]:
    """Return a query with the inputs that `fold.profile` draws from `post`, and its hidden tags."""
    posts, descriptions, rng = corpus.posts, corpus.folksonomy.descriptions, fold.rng
    has = QueryProfile._make((rng.random(len(fold.profile)) < fold.profile).tolist())
    tags = rng.permutation(posts.tags.get_row(post))
    # The input may be a few of a post's tags or nearly all, so its size is uniform.
    input_count = 1 + int(rng.random() * (len(tags) - 1)) if has.tags and len(tags) > 1 else 0
    user, time = int(posts.users[post]) if has.user else UNKNOWN, float(posts.times[post])
    if has.history and user != UNKNOWN:
        user_posts = corpus.posts_by_tagger.get_row(user)
        history = History(posts, user_posts[: user_posts.searchsorted(post)][-MAX_HISTORY_POSTS:])
    else:
        history = encoder.get_stored_history(user, time, is_identified=user != UNKNOWN)
    query = encoder.build_query(
        input_tags=tags[:input_count],
        title=corpus.folksonomy.titles[post] if has.title else None,
        user=user,
        resource=int(posts.resources[post]) if has.resource else UNKNOWN,
        time=time,
        history=history,
        description=descriptions[post] if descriptions and has.description else None,
    )
    return query, tags[input_count:]
