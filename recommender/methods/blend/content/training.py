"""Training queries for the content stage, from posts that are held out of all counts."""

from collections.abc import Collection, Iterator
from math import ceil

import numpy as np

from recommender.methods.blend.content.features import ContentExtractor, ContentQuery
from recommender.methods.blend.corpus import Corpus
from recommender.methods.blend.examples import (
    FOLD_COUNT,
    NEW_USER,
    RETURNING_USER,
    Example,
    Fold,
    QueryProfile,
    sample_example,
    sample_query,
)
from recommender.methods.blend.features.extractor import FeatureExtractor
from recommender.methods.blend.pre_ranker import pre_rank
from recommender.methods.blend.ranker import Ranker
from recommender.structures import Bools, Ints

QUERY_COUNT = 6000
MAX_QUERIES_PER_POST = 2
NEW_USER_SHARE = 0.75
# A file often comes before any tag, and with a name that says nothing.
NEW_USER_WITH_FILE = NEW_USER._replace(tags=0.25, title=0.35)
RETURNING_USER_WITH_FILE = RETURNING_USER._replace(tags=0.35, title=0.6)
# Returning users' folds hold out the posts after these quantiles of each user's posts.
HOLDOUT_QUANTILES = 0.5, 0.75


def plan_folds(corpus: Corpus, post_ids: Ints, rng: np.random.Generator) -> Iterator[Fold]:
    """Yield folds whose queries are among `post_ids`, which must be ascending."""
    taggers = corpus.taggers[post_ids]
    by_tagger = np.argsort(taggers, kind="stable")
    positions = np.empty(len(post_ids), np.int64)  # among the tagger's posts in `post_ids`
    positions[by_tagger] = np.arange(len(post_ids)) - taggers[by_tagger].searchsorted(
        taggers[by_tagger]
    )
    post_counts = np.bincount(taggers)[taggers]

    def create_fold(profile: QueryProfile, is_held_out: Bools, query_count: float) -> Fold:
        is_query = np.zeros(len(corpus), np.bool_)
        is_query[post_ids[is_held_out]] = True
        # Other posts on a held-out resource have the same file, and so are held out too.
        train_mask = ~np.isin(corpus.posts.resources, corpus.posts.resources[is_query])
        rounds = [rng.permutation(post_ids[is_held_out]) for _ in range(MAX_QUERIES_PER_POST)]
        return Fold(profile, train_mask, np.concatenate(rounds)[: int(query_count)], *rng.spawn(1))

    # A tagger who has much of the collection is split, so that every fold leaves posts to count.
    blocks = positions // ceil(len(post_ids) / FOLD_COUNT)
    user_folds = (rng.permutation(taggers.max() + 1)[taggers] + blocks) % FOLD_COUNT
    for fold in range(FOLD_COUNT):
        query_count = QUERY_COUNT * NEW_USER_SHARE / FOLD_COUNT
        yield create_fold(NEW_USER_WITH_FILE, user_folds == fold, query_count)
    for quantile in HOLDOUT_QUANTILES:
        query_count = QUERY_COUNT * (1 - NEW_USER_SHARE) / len(HOLDOUT_QUANTILES)
        yield create_fold(
            RETURNING_USER_WITH_FILE, positions >= quantile * post_counts, query_count
        )


def build_examples(
    corpus: Corpus,
    fold: Fold,
    content: ContentExtractor,
    text_ranker: Ranker,
    without: Collection[str],
) -> list[Example]:
    """`content` must have been fitted under `fold.train_mask`."""
    extractor, index = FeatureExtractor.fit(corpus, without, fold.train_mask), content.index
    examples = []
    for post in fold.query_posts.tolist():
        encoder = extractor.create_encoder()
        query, relevant_tags = sample_query(corpus, encoder, post, fold)
        context = extractor.generate_candidates(query)
        top = pre_rank(context)
        probabilities = text_ranker.predict_probabilities(extractor.compute_features(context, top))
        [vector] = index.vectors.dequantize(index.post_ids.searchsorted([post]))
        history = index.compare_posts(vector, query.history.post_ids)
        candidates = content.extract_candidates(
            ContentQuery(vector, context, encoder, top.tags, probabilities, *history)
        )
        examples.append(
            sample_example(query, candidates.tags, candidates.features, relevant_tags, fold.rng)
        )
    return examples
