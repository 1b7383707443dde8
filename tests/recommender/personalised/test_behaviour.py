import subprocess
import sys

import pytest

import recommender
from recommender import Post, explanations

DAY = 24 * 3600
HISTORY_METHODS = ["mp-ur", "cf", "girptm", "bll-ac", "bll-ac-mpr", "folkrank", "3lt-mpr"]


def make_post(user, resource, day, tags):
    return Post(user, resource, None if day is None else day * DAY, None, tags.split())


def suggest_tags(model, **query):
    return [suggestion.tag for suggestion in model.suggest(**query)]


# Two communities that share nothing. Nobody has tagged the resource with their own number.
COMMUNITIES = [
    make_post(f"{name}-u{user}", f"{name}-r{resource}", resource, tags)
    for name, tags in (("weather", "rain storm"), ("music", "drum loop"))
    for user in range(5)
    for resource in range(5)
    if user != resource
]


@pytest.mark.parametrize("method", [*HISTORY_METHODS, "mp-r", "lda", "pitf"])
def test_suggests_the_tags_of_the_right_community(method):
    model = recommender.fit(method, COMMUNITIES, k=2)
    assert set(suggest_tags(model, user="weather-u1", resource="weather-r1")) == {"rain", "storm"}
    assert set(suggest_tags(model, user="music-u1", resource="music-r1")) == {"drum", "loop"}
    assert suggest_tags(model, user="outsider", resource="new") == []


@pytest.mark.parametrize("method", ["lda", "pitf", "folkrank"])
def test_either_the_user_or_the_resource_is_enough(method):
    model = recommender.fit(method, COMMUNITIES, k=2)
    assert set(suggest_tags(model, user="weather-u1", resource="new")) == {"rain", "storm"}
    assert set(suggest_tags(model, user="outsider", resource="music-r1")) == {"drum", "loop"}


@pytest.mark.parametrize("method", HISTORY_METHODS)
@pytest.mark.parametrize("user", ["weather-u1", "outsider"])
def test_a_history_replaces_the_record_and_may_be_all_new(method, user):
    model = recommender.fit(method, COMMUNITIES)
    history = [make_post(user, "just saved", 9, "Birdsong")]
    best = model.suggest(user=user, resource="new", history=history)[0]
    assert (best.tag, best.reason) == ("birdsong", explanations.USED_RECENTLY)
    assert "birdsong" not in suggest_tags(model, user=user, history=history, exclude=["birdsong"])
    assert suggest_tags(model, user=user, resource="new", history=[]) == []


@pytest.mark.parametrize("method", ["bll-ac", "bll-ac-mpr", "3lt-mpr"])
@pytest.mark.parametrize(
    ("days", "order"),
    [
        ([3, 1, 2], "a c b"),
        ([None, None, None], "c b a"),
        ([1, None, None], "a c b"),
    ],
)
def test_later_posts_count_for_more_in_time_or_else_in_the_file(method, days, order):
    posts = [make_post("u1", "r1", day, tag) for day, tag in zip(days, "abc", strict=True)]
    model = recommender.fit(method, posts)
    assert suggest_tags(model, user="u1", resource="r1") == order.split()
    assert suggest_tags(model, resource="r1", history=posts) == order.split()


def test_a_post_later_than_the_query_has_no_age():
    model = recommender.fit(
        "bll-ac", [make_post("u1", "r1", 5, "a"), make_post("u1", "r2", 9, "b")]
    )
    assert [suggestion.score for suggestion in model.suggest(user="u1", time=0)] == [0.5, 0.5]


def test_tags_far_behind_the_most_popular_stay_in_order():
    tag_lists = ["a b"] * 2 + ["a c"] + ["a"] * 900
    posts = [make_post(f"u{n}", "r1", n, tags) for n, tags in enumerate(tag_lists)]
    assert suggest_tags(recommender.fit("mp-r", posts), resource="r1") == ["a", "b", "c"]


def test_folkrank_lists_the_first_ten_of_tied_tags_last_first():
    model = recommender.fit("folkrank", [make_post("u1", "r1", 1, "a b c d e f g h i j k l")])
    assert suggest_tags(model, user="u1", limit=12) == list("jihgfedcbakl")


def test_reasons_tell_what_happened():
    posts = [
        make_post("u1", "r1", 1, "once"),
        *(make_post("u1", f"old{n}", 2, "habit") for n in range(5)),
        make_post("u1", "r2", 99, "fresh"),
        make_post("u2", "r1", 100, "theirs"),
    ]

    def get_reasons(method):
        suggestions = recommender.fit(method, posts).suggest(user="u1", resource="r1")
        return {suggestion.tag: suggestion.reason for suggestion in suggestions}

    resource_reasons = {"once": explanations.USED_BEFORE, "theirs": explanations.ON_THIS_ITEM}
    assert get_reasons("mp-r") == resource_reasons
    assert get_reasons("mp-ur") == resource_reasons | {
        "habit": explanations.USED_OFTEN,
        "fresh": explanations.USED_RECENTLY,
    }


def test_pitf_takes_fewer_factors_rather_than_more_memory():
    posts = [make_post(f"u{n}", f"r{n}", n, f"t{n}") for n in range(500)]
    model = recommender.fit("pitf", posts, epochs=1, max_megabytes=1)
    factors = model.users, model.resources, model.tags_for_users, model.tags_for_resources
    assert 0.9 * 2**20 < sum(matrix.nbytes for matrix in factors) <= 2**20


def test_the_fast_methods_do_not_import_numba():
    script = f"""
import sys, recommender
for method in {HISTORY_METHODS[:-2]}:
    recommender.fit(method, [recommender.Post("u1", "r1", 1, None, ["a"])]).suggest(user="u1")
assert "numba" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
