"""Suggestions from files. Embeddings are synthetic, so no encoder runs unless a test says so."""

import logging
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import recommender
from recommender import Embedding, Folksonomy, Post, encoders, explanations
from recommender.datasets.subjects import load_subjects
from recommender.encoders import AUDIO_ENCODER, IMAGE_ENCODER
from recommender.encoders.base import normalize_rows
from recommender.encoders.subject_vectors import load_subject_vectors
from recommender.errors import DecodeError, EncoderError
from recommender.methods.blend.content import index as index_module
from recommender.methods.blend.content.index import EmbeddingIndex
from recommender.methods.blend.content.quantization import QuantizedMatrix

SUBJECT_VECTORS = load_subject_vectors()
SOUND_TAGS = [["dog", "bark"], ["rain", "drops"], ["door", "knock"], ["bell", "ring"]]


def draw_direction(dimension, seed):
    return normalize_rows(np.random.default_rng(seed).normal(size=dimension))


def embed_image(subject, individual=0, seed=0):
    """Like a real image, the vector is only weakly aligned with the text of its subject."""
    text = SUBJECT_VECTORS[load_subjects().index(subject)] - SUBJECT_VECTORS.mean(axis=0)
    vector = 0.3 * normalize_rows(text) + 0.3 * draw_direction(IMAGE_ENCODER.dimension, [1, seed])
    vector += 0.9 * draw_direction(IMAGE_ENCODER.dimension, [2, individual])
    return Embedding(IMAGE_ENCODER.id, normalize_rows(vector))


def embed_sound(kind, seed):
    vector = draw_direction(AUDIO_ENCODER.dimension, [3, kind])
    vector += 0.3 * draw_direction(AUDIO_ENCODER.dimension, [4, seed])
    return Embedding(AUDIO_ENCODER.id, normalize_rows(vector))


def make_sound_posts(post_count):
    return [
        Post(f"user{i % 15}", f"r{i}", i, None, SOUND_TAGS[i % 4], file=embed_sound(i % 4, i))
        for i in range(post_count)
    ]


def list_tags(suggestions):
    return [suggestion.tag for suggestion in suggestions]


@pytest.fixture(scope="module")
def empty_model():
    return recommender.fit("blend", [])


@pytest.fixture(scope="module")
def sound_model():
    return recommender.fit("blend", make_sound_posts(60))


@pytest.fixture
def disabled_encoders(monkeypatch, tmp_path):
    """No encoder can run, and the cache is empty."""
    monkeypatch.setenv("TAGSITE_ENCODERS", "off")
    monkeypatch.setenv("TAGSITE_ENCODER_CACHE", str(tmp_path / "cache"))


def test_a_model_without_images_suggests_subjects(empty_model, sound_model):
    for model in (empty_model, sound_model):
        best = model.suggest(file=embed_image("cat"))[0]
        assert (best.tag, best.reason) == ("cat", explanations.SEEN_IN_IMAGE)
        assert explanations.is_from_file(best.reason)


def test_a_synonym_of_a_better_subject_is_discounted(empty_model, monkeypatch):
    def get_scores():
        return {s.tag: s.score for s in empty_model.suggest(file=embed_image("cat"), limit=40)}

    discounted = get_scores()
    monkeypatch.setattr("recommender.methods.blend.content.features.SYNONYM_DISCOUNT", 0)
    assert discounted["kitten"] < 0.5 * get_scores()["kitten"]
    assert discounted["cat"] == get_scores()["cat"]


@pytest.mark.parametrize(
    ("subject", "spelling"), [("cat", "cats"), ("polar bear", "polar-bear"), ("puppy", "puppies")]
)
@pytest.mark.usefixtures("disabled_encoders")
def test_the_collections_spelling_replaces_a_subject(subject, spelling, tmp_path):
    model = recommender.fit("blend", [Post("ann", "r", None, None, [spelling])])
    tags = list_tags(model.suggest(file=embed_image(subject), limit=60))
    assert tags[0] == spelling
    assert subject not in tags
    assert not (tmp_path / "cache").exists()


