import hashlib
from dataclasses import replace

import numpy as np
import pytest

from recommender import OptionError, Post
from recommender.evaluation import Settings, UnsuitableDataError, evaluate, method_specs

FAST_OPTIONS = {"folds": 2, "workers": 1, "max_cases": 20}


def test_each_method_runs_under_the_protocols_that_suit_it(posts):
    report = evaluate(posts, methods="rank-p,mp-ur", **FAST_OPTIONS)
    assert [item.label for item in report.hide_tags.results] == ["rank-p"]
    assert [item.label for item in report.last_post.results] == ["mp-ur"]
    assert [item.what for item in report.omissions] == [
        "hide-tags without mp-ur",
        "last-post without rank-p",
    ]


def test_the_default_is_blend_and_the_quick_published_methods():
    def select_defaults(protocol):
        selected, omissions = method_specs.select_methods([], protocol, Settings())
        return {item.method for item in selected}, [item.what for item in omissions]

    assert select_defaults("hide-tags")[0] == {"blend", *method_specs.COOCCURRENCE}
    selected, omissions = select_defaults("last-post")
    assert selected == {"blend", "mp-r", "mp-ur", "cf", "girptm", "bll-ac", "bll-ac-mpr"}
    assert "last-post without lda, pitf, folkrank, 3lt-mpr" in omissions


@pytest.mark.parametrize(("missing", "reason"), [("time", "no times"), ("user", "no users")])
def test_a_protocol_that_the_posts_cannot_support_is_omitted_with_a_reason(posts, missing, reason):
    posts = [post._replace(**{missing: None}) for post in posts]
    report = evaluate(posts, methods="rank-p,mp-ur", **FAST_OPTIONS)
    assert report.hide_tags.cases == 20
    assert report.last_post is None
    assert report.omissions[-1].what == "last-post"
    assert reason in report.omissions[-1].why


@pytest.mark.parametrize(
    "options", [{"split": "time"}, {"protocol": "last-post"}, {"metrics": "tagrec"}]
)
def test_splitting_untimed_posts_by_time_needs_an_order(posts, options):
    posts = [post._replace(time=None) for post in posts]
    options = {"methods": "rank-p,mp-r", "workers": 1, "max_cases": 20, **options}
    with pytest.raises(UnsuitableDataError, match="--order file"):
        evaluate(posts, **options)
    assert evaluate(posts, order="file", **options).last_post.cases == 20


def test_a_refusal_comes_before_any_method_runs(posts):
    stages = []
    with pytest.raises(UnsuitableDataError, match="no times"):
        evaluate(
            [post._replace(time=None) for post in posts],
            methods="rank-p,mp-r",
            split="user",
            metrics="tagrec",
            progress=lambda stage, share: stages.append(stage),
        )
    assert stages == []


def test_private_posts_are_ignored(posts):
    private = np.arange(len(posts)) % 3 == 0
    options = {"methods": "rank-p", **FAST_OPTIONS}
    assert evaluate(replace(posts, private=private), **options) == evaluate(
        posts.take(~private), **options
    )
    with pytest.raises(UnsuitableDataError, match="no public posts"):
        evaluate(replace(posts, private=np.ones(len(posts), bool)))


def test_seed_options_and_the_file_s_hash_are_recorded(posts, write_posts):
    file = write_posts(posts)
    report = evaluate(file, methods="rank-p:alpha=.2:n=50", seed=np.int64(7), **FAST_OPTIONS)
    assert report.data.file_sha256 == hashlib.sha256(file.read_bytes()).hexdigest()
    assert report.settings.seed == 7
    assert report.hide_tags["rank-p:alpha=0.2:n=50"].options == {
        "alpha": 0.2,
        "n": 50,
        "similarity": "cosine",
        "min_uses": 1,
        "seed": 7,
    }


def test_too_few_posts_are_explained_for_each_protocol():
    with pytest.raises(UnsuitableDataError, match=r"(?s)hide-tags: No posts.*last-post: No user"):
        evaluate([Post("u1", "r1", 1, None, ["rain"])], methods="rank-p,mp-r")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"methods": "rankp"}, "no method 'rankp'"),
        ({"methods": "rank-p:alpha"}, "rank-p:alpha=0.2"),
        ({"methods": "rank-p:alpha=2"}, "alpha"),
        ({"methods": "rank-p:k=2"}, "unknown field `k`"),
        ({"experiments": "figure-6"}, "Choose from short-inputs"),
        ({"folds": 1}, "folds"),
        ({"seed": -1}, "seed"),
        ({"workers": 0}, "workers"),
        ({"fold": 3}, "unknown field `fold`"),
        ({"protocol": "last-post", "split": "user"}, "--split belongs to hide-tags"),
        ({"hide": "all"}, "--given"),
        ({"protocol": "last-post", "paper": True}, "--paper belongs to hide-tags"),
        ({"test": "test.csv", "split": "user"}, "--split and --folds do not apply"),
        ({"predictions": "out", "experiments": "all"}, "protocols only"),
        ({"methods": "no_such_module:Popular"}, "No module named 'no_such_module'"),
        ({"methods": "recommender:fit"}, "not a class"),
        ({"methods": "recommender:Post"}, "not a subclass of recommender.Model"),
        ({"methods": "recommender:Model"}, "does not define fit and rank"),
        ({"methods": [3]}, "not 3"),
    ],
)
def test_bad_settings_are_refused_before_the_file_is_read(options, message):
    with pytest.raises(OptionError, match=message):
        evaluate("missing.csv", **options)
