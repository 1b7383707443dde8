"""Candidates and their scores against the formulas, worked with sets and exact fractions."""

from collections import Counter, defaultdict
from fractions import Fraction
from math import log, log2, sqrt

import pytest

import recommender
from recommender.datasets import synthetic

POSTS = synthetic.generate(posts=400, users=30, resources=250, tags=90, assignments=1500)
TAG_RESOURCES = defaultdict(set)
for post in POSTS:
    for tag in post.tags:
        TAG_RESOURCES[tag].add(post.resource)
QUERIES = [[*post.tags, "never seen"] for post in list(POSTS)[::25]]
MEASURES = {
    "cosine": lambda shared_count, a, b: sqrt(Fraction(shared_count**2, a * b)),
    "jaccard": lambda shared_count, a, b: shared_count / (a + b - shared_count),
    "cooccurrence": lambda shared_count, a, b: shared_count,
}


def count_uses(tag):
    return len(TAG_RESOURCES[tag])


def find_neighbours(tag, similarity, n=None):
    shared = {
        other: len(TAG_RESOURCES.get(tag, set()) & resource_values)
        for other, resource_values in TAG_RESOURCES.items()
    }
    similar = {
        other: MEASURES[similarity](shared_count, count_uses(tag), count_uses(other))
        for other, shared_count in shared.items()
        if shared_count and other != tag
    }
    return sorted(similar.items(), key=lambda item: (-item[1], item[0]))[:n]


def assert_scores(model, input_tags, expected, *, ties=False):
    ranking = model.suggest(input_tags, limit=1000)
    expected = {tag: score for tag, score in expected.items() if tag not in input_tags}
    assert {s.tag: s.score for s in ranking} == pytest.approx(expected, rel=1e-10)
    if ties:
        assert [s.tag for s in ranking] == sorted(expected, key=lambda tag: (-expected[tag], tag))


@pytest.mark.parametrize("similarity", MEASURES)
@pytest.mark.parametrize("n", [4, 100])
def test_sim_rank_and_repeated_add_up_the_lists(similarity, n):
    sim, rank, repeated = (
        recommender.fit(method, POSTS, min_uses=1, similarity=similarity, n=n)
        for method in ("sim-p", "rank-p", "repeated")
    )
    for input_tags in QUERIES:
        by_sim, by_rank, by_count = Counter(), Counter(), Counter()
        for tag in input_tags:
            neighbours = [
                item for item in find_neighbours(tag, similarity, n) if item[0] not in input_tags
            ]
            for position, (other, value) in enumerate(neighbours):
                by_sim[other] += value / len(input_tags)
                by_rank[other] += Fraction(n - position, len(input_tags))
                by_count[other] += 1
        assert_scores(sim, input_tags, by_sim)
        assert_scores(
            rank, input_tags, {tag: float(score) for tag, score in by_rank.items()}, ties=True
        )
        assert_scores(repeated, input_tags, by_count, ties=True)


def test_sz_promotes_by_rank_stability_and_descriptiveness():
    model = recommender.fit("sz", POSTS, min_uses=1)
    for input_tags in QUERIES:
        scores = Counter()
        for tag in input_tags:
            for position, (other, _) in enumerate(find_neighbours(tag, "cooccurrence", 25)):
                stability = 9 / (9 + abs(9 - log2(count_uses(tag))))
                descriptiveness = 11 / (11 + abs(11 - log2(count_uses(other))))
                scores[other] += 4 / (4 + position) * stability * descriptiveness
        assert_scores(model, input_tags, scores)


def test_gw_weights_shares_by_rarity():
    model = recommender.fit("gw", POSTS, min_uses=1)
    for input_tags in QUERIES:
        scores = Counter()
        for tag in input_tags:
            for other, shared_count in find_neighbours(tag, "cooccurrence"):
                scores[other] += (
                    shared_count / count_uses(tag) * log(len(POSTS.resources) / count_uses(other))
                )
        assert_scores(model, input_tags, scores)
