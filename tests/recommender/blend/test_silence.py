"""Blend chooses nothing without evidence, and one account cannot steer it. Posts are synthetic."""

import random

import numpy as np
import pytest

import recommender
from recommender import Post
from recommender.methods.blend.arrays import RaggedArray, freeze_arrays
from recommender.methods.blend.file_names import remove_device_name
from recommender.methods.blend.function_words import build_function_words
from recommender.methods.blend.tagger_influence import limit_postings

TOPICS = [
    ["rain", "thunder", "storm", "weather", "wet"],
    ["guitar", "chord", "strum", "music", "acoustic"],
    ["van", "engine", "door", "vehicle", "road"],
    ["die", "roll", "game", "table", "casino"],
    ["cat", "pet", "purr", "animal", "kitten"],
    ["zoom", "whoosh", "image", "fast", "air"],
]
DEVICE_NAMES = [
    "DSC_0421.JPG",
    "PXL_20240101_123456789.jpg",
    "ZOOM0004.WAV",
    "WhatsApp Image 2024-01-01 at 10.11.12.jpeg",
    "IMG-20240101-WA0001.jpg",
    "img_0423.jpg",
    "_MG_1234.CR2",
    "P1010001.JPG",
    "Screenshot 2024-01-01 at 9.11.12 PM.png",
]


def generate_posts(count):
    """Each post has three tags of one topic, the first two in its title, and often "outdoors"."""
    rng = random.Random(0)
    for n in range(count):
        tags = rng.sample(TOPICS[n % len(TOPICS)], 3)
        title = f"The {tags[0]} {tags[1]} {n % 3}.wav"
        yield Post(f"u{rng.randrange(80)}", f"r{n}", n, title, tags + ["outdoors"] * (n % 7 < 4))


POSTS = list(generate_posts(240))


@pytest.fixture(scope="module", params=[0, 24, len(POSTS)], ids="{} posts".format)
def any_model(request):
    return recommender.fit("blend", POSTS[: request.param])


@pytest.fixture(scope="module")
def model():
    return recommender.fit("blend", POSTS)


def get_tags(suggestions):
    return {suggestion.tag for suggestion in suggestions}


@pytest.mark.parametrize(
    ("title", "function_words"),
    [
        ("Der Regen und die Nacht.wav", {"der", "und", "die"}),
        ("Die Nacht", {"die"}),
        ("La pluie sur les toits", {"la", "sur", "les"}),
        ("Het geluid van onweer", {"het", "van"}),
        ("La mer", {"la"}),
        ("Van door slam", set()),
        ("White van", set()),
        ("Rolling a die on the table", {"a", "on", "the"}),
    ],
)
def test_function_words_depend_on_the_language_and_are_not_chosen(any_model, title, function_words):
    assert build_function_words().find_in_text(title.removesuffix(".wav")) == function_words
    assert not get_tags(any_model.suggest(title=title)) & function_words


@pytest.mark.parametrize(("title", "tag"), [("Van engine", "van"), ("Die roll", "die")])
def test_a_foreign_function_word_counts_in_an_english_title(any_model, title, tag):
    assert tag in get_tags(any_model.suggest(title=title))


def test_a_function_word_of_the_description_is_not_chosen():
    posts = [post._replace(description=post.title) for post in POSTS[:24]]
    model = recommender.fit("blend", posts)
    assert "die" in get_tags(model.suggest(description="A die on the floor"))
    assert "die" not in get_tags(model.suggest(description="Die Nacht und der Regen"))


@pytest.mark.parametrize("title", DEVICE_NAMES)
def test_nothing_is_chosen_because_of_a_device_name(any_model, title):
    assert any_model.suggest(title=title) == []
    assert any_model.suggest(title=title, limit=20) == any_model.suggest(limit=20)


@pytest.mark.parametrize(
    "title", ["rain_0001.wav", "Snare 01", "TR-808 kick", "NASA 1969", "Dawn 2024-05-01.wav"]
)
def test_a_descriptive_name_is_not_a_device_name(title):
    assert remove_device_name(title) == title


