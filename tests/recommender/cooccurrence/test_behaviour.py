from dataclasses import replace

import pytest

import recommender
from recommender import Post, methods
from recommender.datasets import synthetic

PAPER_METHODS = [f"{votes}-{rule}" for votes in ("sim", "rank") for rule in ("p", "st", "kp", "lr")]
POSTS = synthetic.generate(posts=600, users=30, tags=80, assignments=3000)
INPUT_TAGS = max(POSTS, key=lambda post: len(post.tags)).tags[:4]


def make_posts(*groups):
    tag_lists = [tags.split() for count, tags in groups for _ in range(count)]
    return [Post(None, f"r{n}", None, None, tags) for n, tags in enumerate(tag_lists)]


WEATHER = make_posts(
    (30, "rain storm thunder"),
    (10, "rain thunder"),
    (10, "rain roof"),
    (9, "rain rare"),
    (40, "drum loop"),
)


@pytest.mark.parametrize("method", [*PAPER_METHODS, "sim-fix", "rank-fix", "gw", "sz"])
def test_finds_the_planted_cooccurrence_and_explains_it(method):
    best = recommender.fit(method, WEATHER).suggest(["drum", "rain", "storm"], exclude=["loop"])[0]
    assert best.tag == "thunder"
    assert best.reason in ("often with rain and storm", "often with storm and rain")


def test_a_reason_names_the_closest_input_tags_first():
    posts = make_posts((10, "far x"), (20, "near x"), (30, "nearest x"))
    for method in ("rank-p", "gw"):
        model = recommender.fit(method, [*posts, *make_posts((60, "x"), (20, "far"), (5, "near"))])
        (suggestion,) = model.suggest(["far", "nearest", "near"])
        assert suggestion.reason == "often with nearest and near"


def test_tags_on_fewer_than_ten_resources_are_dropped_by_default():
    def get_candidates(**options):
        model = recommender.fit("rank-p", WEATHER, **options)
        return {suggestion.tag for suggestion in model.suggest(["rain"], limit=10)}

    assert get_candidates(min_uses=9) - get_candidates() == {"rare"}


def test_repeated_chooses_what_enough_input_tags_propose():
    model = recommender.fit("repeated", WEATHER, repeats=2)
    assert [(s.tag, s.chosen) for s in model.suggest(["rain", "storm"], limit=5)] == [
        ("thunder", True),
        ("roof", False),
    ]


@pytest.mark.parametrize(
    ("method", "options"),
    [
        *((method, {}) for method in PAPER_METHODS),
        ("rank-p", {"alpha": 0.5}),
        ("sim-kp", {"beta": 0.2}),
        ("rank-fix", {"k": 7}),
        ("repeated", {"repeats": 4}),
        ("random", {"like": "sim-st", "seed": 3}),
    ],
)
def test_selection_can_change_without_refitting(method, options):
    fitted, direct = recommender.fit("rank-p", POSTS), recommender.fit(method, POSTS, **options)
    model_class, defaults = methods.get_model_class(method), methods.checked_options(method, {})
    shared_model = replace(
        model_class(defaults, fitted.tags, fitted.neighbours), options=direct.options
    )
    assert shared_model.suggest(INPUT_TAGS) == direct.suggest(INPUT_TAGS) != []


@pytest.mark.parametrize("like", ["rank-p", "sim-lr", "repeated"])
def test_random_draws_as_many_candidates_as_its_model_chooses(like):
    drawn = recommender.fit("random", POSTS, like=like).suggest(INPUT_TAGS, limit=1000)
    ranked = recommender.fit(like, POSTS).suggest(INPUT_TAGS, limit=1000)
    assert [s.chosen for s in drawn] == [s.chosen for s in ranked]
    assert [s.tag for s in drawn] != [s.tag for s in ranked]
    assert {s.tag for s in drawn} == {s.tag for s in ranked}


def test_random_depends_on_the_seed_and_not_on_the_order_of_entry():
    def suggest_tags(seed, input_tags):
        return [s.tag for s in recommender.fit("random", POSTS, seed=seed).suggest(input_tags)]

    assert (
        suggest_tags(1, INPUT_TAGS)
        == suggest_tags(1, INPUT_TAGS[::-1])
        != suggest_tags(2, INPUT_TAGS)
    )
