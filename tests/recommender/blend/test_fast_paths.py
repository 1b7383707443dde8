"""Blend's optimized parts, compared with plain implementations."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recommender.datasets import synthetic
from recommender.methods.blend.arrays import find_top_indices, freeze_arrays
from recommender.methods.blend.cooccurrence import MAX_TAGS_PER_TAG
from recommender.methods.blend.corpus import Corpus
from recommender.methods.blend.cross_post_cooccurrence import MAX_POSTS_PER_OWNER
from recommender.methods.blend.features.extractor import FeatureExtractor
from recommender.methods.blend.gbdt import TreeEnsemble, train_booster
from recommender.methods.blend.lexical_matching import LexicalMatcher, find_matches
from recommender.methods.blend.mlp import MLP
from recommender.methods.blend.tagger_influence import MAX_INFLUENCE
from recommender.methods.blend.tokenization import (
    MAX_TEXT_LENGTH,
    build_tokenizer,
    encode_code_points,
    normalize_text,
)

FEATURE_COUNT = 130


def generate_features(row_count):
    """Return sparse random features, and base log odds."""
    rng = np.random.default_rng(0)
    features = rng.normal(size=(row_count, FEATURE_COUNT)).round(1).astype(np.float32)
    features[rng.random(features.shape) < 0.4] = 0
    scores = rng.uniform(0.01, 0.9, row_count).astype(np.float32)
    features[:, -1] = scores
    return features, np.log(scores / (1 - scores))


def test_exported_trees_predict_as_xgboost_does():
    (features, base), rng = generate_features(3000), np.random.default_rng(1)
    labels = (features[:, 0] == 0) ^ (features[:, 1] + features[:, 2] > rng.normal(size=3000))
    boosters = [
        train_booster(
            features[rows],
            labels[rows],
            np.ones(1500),
            base[rows],
            max_depth=6,
            tree_count=15,
            seed=0,
        )
        for rows in (slice(0, None, 2), slice(1, None, 2))
    ]
    expected = np.mean(
        [
            booster.inplace_predict(features, predict_type="margin", base_margin=base, missing=0)
            for booster in boosters
        ],
        axis=0,
    )
    assert np.abs(expected - base).mean() > 0.1
    corrections = TreeEnsemble.from_boosters(boosters).predict(features)
    assert base + corrections == pytest.approx(expected, abs=1e-4)


def predict_with_matrix_products(mlp, features):
    inputs = np.hstack([features / (np.abs(features) + scale) for scale in mlp.scales])
    first = np.maximum(inputs @ mlp.first_weights + mlp.first_bias, 0)
    second = np.maximum(first @ mlp.second_weights + mlp.second_bias, 0)
    return (second @ mlp.output_weights + mlp.output_bias)[:, 0]


def test_the_mlp_learns_xor_and_predicts_as_matrix_products_do():
    features, base = generate_features(20_000)
    labels = (features[:, 0] > 0) ^ (features[:, 1] > 0)
    mlp = MLP.fit(features[500:], labels[500:], np.ones(19_500, np.float32), base[500:], seed=0)
    outputs = mlp.predict(features[:500])
    assert outputs == pytest.approx(predict_with_matrix_products(mlp, features[:500]), abs=1e-3)
    assert np.mean((base[:500] + outputs > 0) == labels[:500]) > 0.8


def test_the_mlp_ignores_a_feature_that_was_always_zero_in_training():
    features, base = generate_features(2000)
    zeroed = features.copy()
    zeroed[:, 5] = 0
    mlp = MLP.fit(zeroed, features[:, 0] > 0, np.ones(2000, np.float32), base, seed=0)
    assert mlp.predict(features) == pytest.approx(mlp.predict(zeroed), abs=1e-4)


@given(st.lists(st.text() | st.text("ab", min_size=MAX_TEXT_LENGTH - 1), max_size=4))
def test_encoding_many_strings_equals_normalizing_each(strings):
    code_points, lengths = encode_code_points(strings)
    assert lengths.tolist() == [len(normalize_text(string)) for string in strings]
    assert "".join(map(chr, code_points)) == "".join(map(normalize_text, strings))


@settings(deadline=None)
@given(st.lists(st.integers(0, 5)), st.integers(0, 8))
def test_top_indices_equal_a_stable_sort(values, count):
    scores = np.array(values, np.float32)
    expected = np.argsort(-scores, kind="stable")[:count]
    assert find_top_indices(scores, count).tolist() == expected.tolist()


def test_cross_post_cooccurrence_is_the_mean_of_the_owners_other_posts():
    corpus = Corpus(
        synthetic.generate(posts=300, users=200, tags=40, assignments=900, resources=200)
    )
    matrix = FeatureExtractor.fit(corpus).groups.resource_knn.resource_cooccurrence
    posts, tag_names = list(corpus.folksonomy), corpus.folksonomy.tags
    for tag, name in enumerate(tag_names):
        last_post_with_tag = {post.resource: post for post in posts if name in post.tags}
        votes, owner_count = Counter(), 0
        for resource, skipped in last_post_with_tag.items():
            owner_posts = [p for p in posts if p.resource == resource][-MAX_POSTS_PER_OWNER:]
            if len(owner_posts) > 1:
                counts = Counter(t for p in owner_posts if p is not skipped for t in p.tags)
                votes.update({t: (n / (counts.total() + 1)) ** 0.5 for t, n in counts.items()})
                owner_count += 1
        row = slice(*matrix.offsets[tag : tag + 2])
        names = [tag_names[other] for other in matrix.tags[row]]
        actual = dict(zip(names, matrix.weights[row].tolist(), strict=True))
        expected = {other: vote / (owner_count + 1) for other, vote in votes.items()}
        assert actual == pytest.approx(expected, rel=1e-4)
    assert len(matrix.tags) > 100


def test_cooccurrence_is_the_share_among_the_posts_under_the_mask():
    corpus = Corpus(
        synthetic.generate(posts=200, users=60, tags=MAX_TAGS_PER_TAG // 2, assignments=800)
    )
    mask = np.arange(len(corpus)) % 3 > 0
    matrix = FeatureExtractor.fit(corpus, mask=mask).counts.cooccurrence
    posts = [corpus.folksonomy[post] for post in np.flatnonzero(mask)]
    for tag, name in enumerate(corpus.folksonomy.tags):
        with_tag = [post for post in posts if name in post.tags]
        post_counts, counts = Counter(post.user for post in with_tag), Counter()
        for post in with_tag:
            weight = min(1, MAX_INFLUENCE / post_counts[post.user])
            counts.update(dict.fromkeys(map(corpus.vocabulary.tags.find, post.tags), weight))
        total = counts.pop(tag, 0)
        row = slice(*matrix.offsets[tag : tag + 2])
        actual = dict(zip(matrix.tags[row].tolist(), matrix.probabilities[row], strict=True))
        assert actual == pytest.approx({t: count / total for t, count in counts.items()})


@settings(max_examples=100)
@given(st.lists(st.text("abc-", max_size=8), max_size=20), st.text("abc ", max_size=60))
def test_the_prefix_filter_loses_no_match(tags, title):
    tokenizer = build_tokenizer()
    matcher, text = LexicalMatcher.from_tags(tokenizer.tokenize(tags)), tokenizer.tokenize([title])
    unfiltered = freeze_arrays(matcher._replace(prefix_filter=np.ones(1, np.bool_)))
    assert find_matches(matcher, text).tolist() == find_matches(unfiltered, text).tolist()
