"""The behaviour that the site and the evaluation require of every method."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache
from math import isfinite
from pathlib import Path
from typing import Any

import numpy as np
import pytest

import recommender
from recommender import Model, OptionError, Post, Suggestion
from recommender.datasets import synthetic
from recommender.methods import Method

POSTS = synthetic.generate(posts=300, users=20, resources=90, tags=60, assignments=1200)
SAMPLE = max(POSTS, key=lambda post: len(post.tags))
QUERY: dict[str, Any] = {
    "tags": SAMPLE.tags[:3],
    "title": SAMPLE.title,
    "user": SAMPLE.user,
    "resource": SAMPLE.resource,
}
# A method may suggest a title's words as new tags.
UNTITLED_QUERY: dict[str, Any] = QUERY | {"title": None}
TINY_DATASETS = {
    "one tag": [Post("u1", "r1", 1, None, ["rain"])],
    "one post": [Post("u1", "r1", 1, "Rain", ["rain", "storm"])],
    "equal posts": [Post("u1", f"r{n}", 1, None, ["rain", "storm"]) for n in range(3)],
    "nothing shared": [Post(f"u{n}", f"r{n}", n, None, [f"t{n}"]) for n in range(3)],
    "one resource, twice by one user": [
        Post("u1", "r1", 1, None, ["rain", "storm"]),
        Post("u2", "r1", 2, None, ["rain", "wind"]),
        Post("u1", "r1", 3, None, ["rain"]),
    ],
}


class MethodContract:
    """Subclass this as `Test...`, with a fixture `method` that returns a name or a class."""

    @pytest.fixture
    def model(self, method: Method) -> Model:
        return _fit_cached(method)

    @pytest.fixture
    def has_absolute_threshold(self) -> bool:
        """Override this if the method may choose nothing although it ranks tags."""
        return False

    def test_ranks_known_tags_best_first(self, model: Model) -> None:
        rankings = _rank_sample_posts(model)
        assert all(rankings)
        for ranking in rankings:
            _assert_valid_ranking(ranking)
        assert set(_get_tags(model.suggest(**UNTITLED_QUERY, limit=1000))) <= set(POSTS.tags)

    def test_accepts_an_empty_query(self, model: Model) -> None:
        _assert_valid_ranking(model.suggest())
        _assert_valid_ranking(model.suggest([], "", limit=5, history=[]))

    def test_suggests_nothing_without_posts(self, method: Method, tmp_path: Path) -> None:
        model = _save_and_load(_fit(method, []), method, tmp_path)
        assert model.suggest(**UNTITLED_QUERY, limit=5) == []

    def test_suggests_nothing_when_every_tag_is_too_rare(self, method: Method) -> None:
        model = _fit(method, TINY_DATASETS["one post"], min_uses=2)
        assert model.suggest(["rain"], user="u1") == []

    @pytest.mark.parametrize(
        "unknown",
        [{"tags": ["never seen"]}, {"user": "outsider"}, {"resource": "new"}, {"time": -1}],
        ids=lambda unknown: next(iter(unknown)),
    )
    def test_accepts_unknown_values(self, model: Model, unknown: dict[str, Any]) -> None:
        _assert_valid_ranking(model.suggest(**QUERY | unknown, limit=10))

    def test_accepts_an_unseen_history(self, model: Model) -> None:
        history = [
            Post("outsider", "new", 2e9, "New", ["never seen", *SAMPLE.tags]),
            Post(None, SAMPLE.resource, None, None, ["also new"]),
            Post("outsider", "untagged", 2e9, None, []),
        ]
        for user in ("outsider", SAMPLE.user, None):
            query: dict[str, Any] = QUERY | {"user": user}
            ranking = model.suggest(**query, limit=10, history=history)
            assert ranking
            _assert_valid_ranking(ranking)

    @pytest.mark.parametrize("step", [1, 2], ids=["all", "some"])
    @pytest.mark.parametrize("field", ["time", "user"])
    def test_fits_posts_that_lack_a_field(self, method: Method, field: str, step: int) -> None:
        posts = [post for post in POSTS if post.resource == SAMPLE.resource] + list(POSTS)[:40]
        posts[::step] = [post._replace(**{field: None}) for post in posts[::step]]
        ranking = _fit(method, posts).suggest(**QUERY, limit=10, history=[SAMPLE])
        assert ranking
        _assert_valid_ranking(ranking)

    @pytest.mark.parametrize("name", TINY_DATASETS)
    def test_fits_tiny_data(self, method: Method, name: str) -> None:
        posts = TINY_DATASETS[name]
        model = _fit(method, posts)
        for tags in ([], ["rain"], ["rain", "storm"]):
            ranking = model.suggest(tags, user="u1", resource="r1", limit=5)
            _assert_valid_ranking(ranking)
            assert set(_get_tags(ranking)) <= {tag for post in posts for tag in post.tags}

    def test_ignores_private_posts(self, method: Method) -> None:
        tags = [*SAMPLE.tags, "secret"]
        private_posts = [SAMPLE._replace(resource=f"s{n}", tags=tags) for n in range(20)]
        posts = recommender.Folksonomy.from_posts([*POSTS, *private_posts])
        posts = replace(posts, private=np.arange(len(posts)) >= len(POSTS))
        expected = _rank_sample_posts(_fit(method, list(POSTS)))
        assert _rank_sample_posts(_fit(method, posts)) == expected

    def test_never_returns_input_or_excluded_tags(self, model: Model) -> None:
        first, second = _get_tags(model.suggest(**QUERY, limit=2))
        query: dict[str, Any] = QUERY | {"tags": [*QUERY["tags"], f" {first.upper()} "]}
        ranking = model.suggest(**query, exclude=[second.upper()], limit=1000)
        assert ranking
        assert not {first, second, *QUERY["tags"]} & set(_get_tags(ranking))

    def test_excludes_before_it_selects(self, model: Model, has_absolute_threshold: bool) -> None:
        ranking = _get_tags(model.suggest(**QUERY, limit=1000))
        excluded = _get_tags(model.suggest(**QUERY)) or ranking[:1]
        (promoted,) = model.suggest(**QUERY, exclude=excluded, limit=1)
        assert promoted.tag not in excluded
        assert promoted.chosen or has_absolute_threshold

    def test_limit_returns_a_prefix_of_one_ranking(self, model: Model) -> None:
        ranking = model.suggest(**QUERY, limit=1000)
        for limit in (0, 1, 3, 10, 11):
            assert model.suggest(**QUERY, limit=limit) == ranking[:limit]
        assert model.suggest(**QUERY) == [item for item in ranking if item.chosen]
        with pytest.raises(OptionError, match="limit"):
            model.suggest(**QUERY, limit=-1)

    def test_reasons_name_no_user(self, model: Model) -> None:
        reasons = [item.reason for ranking in _rank_sample_posts(model) for item in ranking]
        assert not set(" ".join(reasons).split()) & set(POSTS.users)

    def test_the_same_seed_gives_the_same_result(self, method: Method, model: Model) -> None:
        assert _rank_sample_posts(_fit(method, seed=0)) == _rank_sample_posts(model)

    def test_a_saved_model_gives_the_same_result_in_every_thread(
        self, method: Method, model: Model, tmp_path: Path
    ) -> None:
        loaded = _save_and_load(model, method, tmp_path)
        assert (type(loaded), loaded.options) == (type(model), model.options)
        with ThreadPoolExecutor(3) as pool:
            results = list(pool.map(_rank_sample_posts, [loaded] * 3))
        assert results == [_rank_sample_posts(model)] * 3

    @pytest.mark.parametrize(
        "options", [{"no_such_option": 1}, {"min_uses": 0}, {"seed": "one"}], ids=str
    )
    def test_rejects_invalid_options_by_name(self, method: Method, options: dict[str, Any]) -> None:
        name = method if isinstance(method, str) else method.__name__
        with pytest.raises(OptionError, match=f"{name}: .*{next(iter(options))}.* It takes"):
            _fit(method, **options)


def _fit(method: Method, posts: Iterable[Post] = POSTS, **options: object) -> Model:
    return recommender.fit(method, posts, **{"min_uses": 1, **options})


_fit_cached = cache(_fit)


def _save_and_load(model: Model, method: Method, directory: Path) -> Model:
    model.save(directory / "model")
    return recommender.load(directory / "model", None if isinstance(method, str) else method)


def _rank_sample_posts(model: Model) -> list[list[Suggestion]]:
    return [
        model.suggest(post.tags[:2], post.title, post.user, post.resource, limit=12)
        for post in map(POSTS.__getitem__, range(0, len(POSTS), 20))
    ]


def _get_tags(suggestions: Iterable[Suggestion]) -> list[str]:
    return [suggestion.tag for suggestion in suggestions]


def _assert_valid_ranking(suggestions: list[Suggestion]) -> None:
    assert len(set(_get_tags(suggestions))) == len(suggestions)
    for tag, score, reason, chosen in suggestions:
        assert (type(tag), type(score), type(reason), type(chosen)) == (str, float, str, bool)
        assert isfinite(score)
        assert reason
    scores, flags = [item.score for item in suggestions], [item.chosen for item in suggestions]
    assert scores == sorted(scores, reverse=True)
    assert flags == sorted(flags, reverse=True)
