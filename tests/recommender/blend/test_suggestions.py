"""What blend suggests, and why, on a few hand-written posts."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import recommender
from recommender import OptionError, Post
from recommender.normalization import make_search_form, make_tag_key

DAY = 86_400
DOCUMENTED_GROUPS = [
    "entered",
    "title",
    "spelling",
    "description",
    "similar",
    "own",
    "resource",
    "related",
    "popularity",
]
POSTS = [
    Post("u1", "r1", 1, "Storm at night.wav", ["rain", "thunder", "field-recording"]),
    Post("u2", "r2", 2, "Downpour", ["rain", "thunder", "fieldrecording"]),
    Post("u3", "r3", 3, "Downpour 2", ["rain", "thunder", "café"]),
    Post("u4", "r4", 4, "Snare 01", ["snare", "drum"]),
    Post("u4", "r5", 5, "Snare 02", ["snare", "drum"]),
]


@pytest.fixture(scope="module")
def model():
    return recommender.fit("blend", POSTS)


def get_reasons(suggestions):
    return {suggestion.tag: suggestion.reason for suggestion in suggestions}


def test_suggests_tags_that_cooccur_with_the_input_tags(model):
    assert get_reasons(model.suggest(["rain"], limit=1)) == {"thunder": "often with rain"}
    assert get_reasons(model.suggest(["rain", "café"]))["thunder"] == "often with rain and café"


def test_suggests_the_tags_of_posts_with_similar_titles(model):
    assert {"rain", "thunder"} <= get_reasons(
        model.suggest(title="downpour_7.flac", limit=3)
    ).keys()


def test_without_input_tags_suggests_tags_that_cooccur_with_the_best_candidates(model):
    suggestions = model.suggest(title="drum", limit=10)
    assert get_reasons(suggestions)["snare"] == "goes with other likely tags"


def test_suggests_tags_from_the_stored_history(model):
    assert get_reasons(model.suggest(user="u4")) == dict.fromkeys(
        ["snare", "drum"], "you used it recently"
    )


def test_an_old_use_is_not_explained_as_recent(model):
    assert get_reasons(model.suggest(user="u4", time=400 * DAY))["drum"] == "you used it before"


def test_suggests_other_users_tags_on_the_resource(model):
    assert get_reasons(model.suggest(user="outsider", resource="r4", limit=2)) == dict.fromkeys(
        ["snare", "drum"], "others gave it to this item"
    )


def test_the_history_argument_replaces_the_stored_history(model):
    assert model.suggest(user="u4", history=[], limit=20) == model.suggest(limit=20)
    stored = model.suggest(title="Snare 03", user="u4", resource="r1", limit=20)
    given = model.suggest(title="Snare 03", user="u4", resource="r1", limit=20, history=POSTS[3:])
    assert given == stored


def test_a_private_post_affects_only_its_owner(model):
    history = [Post("u4", "draft", 6, "Secret plan", ["project-x"])]
    assert "project-x" in get_reasons(model.suggest(user="u4", history=history))
    assert "project-x" not in get_reasons(model.suggest(title="Secret plan", user="u4", limit=100))


def test_a_history_post_with_a_similar_title_outranks_the_latest(model):
    history = [
        Post("owner", "a", 10, "zorb_take_1", ["glass"]),
        Post("owner", "b", 11, "quux_take_1", ["wood"]),
    ]
    ranking = list(get_reasons(model.suggest(title="zorb_take_2", history=history, limit=20)))
    assert ranking.index("glass") < ranking.index("wood")


@pytest.mark.parametrize(
    ("title", "words"),
    [
        ("The_OldDoor-creak 001.wav", {"old", "door", "olddoor", "creak"}),
        ("Дождь и гром", {"дождь", "гром"}),
        ("東京の雨とサイレン", {"東京", "雨", "サイレン"}),
        ("बारिश", {"बारिश"}),
        ("Why is C++ slow?", {"c++", "slow"}),
    ],
)
def test_an_empty_model_suggests_the_title_words(title, words):
    suggestions = recommender.fit("blend", []).suggest(title=title, limit=20)
    assert get_reasons(suggestions) == dict.fromkeys(words, "in the title")


@pytest.mark.parametrize(
    ("title", "tag", "reason"),
    [
        ("MachineLearning basics", "machine-learning", "in the title"),
        ("CAFE noise", "café", "in the title"),
        ("今天北京下大雨了", "北京", "in the title"),
        ("เสียงฝนตก", "ฝน", "in the title"),
        ("two footsteps", "footstep", "like a word in the title"),
        ("a laugh", "laughing", "like a word in the title"),
    ],
)
def test_matches_a_known_tag_in_any_spelling(title, tag, reason):
    model = recommender.fit("blend", [*POSTS, Post("u5", "r6", 6, None, [tag])])
    assert get_reasons(model.suggest(title=title, limit=4))[tag] == reason


def test_distinguishes_tags_that_differ_by_a_sign():
    posts = [Post("u1", tag, None, None, [tag]) for tag in ("c", "c++", "c#")]
    model = recommender.fit("blend", posts)
    for tag in ("c", "c++", "c#"):
        assert model.suggest(title=f"In {tag.upper()}, a b", limit=1)[0].tag == tag


def test_suggests_one_spelling_of_a_tag_and_none_of_an_input_tag(model):
    ranking = get_reasons(model.suggest(["rain"], limit=100))
    assert len({"field-recording", "fieldrecording"} & ranking.keys()) == 1
    ranking = get_reasons(model.suggest(["rain", "Field Recording", "cafe"], "Café", limit=100))
    assert not {"field-recording", "fieldrecording", "café"} & ranking.keys()


def test_excluding_many_tags_admits_others_and_changes_no_score():
    model = recommender.fit("blend", [Post("u1", "r1", 1, None, [f"t{n}" for n in range(90)])])
    before = model.suggest(user="u1", limit=100)
    after = model.suggest(user="u1", limit=100, exclude=[s.tag for s in before[:20]])
    assert len(after) == len(before)
    assert [s[:2] for s in after[:40]] == [s[:2] for s in before[20:]]
    assert after[0].chosen


def test_accepts_the_largest_input_that_a_site_allows(model):
    history = [
        Post("owner", f"r{n}", n, "long title " * 90, [f"tag {n} {k}" for k in range(500)])
        for n in range(100)
    ]
    input_tags = [f"{n}{'x' * 197}" for n in range(500)]
    ranking = model.suggest(input_tags, "雨" * 1000, "u1", "r2", history=history, limit=20)
    assert len(ranking) == 20
    assert all(0 < suggestion.score < 1 for suggestion in ranking)


@settings(max_examples=150)
@given(st.lists(st.text(), max_size=4), st.text(), st.lists(st.text(), max_size=4), st.floats())
def test_every_unknown_tag_comes_from_the_query(model, input_tags, title, history_tags, time):
    history = [Post("owner", "r1", 0, title, history_tags)]
    known = {
        make_search_form(tag)
        for tag in (*history_tags, *(tag for post in POSTS for tag in post.tags))
    }
    for tag, score, _, _ in model.suggest(input_tags, title, time=time, history=history, limit=30):
        assert 0 < score < 1
        assert make_search_form(tag) in known or tag.casefold() in make_tag_key(title).casefold()


def test_without_disables_a_feature_group(model):
    without = recommender.fit("blend", POSTS, without=["own"])
    assert without.suggest(user="u4", limit=20) == model.suggest(limit=20)
    with pytest.raises(OptionError, match="without"):
        recommender.fit("blend", POSTS, without=["colour"])


@pytest.mark.parametrize(
    "without",
    [
        *([name] for name in DOCUMENTED_GROUPS),
        pytest.param(DOCUMENTED_GROUPS, id="all"),
    ],
    ids=str,
)
def test_every_documented_group_name_is_accepted_and_saved(without, tmp_path):
    model = recommender.fit("blend", POSTS, without=without)
    model.save(tmp_path / "model")
    query = {"tags": ["rain"], "title": "Snare", "user": "u4", "resource": "r1", "limit": 20}
    assert recommender.load(tmp_path / "model").suggest(**query) == model.suggest(**query)


def test_rejects_a_ranker_trained_on_different_features(model):
    with pytest.raises(ValueError, match=f"different features: {model.feature_names[0]}"):
        replace(model, feature_names=model.feature_names[1:])


def test_suggests_the_tags_of_resources_with_a_similar_profile():
    # No post holds both a genre and its mood, so only resources connect them.
    profiles = {"a": ("dub", "mellow"), "b": ("punk", "angry")}
    posts = [
        Post(f"u{item}{n}{tag}", f"{item}{n}", None, None, [tag])
        for item, tags in profiles.items()
        for n in range(4)
        for tag in tags
    ]
    posts += [Post("u1", f"new-{item}", None, None, tags[:1]) for item, tags in profiles.items()]
    model = recommender.fit("blend", posts)
    for item, (genre, mood) in profiles.items():
        reasons = get_reasons(model.suggest(resource=f"new-{item}", limit=2))
        assert reasons == {genre: "others gave it to this item", mood: "on similar items"}
