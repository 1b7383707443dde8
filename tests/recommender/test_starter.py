import re
from datetime import UTC, datetime

import pytest

import recommender
from recommender import Folksonomy
from recommender.datasets import starter


@pytest.fixture(scope="module")
def posts():
    return starter.generate()


@pytest.fixture(scope="module")
def model(posts):
    return recommender.fit("rank-p", Folksonomy.from_posts(posts))


def test_the_seed_determines_the_posts(posts):
    assert starter.generate(0) == posts != starter.generate(1)


def test_the_data_is_small_and_labelled_as_starter_data(posts):
    assert 1300 < len(posts) == len({post.resource for post in posts}) < 1700
    assert len({post.user for post in posts}) == 60
    assert all(re.fullmatch(r"starter-\d\d", post.user) for post in posts)


def test_posts_are_complete_and_in_the_past(posts):
    assert list(Folksonomy.from_posts(posts)) == posts
    assert all(post.title and len(post.tags) > 1 for post in posts)
    times = [post.time for post in posts]
    assert times == sorted(times)
    assert times[-1] < datetime(2025, 2, 1, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    ("tag", "expected"),
    [
        ("rain", {"thunder", "storm"}),
        ("dog", {"bark"}),
        ("sunset", {"sky"}),
        ("kick", {"drum"}),
        ("portrait", {"face"}),
    ],
)
def test_one_input_tag_yields_related_tags(model, tag, expected):
    assert expected <= {suggestion.tag for suggestion in model.suggest([tag], limit=6)}
