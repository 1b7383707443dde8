import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recommender import Folksonomy, Post
from recommender.evaluation import Settings, UnsuitableDataError
from recommender.evaluation.filtering import FilteredPosts
from recommender.evaluation.results import FilterCounts
from recommender.evaluation.sources import summarize_posts


def filter_posts(*rows, **options):
    posts = Folksonomy.from_posts(
        Post("u1", resource, time, None, tags) for resource, time, tags in rows
    )
    return FilteredPosts.from_posts(posts, Settings.from_options(options))


def test_a_resource_s_tags_are_counted_once_whoever_gave_them():
    rows = [("u1", "r1", "ab"), ("u2", "r1", "bc"), ("u1", "r2", "a")]
    data = summarize_posts(
        Folksonomy.from_posts(Post(u, r, None, None, list(tags)) for u, r, tags in rows)
    )
    assert (data.users, data.resources, data.tags, data.posts, data.assignments) == (2, 2, 3, 3, 5)
    assert data.posts_per_resource == 1.5
    assert data.tags_per_resource == {1: 1, 3: 1}


@pytest.mark.parametrize(
    "change",
    [
        {"user": "x"},
        {"resource": "x"},
        {"time": 1},
        {"title": "x"},
        {"tags": ["x"]},
        {"description": "x"},
    ],
)
def test_the_hash_follows_every_field(posts, change):
    first, *rest = posts

    def compute_hash(post):
        return summarize_posts(Folksonomy.from_posts([post, *rest])).posts_sha256

    assert compute_hash(first) == compute_hash(first) != compute_hash(first._replace(**change))


def test_machine_made_tags_are_dropped_and_counted():
    automatic = ["no-tag", "jabref-import", "x-export", "sys:read", "system:unfiled", "imported"]
    kept = ["important", "no-tags"]
    result = filter_posts(("r1", 1, automatic), ("r2", 1, automatic + kept), drop_automatic=True)
    assert [post.tags for post in result.posts] == [kept]
    assert result.steps[-1] == FilterCounts("Without machine-made tags", 1, 1, 1, 2, 2)


@pytest.mark.parametrize(
    ("order", "expected"), [("file", ["s10", "s9", "s100"]), ("resource-id", ["s9", "s10", "s100"])]
)
def test_an_order_replaces_times(order, expected):
    result = filter_posts(("s10", 3, ["a"]), ("s9", None, ["a"]), ("s100", 1, ["a"]), order=order)
    assert [(p.resource, p.time) for p in result.require_times(order).posts] == [
        (resource, None) for resource in expected
    ]


def test_untimed_posts_among_timed_ones_are_dropped_and_counted():
    result = filter_posts(("r1", 3, ["a"]), ("r2", None, ["a"])).require_times(None)
    assert [(step.step, step.posts) for step in result.steps[1:]] == [("With a time", 1)]


def test_a_filter_that_leaves_nothing_is_named():
    with pytest.raises(UnsuitableDataError, match="10 or more resources"):
        filter_posts(("r1", 1, ["a"])).drop_rare_tags(10)


@settings(max_examples=60)
@given(st.lists(st.tuples(st.integers(-1, 1), st.lists(st.text('ab", ', max_size=4)))))
def test_tagrec_cleaning_matches_doing_it_post_by_post(rows):
    start = filter_posts(
        ("kept", 0, ["a"]), *((str(index), *row) for index, row in enumerate(rows))
    )
    expected = Folksonomy.from_posts(
        post._replace(tags=",".join(post.tags).replace('"', "").split(","))
        for post in start.posts
        if post.time >= 0
    )
    result = start.clean_like_tagrec().posts
    assert list(result) == list(expected)
    assert sorted(result.tags) == sorted(expected.tags)
