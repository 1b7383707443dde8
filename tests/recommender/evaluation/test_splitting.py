import numpy as np
import pytest

from recommender import Folksonomy, Post
from recommender.evaluation import Settings, splitting
from recommender.evaluation.filtering import FilteredPosts
from recommender.evaluation.plan import CrossValidationPlan, resolve_defaults


def create_plan(posts, **options):
    settings = Settings.from_options({"min_uses": 1, **options})
    settings, _ = resolve_defaults(settings, posts)
    return CrossValidationPlan.create(FilteredPosts.from_posts(posts, settings), settings)


@pytest.mark.parametrize(("split", "field"), [("random", "resource"), ("user", "user")])
def test_each_post_is_tested_once_and_nothing_is_on_both_sides(posts, split, field):
    folds = splitting.split_folds(posts, split, 10, np.random.default_rng(0))
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(len(posts)))
    for fold in folds:
        train, test = ({getattr(post, field) for post in posts.take(side)} for side in fold)
        assert train.isdisjoint(test)
        assert len(fold.train) + len(fold.test) == len(posts)


def test_a_split_by_time_trains_only_on_the_past(posts):
    shuffled = posts.take(np.random.default_rng(0).permutation(len(posts)))
    folds = splitting.split_folds(shuffled, "time", 10, np.random.default_rng(0))
    assert len(folds) == 10
    assert all(shuffled.times[train].max() < shuffled.times[test].min() for train, test in folds)
    assert len(folds[-1].train) + len(folds[-1].test) == len(posts)


def test_cases_keep_three_to_fifteen_tags_and_hide_the_rest(posts):
    plan = create_plan(posts)
    cases = [case for fold in range(10) for case in plan.build_test_data(fold).cases]
    assert len(cases) == sum(4 <= len(post.tags) <= 16 for post in posts)
    for index, case in zip(plan.test_indices, cases, strict=True):
        assert len(case.input_tags) >= 3
        assert case.relevant_tags
        assert sorted([*case.input_tags, *case.relevant_tags]) == sorted(posts[index].tags)
        assert case.context == {}


def test_how_many_and_which_tags_are_hidden_is_uniform():
    posts = Folksonomy.from_posts(
        Post(None, str(index), None, None, list("abcdefg")) for index in range(4000)
    )
    hidden = splitting.choose_hidden_tags(posts, 3, np.random.default_rng(0))[1].reshape(-1, 7)
    assert np.bincount(hidden.sum(axis=1)) / 4000 == pytest.approx([0, *[0.25] * 4], abs=0.03)
    assert hidden.mean(axis=0) == pytest.approx([2.5 / 7] * 7, abs=0.03)


def test_hiding_all_tags_leaves_only_the_context(posts):
    plan = create_plan(posts, hide="all", given="title,user", split="random")
    post = posts[plan.folds[0].test[0]]
    assert len(plan.test_indices) == len(posts)
    assert plan.build_test_data(0).cases[0] == (
        [],
        set(post.tags),
        {"title": post.title, "user": post.user},
    )


@pytest.mark.parametrize("split", ["random", "user", "time"])
def test_tuning_sees_only_the_fold_s_training_posts(posts, split):
    unique = Folksonomy.from_posts(
        post._replace(title=str(index)) for index, post in enumerate(posts)
    )
    plan = create_plan(unique, split=split, folds=3, given="title")
    for fold_index, fold in enumerate(plan.folds):
        data = plan.build_tuning_data(fold_index)
        fitted = {int(title) for title in data.train.titles}
        held_out = {int(case.context["title"]) for case in data.cases}
        assert fitted.isdisjoint(held_out)
        assert fitted | held_out <= set(fold.train)


def test_last_posts_follow_time_then_file_order_and_skip_single_posts():
    rows = [("u2", 9), ("u1", 5), ("u2", 1), ("lone", 7), ("u1", 5), (None, 1), (None, 2)]
    posts = Folksonomy.from_posts(
        Post(user, str(index), time, None, ["a"]) for index, (user, time) in enumerate(rows)
    )
    train, test = splitting.split_last_posts(posts)
    assert test.tolist() == [0, 4]
    assert train.tolist() == [5, 6, 2, 1, 3]


def test_renumbering_gives_what_reading_the_posts_afresh_would(posts):
    part = posts.take(np.arange(len(posts))[::-2])
    result, fresh = splitting.renumber_ids(part), Folksonomy.from_posts(part)
    assert list(result) == list(part)
    assert (result.users, result.resources, result.tags) == (
        fresh.users,
        fresh.resources,
        fresh.tags,
    )


def test_a_repeat_has_the_same_user_and_the_same_set_of_tags():
    rows = [("u1", "ab"), (None, "ab"), ("u1", "ba"), ("u2", "ab"), ("u1", "abc"), (None, "ab")]
    posts = Folksonomy.from_posts(
        Post(user, str(index), None, None, list(tags)) for index, (user, tags) in enumerate(rows)
    )
    fold = splitting.Fold(np.arange(2), np.arange(2, 6))
    assert splitting.find_repeated_posts(posts, [fold]).tolist() == [True, False, False, False]
