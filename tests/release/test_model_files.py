import json

import pytest

import recommender
from tests.release.releases import RELEASES, get_fixture_path

# A format migration may refit blend, which changes individual suggestions.
RECALL_TOLERANCE = 0.01

pytestmark = pytest.mark.parametrize("release", RELEASES)


@pytest.fixture
def expected(release):
    return json.loads(get_fixture_path(release, "models.json").read_text())


def run_queries(release, method, queries):
    model = recommender.load(get_fixture_path(release, f"{method}.model"))
    return [
        [[tag, score, chosen] for tag, score, _, chosen in model.suggest(**query, limit=5)]
        for query in queries
    ]


def compute_recall(rankings, hidden_tags):
    hit_count = sum(
        tag in hidden
        for ranking, hidden in zip(rankings, hidden_tags, strict=True)
        for tag, _, _ in ranking
    )
    return hit_count / sum(map(len, hidden_tags))


@pytest.mark.parametrize("method", ["rank-p", "bll-ac-mpr"])
def test_a_published_method_returns_the_same_suggestions(release, method, expected):
    assert run_queries(release, method, expected["queries"]) == [
        [[tag, pytest.approx(score, abs=1e-5), chosen] for tag, score, chosen in ranking]
        for ranking in expected[method]
    ]


def test_blend_keeps_its_recall_on_held_out_posts(release, expected):
    rankings = run_queries(release, "blend", expected["queries"])
    released_recall = compute_recall(expected["blend"], expected["hidden_tags"])
    assert compute_recall(rankings, expected["hidden_tags"]) >= released_recall - RECALL_TOLERANCE