def test_a_subject_that_is_entered_or_excluded_is_not_suggested(empty_model):
    for query in ({"tags": ["Cat"]}, {"exclude": ["cat"]}):
        tags = list_tags(empty_model.suggest(**query, file=embed_image("cat"), limit=60))
        assert "kitten" in tags
        assert "cat" not in tags


def test_one_example_in_the_history_teaches_a_new_tag(empty_model):
    history = [
        Post("ann", "a", 1, None, ["Biscuit"], file=embed_image("dog", individual=1)),
        Post("ann", "b", 2, None, ["commute"], file=embed_image("train", individual=2)),
    ]

    def suggest(file):
        return {s.tag: s.reason for s in empty_model.suggest(file=file, history=history)}

    same_dog = suggest(embed_image("dog", individual=1, seed=1))
    assert same_dog["biscuit"] == explanations.SIMILAR_USER_IMAGES
    assert "commute" not in same_dog
    assert "biscuit" not in suggest(embed_image("cake", individual=3, seed=1))


@pytest.mark.parametrize("post_count", [4, 20])
def test_a_few_sounds_teach_their_tags(post_count):
    model = recommender.fit("blend", make_sound_posts(post_count))
    suggestions = model.suggest(file=embed_sound(1, seed=1000))
    assert {(s.tag, s.reason) for s in suggestions} == {
        ("rain", explanations.SIMILAR_AUDIO),
        ("drops", explanations.SIMILAR_AUDIO),
    }


def test_a_trained_model_is_saved_whole(sound_model, tmp_path):
    sound_model.save(tmp_path / "model")
    loaded = recommender.load(tmp_path / "model")
    for kind, tags in enumerate(SOUND_TAGS):
        query = {"file": embed_sound(kind, seed=1000), "user": "user3"}
        assert set(list_tags(sound_model.suggest(**query))) == set(tags)
        assert loaded.suggest(**query, limit=20) == sound_model.suggest(**query, limit=20)


def test_the_title_still_counts_beside_a_file(empty_model):
    suggestions = empty_model.suggest(title="Lisbon", file=embed_image("tram"), limit=5)
    reasons = {suggestion.tag: suggestion.reason for suggestion in suggestions}
    assert reasons["tram"] == explanations.SEEN_IN_IMAGE
    assert not explanations.is_from_file(reasons["lisbon"])


def test_another_encoders_embedding_and_a_disabled_stage_have_no_effect(sound_model):
    outdated = embed_sound(0, seed=0)._replace(encoder_id="retired")
    assert sound_model.suggest(["door"], file=outdated) == sound_model.suggest(["door"])
    assert sound_model.find_similar(outdated, 5) == []
    model = recommender.fit("blend", make_sound_posts(4), without=["content"])
    assert model.suggest(file=embed_sound(0, seed=0)) == model.suggest()


def test_a_private_posts_embedding_is_not_in_the_model(tmp_path):
    posts = Folksonomy.from_posts(make_sound_posts(5))
    posts.private[4] = True
    recommender.fit("blend", posts).save(tmp_path / "with")
    recommender.fit("blend", make_sound_posts(4)).save(tmp_path / "without")
    assert (tmp_path / "with").read_bytes() == (tmp_path / "without").read_bytes()


@pytest.mark.usefixtures("disabled_encoders")
def test_unusable_files_cost_only_their_own_content(tmp_path, caplog, monkeypatch):
    attempts = []

    def fail_to_embed(samples):
        attempts.append(samples)
        raise EncoderError("The hub is unreachable.")

    monkeypatch.setattr(encoders, "embed_samples", fail_to_embed)
    monkeypatch.setattr("os.process_cpu_count", lambda: 1)
    (tmp_path / "text.jpg").write_text("not an image")
    for colour in ("red", "blue"):
        Image.new("RGB", (8, 8), colour).save(tmp_path / f"{colour}.png")
    names = "missing.jpg", "text.jpg", "red.png", "blue.png"
    posts = [Post("ann", name, None, None, ["other"], file=tmp_path / name) for name in names]
    with caplog.at_level(logging.WARNING):
        model = recommender.fit("blend", make_sound_posts(4) + posts)
    [warning] = caplog.messages
    assert "4 of 4 files" in warning
    assert "missing.jpg" in warning
    assert len(attempts) == 1
    assert "rain" in list_tags(model.suggest(file=embed_sound(1, seed=1000)))
    for name in names[:2]:
        with pytest.raises(DecodeError, match=name):
            model.suggest(file=tmp_path / name)


