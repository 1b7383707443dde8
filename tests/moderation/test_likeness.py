import numpy as np
import pytest

from recommender import Folksonomy, Post
from recommender.datasets import synthetic
from tagsite.moderation import likeness


def find_pairs(*tag_lists):
    posts = Folksonomy.from_posts(
        Post(None, f"r{n}", None, None, tags) for n, tags in enumerate(tag_lists)
    )
    return [each[:3] for each in likeness.find(posts)]


@pytest.mark.parametrize(
    ("rare", "common", "match_type"),
    [
        ("field recording", "field-recording", "punctuation"),
        ("cafe", "café", "punctuation"),
        ("berries", "berry", "plural"),
        ("glass", "glasses", "plural"),
        ("thunedr", "thunder", "typo"),
        ("дожть", "дождь", "typo"),
        ("44", "4/4", None),
        ("12db", "-12db", None),
        ("120bpm", "130bpm", None),
        ("c#", "c", None),
    ],
)
def test_spellings(rare, common, match_type):
    expected = [(rare, common, match_type)] if match_type else []
    assert find_pairs(*[[common, "outdoors"]] * 5, [rare, "outdoors"]) == expected


def test_a_near_spelling_in_another_context_is_no_typo():
    assert find_pairs(*[["house", "techno"]] * 5, ["horse", "farm"]) == []


def test_words_for_one_thing_are_found_by_context_alone():
    pairs = [[word, other] for word in ("car", "auto") for other in ("road", "engine", "horn")]
    assert ("auto", "car", "context") in find_pairs(*pairs * 8, ["car"])


def test_cosines_in_pieces_match_the_plain_product(monkeypatch):
    monkeypatch.setattr(likeness, "LOOKUP_BATCH_SIZE", 50)
    posts = synthetic.generate(posts=200, users=10, tags=40, assignments=700)
    context_vectors = likeness._build_context_vectors(
        posts.build_resource_tag_matrix().astype(np.float32), posts.count_uses()
    )
    ones, others = np.random.default_rng(0).integers(len(posts.tags), size=(2, 100))
    dense = context_vectors.toarray()
    plain = (dense[ones] * dense[others]).sum(axis=1)
    assert likeness._compute_cosines(context_vectors, ones, others) == pytest.approx(
        plain, abs=1e-5
    )
