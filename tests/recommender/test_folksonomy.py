import copy
import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recommender import Folksonomy, Post
from recommender.model import Model, Options

few_examples = settings(max_examples=40)
post_lists = st.lists(
    st.builds(
        Post,
        user=st.sampled_from([None, "u1", "u2"]),
        resource=st.sampled_from(["r1", "r2", "r3"]),
        time=st.sampled_from([None, 0, 1.5, 1_700_000_000]),
        title=st.sampled_from([None, "Rain"]),
        tags=st.lists(st.sampled_from("abcdé"), min_size=1, unique=True),
    ),
    max_size=8,
)


def assert_contains_exactly(folksonomy, posts):
    assert list(folksonomy) == posts
    assert sorted(folksonomy.users) == sorted({post.user for post in posts} - {None})
    assert sorted(folksonomy.resources) == sorted({post.resource for post in posts})
    assert sorted(folksonomy.tags) == sorted({tag for post in posts for tag in post.tags})


@few_examples
@given(post_lists)
def test_iteration_returns_the_input_posts(posts):
    assert_contains_exactly(Folksonomy.from_posts(posts), posts)


@few_examples
@given(post_lists)
def test_take_reorders_posts_and_drops_unused_names(posts):
    assert_contains_exactly(
        Folksonomy.from_posts(posts).take(np.arange(len(posts))[::-2]), posts[::-2]
    )


@few_examples
@given(post_lists, st.integers(1, 3))
def test_min_uses_counts_distinct_resources(posts, min_uses):
    def is_common(tag):
        return len({post.resource for post in posts if tag in post.tags}) >= min_uses

    expected = [post._replace(tags=list(filter(is_common, post.tags))) for post in posts]
    assert_contains_exactly(
        Folksonomy.from_posts(posts).drop_rare_tags(min_uses), [p for p in expected if p.tags]
    )


@few_examples
@given(post_lists)
def test_sorting_tags_changes_only_their_ids(posts):
    folksonomy = Folksonomy.from_posts(posts).sort_tags()
    assert folksonomy.tags == sorted(folksonomy.tags)
    assert_contains_exactly(folksonomy, posts)


@few_examples
@given(post_lists)
def test_drop_private_also_drops_unused_names(posts):
    marked = replace(Folksonomy.from_posts(posts), private=np.arange(len(posts)) % 2 == 1)
    assert_contains_exactly(marked.drop_private(), posts[::2])


def test_tags_become_distinct_keys_and_untagged_posts_are_dropped():
    posts = [
        Post("u1", "r1", 1, None, [" Heavy  Rain", "heavy rain"]),
        Post("u2", "r2", 2, None, [" "]),
    ]
    assert_contains_exactly(
        Folksonomy.from_posts(posts), [Post("u1", "r1", 1, None, ["heavy rain"])]
    )


def test_a_resource_has_a_tag_once_however_many_users_assigned_it():
    posts = [Post(f"u{n}", "r1", n, None, ["rain"]) for n in range(256)]
    assert Folksonomy.from_posts(posts).build_resource_tag_matrix().toarray().tolist() == [[True]]


def test_is_indexed_like_a_list():
    posts = [Post("u1", f"r{n}", n, None, ["rain"]) for n in range(2)]
    assert Folksonomy.from_posts(posts)[-1] == posts[-1]
    with pytest.raises(IndexError):
        Folksonomy.from_posts(posts)[2]


DESCRIBED = Post("u1", "r1", 1, "Rain", ["rain"], description="<b>Heavy</b>", file=Path("a.wav"))


def test_a_post_with_content_is_still_a_tuple_of_five_values():
    user, resource, time, title, tags = DESCRIBED
    plain = Post(user, resource, time, title, tags)
    assert DESCRIBED == plain == ("u1", "r1", 1, "Rain", ["rain"])
    assert (plain.description, plain.file, list(plain._asdict())) == (None, None, [*Post._fields])
    assert repr(DESCRIBED).endswith("tags=['rain'], description='<b>Heavy</b>', file='a.wav')")
    with pytest.raises(AttributeError, match="immutable"):
        DESCRIBED.file = "b.wav"


@pytest.mark.parametrize(
    "duplicate",
    [
        lambda post: pickle.loads(pickle.dumps(post)),
        lambda post: Post(**post._asdict()),
        lambda post: post._replace(time=1),
        lambda post: copy.replace(post, time=1),
        copy.deepcopy,
    ],
)
def test_a_copy_of_a_post_keeps_its_content(duplicate):
    post = duplicate(DESCRIBED)
    assert (post, post.description, post.file) == (DESCRIBED, "<b>Heavy</b>", "a.wav")


def test_content_columns_follow_their_posts():
    posts = Folksonomy.from_posts([Post("u2", "r2", 2, None, ["wind"]), DESCRIBED])
    assert (posts.descriptions, posts.files) == ([None, "<b>Heavy</b>"], [None, "a.wav"])
    assert posts.take(np.array([1, 0])).files == ["a.wav", None]
    [post] = posts.filter_tags(np.array([False, True]))
    assert post._asdict() == DESCRIBED._asdict()
    without_content = posts.take(np.array([0]))
    assert (without_content.descriptions, without_content.files) == (None, None)


def test_suggest_passes_content_to_the_method():
    queries = []

    class Recorder(Model):
        fit = None

        def rank(self, query):
            queries.append(query)
            return iter(())

    history = [DESCRIBED._replace(tags=["RAIN"])]
    Recorder(Options()).suggest(description="x" * 100_001, file=Path("b.wav"), history=history)
    [query] = queries
    assert (query.description, query.file) == ("x" * 100_000, "b.wav")
    assert query.history[0]._asdict() == DESCRIBED._asdict() | {"tags": ("rain",)}
