"""What blend reads from descriptions. Posts are synthetic."""

import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import recommender
from recommender import Folksonomy, Post, explanations
from recommender.methods.blend import description_corpus
from recommender.methods.blend.corpus import Corpus
from recommender.methods.blend.descriptions import extract_plain_text, split_into_chunks
from recommender.methods.blend.examples import build_examples, plan_folds
from recommender.methods.blend.features.extractor import FeatureExtractor

# Each tag, and words that imply it.
TOPICS = {
    "python": ["traceback", "virtualenv", "decorator", "tuple"],
    "database": ["transaction", "deadlock", "rollback", "schema"],
    "network": ["socket", "packet", "latency", "router"],
    "graphics": ["shader", "texture", "polygon", "viewport"],
}
LITERAL_TAGS = ["linux", "windows", "unit-testing", "docker", "android"]


def generate_posts(count):
    """Descriptions name a literal tag, and also "problem", which is hardly ever a tag."""
    rng = random.Random(0)
    for n in range(count):
        topic, literal = rng.choice(list(TOPICS)), rng.choice(LITERAL_TAGS)
        words = " and ".join(rng.sample(TOPICS[topic], 2))
        description = f"<p>My confidential problem: {words} on <b>{literal}</b>.</p>"
        tags = [topic, literal] + ["problem"] * (n == 0)
        yield Post(f"u{n % 60}", f"r{n}", n, None, tags, description=description)


POSTS = list(generate_posts(200))


@pytest.fixture(scope="module")
def model():
    return recommender.fit("blend", POSTS)


def get_reasons(suggestions):
    return {suggestion.tag: suggestion.reason for suggestion in suggestions}


def test_chooses_the_tags_that_a_description_names_or_implies(model):
    assert get_reasons(model.suggest(description="A problem: deadlock in unit testing")) == {
        "unit-testing": explanations.IN_DESCRIPTION,
        "database": explanations.SIMILAR_DESCRIPTIONS,
    }


def test_reads_to_the_end_of_a_long_description(model):
    description = "Lorem ipsum dolor sit amet. " * 3000 + "The shader and the texture."
    assert "graphics" in get_reasons(model.suggest(description=description))


def test_html_gives_the_same_suggestions_as_its_text(model):
    html = '<a href="/linux">shader</a><br>on&nbsp;docker<script>windows</script><!-- tuple -->'
    expected = model.suggest(description="shader on docker", limit=20)
    assert model.suggest(description=html, limit=20) == expected


@pytest.mark.parametrize(
    ("description", "words"),
    [
        ("if a < b && List<String> c", "if a < b && List<String> c"),
        ("<pre><code>List&lt;String&gt;</code></pre>", "List<String>"),
        ("<ul><li>rain</li><li>café</li></ul>", "rain café"),
        ("see https://example.org/rain now", "see now"),
        ("<div>" * 300 + "rain" + "</div>" * 300, "rain"),
    ],
    ids=range(5),
)
def test_extracts_plain_text(description, words):
    assert extract_plain_text(description).split() == words.split()


@settings(max_examples=100, derandomize=True)
@given(st.lists(st.text("ab雨", min_size=1, max_size=450), max_size=12), st.sampled_from(" \n"))
def test_chunks_hold_the_whole_text(words, separator):
    chunks = split_into_chunks(separator.join(words))
    assert all(len(chunk) <= 200 for chunk in chunks)
    assert "".join("".join(chunks).split()) == "".join(words)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.text() | st.sampled_from(["</p>", "<", "&#0;", "\ud800", "</body>", "<!--"])))
def test_accepts_any_description(model, parts):
    assert all(0 < s.score < 1 for s in model.suggest(description="".join(parts), limit=20))


def test_matches_the_users_own_new_tag():
    history = [Post("owner", f"r{n}", n, None, [tag]) for n, tag in enumerate(["zorb", "quux"])]
    model = recommender.fit("blend", [])
    [best] = model.suggest(description="Another zorb.", history=history, limit=1)
    assert best.tag == "zorb"
    assert model.suggest(history=history, limit=1)[0].tag == "quux"


def test_a_model_file_holds_no_description_text(model, tmp_path):
    model.save(tmp_path / "model")
    content = (tmp_path / "model").read_bytes()
    for encoding in "utf-8", "utf-16-le", "utf-32-le":
        assert "confidential".encode(encoding) not in content
    query = {"description": "socket and packet on linux", "limit": 20}
    assert recommender.load(tmp_path / "model").suggest(**query) == model.suggest(**query)


def test_the_index_holds_a_bounded_sample_with_every_tagger(monkeypatch):
    monkeypatch.setattr(description_corpus, "MAX_DOCUMENTS", 60)
    corpus = Corpus(Folksonomy.from_posts(POSTS))
    post_ids = np.unique(FeatureExtractor.fit(corpus).groups.description_similarity.postings.items)
    assert len(post_ids) == len(set(corpus.taggers[post_ids])) == 60


def test_no_example_sees_its_own_description():
    # No two posts share a tag, so only a leak could make a hidden tag a candidate.
    posts = [
        Post(f"u{n % 7}", f"r{n}", n, None, [f"tag-{n}-a"], description=f"tag {n} a, word{n // 2}")
        for n in range(80)
    ]
    corpus = Corpus(Folksonomy.from_posts(posts))
    folds = plan_folds(corpus, 1000, np.random.default_rng(0))
    examples = [example for fold in folds for example in build_examples(corpus, fold)]
    assert sum(len(example.labels) for example in examples) > 100
    assert not any(example.labels.any() for example in examples)