def test_words_beside_a_device_name_count(model):
    chosen = get_tags(model.suggest(title="ZOOM0004_thunder.WAV"))
    assert "thunder" in chosen
    assert "zoom" not in chosen


def test_a_shared_device_prefix_is_no_reason():
    rocket = Post("owner", "r1", 1, "IMG_0423.jpg", ["rocket"])
    model = recommender.fit("blend", [rocket])
    assert model.suggest(title="IMG_0424.jpg") == []
    assert model.suggest(title="IMG_0424.jpg", history=[rocket]) == model.suggest(history=[rocket])


@pytest.mark.parametrize(
    "query", [{}, {"tags": ["motorcycle"]}, {"title": "the 2.wav"}, {"description": "<p> </p>"}]
)
def test_without_evidence_popular_tags_are_ranked_but_not_chosen(model, query):
    assert model.suggest(**query) == []
    assert "outdoors" in get_tags(model.suggest(**query, limit=20))


def test_an_unknown_title_brings_no_popular_tag(any_model):
    assert get_tags(any_model.suggest(title="Vineyard 2.wav")) <= {"vineyard"}


def test_no_improbable_tag_is_chosen(model):
    # The input leaves little to add, so the best candidate is often improbable.
    rankings = [model.suggest([*topic, "outdoors"], limit=20) for topic in TOPICS]
    assert any(ranking[0].score < 0.1 for ranking in rankings)
    assert all(s.score >= 0.1 for ranking in rankings for s in ranking if s.chosen)


@pytest.mark.parametrize("title", ["IMG_{:04}.jpg", "scan {}.jpg"])
@pytest.mark.parametrize("is_fitted", [False, True])
def test_title_words_are_chosen_beside_a_habitual_tag(title, is_fitted):
    posts = [Post("owner", f"r{n}", n, title.format(n), ["holiday"]) for n in range(11)]
    model = recommender.fit("blend", posts if is_fitted else [])
    chosen = model.suggest(title="beach_sunset.jpg", history=posts)
    assert get_tags(chosen) == {"holiday", "beach", "sunset"}


@pytest.mark.parametrize("tag", ["buy-followers", "guitar"])
def test_one_account_steers_only_its_own_suggestions(tag):
    flood = [
        Post("flooder", f"f{n}", 1000 + n, "rain", ["rain", tag], description="rain")
        for n in range(300)
    ]
    model = recommender.fit("blend", [p._replace(description=p.title) for p in POSTS] + flood)
    for query in {"tags": ["rain"]}, {"title": "rain"}, {"description": "rain"}:
        for user in None, "u1", "newcomer":
            chosen = get_tags(model.suggest(**query, user=user))
            assert tag not in chosen
            assert chosen & set(TOPICS[0])
    assert tag in get_tags(model.suggest(["rain"], user="flooder"))


@pytest.mark.parametrize("user", ["only", None])
def test_a_collection_with_one_tagger_or_no_user_ids_is_not_discounted(user):
    model = recommender.fit("blend", [post._replace(user=user) for post in POSTS])
    for first, second, *others in TOPICS:
        assert set(others) <= get_tags(model.suggest([first, second], limit=4))
        assert get_tags(model.suggest([first, second])) & set(others)


def test_limit_postings_agrees_with_a_plain_implementation():
    rng = np.random.default_rng(0)
    taggers, mask = rng.zipf(2, 600).clip(max=500), rng.random(600) < 0.8
    rows = np.minimum(rng.geometric(0.3, 600), 20)
    postings = freeze_arrays(RaggedArray.from_groups(rows, np.arange(600), 0))
    weights, is_kept = limit_postings(postings, taggers, mask)
    for entry, post in enumerate(postings.items):
        in_row = mask & (rows == rows[post])
        if not mask[post]:
            assert (weights[entry], is_kept[entry]) == (0, False)
            continue
        median = np.quantile(np.unique_counts(taggers[in_row]).counts, 0.5, method="lower")
        is_own = in_row & (taggers == taggers[post])
        assert weights[entry] == pytest.approx(min(1, 2 * median / is_own.sum()))
        assert is_kept[entry] == (is_own[post:].sum() <= 16 * median)
    assert not is_kept[mask[postings.items]].all()
