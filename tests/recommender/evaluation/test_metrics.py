from itertools import combinations
from math import log, log2

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recommender import Folksonomy, Post
from recommender.evaluation import metrics
from recommender.evaluation.diversity import compute_intra_list_distance


def make_hits(*lists):
    return np.array([[rank in hits for rank in range(1, 11)] for hits in lists])


def pad_tag_ids(train, *lists):
    ids = np.full((len(lists), 10), -1)
    for row, tags in zip(ids, lists, strict=True):
        row[: len(tags)] = [train.tags.index(tag) if tag in train.tags else -1 for tag in tags]
    return ids, np.array([len(tags) for tags in lists])


def compute_gain(*positions):
    return sum(1 / log2(position + 1) for position in positions)


def test_set_metrics_are_zero_for_an_empty_list():
    counts = metrics.HitCounts(
        sizes=np.array([4, 0]), hits=np.array([1, 0]), relevant_counts=np.array([2, 3])
    )
    assert counts.precision.tolist() == [0.25, 0]
    assert counts.recall.tolist() == [0.5, 0]
    assert counts.f == pytest.approx([1 / 3, 0])


def test_textbook_accuracy():
    result = metrics.compute_ranking_metrics(
        make_hits([2, 4, 7], [1], []), np.array([3, 12, 1]), "textbook"
    )
    assert result["f1"] == pytest.approx([4 / 8, 2 / 17, 0])
    assert result["mrr"] == pytest.approx([1 / 2, 1, 0])
    assert result["map"] == pytest.approx([(1 / 2 + 2 / 4 + 3 / 7) / 3, 1 / 10, 0])
    assert result["ndcg"] == pytest.approx(
        [compute_gain(2, 4, 7) / compute_gain(1, 2, 3), 1 / compute_gain(*range(1, 11)), 0]
    )


def test_tagrec_accuracy_counts_every_hit_and_does_not_cut_the_ideal_list():
    result = metrics.compute_ranking_metrics(
        make_hits([2, 4, 7], [1], []), np.array([3, 12, 1]), "tagrec"
    )
    precision, recall = (2 / 5 + 1 / 5) / 3, (2 / 3 + 1 / 12) / 3
    assert result["f1"].mean() == pytest.approx(2 * precision * recall / (precision + recall))
    assert result["mrr"] == pytest.approx([(1 / 2 + 1 / 4 + 1 / 7) / 3, 1 / 12, 0])
    assert result["map"] == pytest.approx([(1 / 2 + 2 / 4 + 3 / 7) / 3, 1 / 12, 0])
    assert result["ndcg"][1] == pytest.approx(1 / compute_gain(*range(1, 13)))


def test_tagrec_f1_without_a_hit_is_zero():
    assert metrics.compute_ranking_metrics(make_hits([]), np.array([2]), "tagrec")[
        "f1"
    ].tolist() == [0]


@pytest.fixture
def train():
    rows = [("u1", "r1", "a b"), ("u2", "r1", "a"), ("u3", "r1", "a"), ("u4", "r1", "a")]
    rows += [("u1", "r2", "a c"), ("u1", "r3", "c d")]
    return Folksonomy.from_posts(
        Post(user, item, None, None, tags.split()) for user, item, tags in rows
    )


def test_diversity_is_that_of_the_suggested_tags(train):
    lists = pad_tag_ids(train, "abc", "cd", "a", "", ["a", "new"])
    expected = [(1 / 2 + 2 / 3 + 1) / 3, 1 / 2, 0, 0, 1]
    assert compute_intra_list_distance(*lists, train) == pytest.approx(expected)


def test_textbook_novelty_is_scaled_by_the_resource_s_posts(train):
    lists = pad_tag_ids(train, "bc", "a", "a", "", ["new"])
    result = metrics.compute_inverse_popularity(
        *lists, np.array([0, 0, -1, -1, 1]), train, "textbook"
    )
    first = (log(5 / 2) + compute_gain(2) * log(5)) / compute_gain(1, 2) / log(5)
    assert result == pytest.approx([first, 0, 1, 0, 1])


def test_tagrec_novelty_counts_distinct_tags_and_is_scaled_by_the_list(train):
    lists = pad_tag_ids(train, "ab", "b", "a", "", "a")
    result = metrics.compute_inverse_popularity(*lists, np.array([0, 0, 0, 0, -1]), train, "tagrec")
    first = (log(3 / 5) + compute_gain(2) * log(3 / 2)) / compute_gain(1, 2) / log(3 / 2)
    assert first < 0
    assert result == pytest.approx([first, 1, 1, 0, 1])


tag_lists = st.lists(st.sampled_from("abcdefghijkl"), min_size=1, max_size=10, unique=True)


@settings(max_examples=50)
@given(st.lists(st.tuples(st.sampled_from("pqrst"), tag_lists), min_size=1), st.lists(tag_lists))
def test_diversity_matches_plain_sets(rows, lists):
    train = Folksonomy.from_posts(Post(None, resource, None, None, tags) for resource, tags in rows)

    def compute_distance(pair):
        first, second = ({resource for resource, tags in rows if tag in tags} for tag in pair)
        return 1 - len(first & second) / max(len(first | second), 1)

    expected = [np.mean([*map(compute_distance, combinations(tags, 2))] or [0]) for tags in lists]
    assert compute_intra_list_distance(*pad_tag_ids(train, *lists), train) == pytest.approx(
        expected
    )