def test_embed_tags_stores_text_vectors_and_serving_loads_no_encoder(tmp_path):
    posts = [Post("ann", "r", None, None, ["dalmatian", "invoice"])]
    recommender.fit("blend", posts, embed_tags=True).save(tmp_path / "model")
    text = encoders.embed_phrase("dalmatian").vector - SUBJECT_VECTORS.mean(axis=0)
    np.save(tmp_path / "vector.npy", normalize_rows(text + 2 * draw_direction(len(text), 0)))
    script = f"""
import sys, numpy, recommender
file = recommender.Embedding({IMAGE_ENCODER.id!r}, numpy.load(sys.argv[1] + "/vector.npy"))
best = recommender.load(sys.argv[1] + "/model").suggest(file=file)[0]
print(best.tag, best.reason, {{"onnxruntime", "av", "PIL"}} & set(sys.modules), sep=";")
"""
    output = subprocess.check_output([sys.executable, "-c", script, tmp_path], text=True)
    assert output.strip() == f"dalmatian;{explanations.SEEN_IN_IMAGE};set()"


def test_similar_resources_are_distinct_and_nearest_first(sound_model):
    similar = sound_model.find_similar(embed_sound(2, seed=6), 5)
    assert similar[0] == ("r6", pytest.approx(1, abs=0.01))
    assert [int(resource[1:]) % 4 for resource, _ in similar] == [2] * 5
    posts = [Post(user, "r", None, None, ["a"], file=embed_sound(0, 0)) for user in "xy"]
    assert len(recommender.fit("blend", posts).find_similar(embed_sound(0, 0), 5)) == 1


def test_search_returns_only_the_matching_images():
    subjects = "bicycle", "pizza", "owl"
    posts = [
        Post("ann", s, None, None, [s], file=embed_image(s, i)) for i, s in enumerate(subjects)
    ]
    text = SUBJECT_VECTORS[load_subjects().index("pizza")] - SUBJECT_VECTORS.mean(axis=0)
    results = recommender.fit("blend", posts).search(Embedding(IMAGE_ENCODER.id, text / 2), 5)
    assert [resource for resource, _ in results] == ["pizza"]


def test_quantized_products_match_float_products():
    rows = normalize_rows(np.random.default_rng(0).normal(size=(9, 100)))
    matrix = QuantizedMatrix.from_rows(rows)
    assert matrix.multiply(rows[0]) == pytest.approx(rows @ rows[0], abs=0.01)
    pairs = matrix.multiply_pairs(np.array([3, -1, 9], np.int32), np.arange(9, dtype=np.int32))
    assert pairs[0] == pytest.approx(rows @ rows[3], abs=0.01)
    assert not pairs[1:].any()


def test_the_index_finds_what_a_full_scan_finds_with_bounded_work(monkeypatch):
    monkeypatch.setattr(index_module, "MAX_LANDMARKS", 200)
    monkeypatch.setattr(index_module, "MAX_SCANNED_ROWS", 300)
    rng = np.random.default_rng(0)
    centres = rng.normal(size=(50, 32)) + 1
    vectors = normalize_rows(centres.repeat(100, axis=0) + 0.5 * rng.normal(size=(5000, 32)))
    index = EmbeddingIndex.build(np.arange(5000), list(vectors), 32, seed=0)
    centred = normalize_rows(vectors - index.mean)
    recalls = []
    for row in range(0, 5000, 100):
        landmark_similarities = index.compute_similarities(vectors[row], index.landmarks)
        assert len(index.list_nearby_rows(landmark_similarities)) == 300
        expected = np.argsort(-(centred @ centred[row]))[:10]
        recalls.append(np.isin(expected, index.find_nearest(vectors[row], 10).rows).mean())
    assert np.mean(recalls) > 0.9
