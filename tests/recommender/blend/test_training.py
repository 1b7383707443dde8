"""What the ranker and the cutoff learn, and that no label leaks into a feature."""

import multiprocessing
import subprocess
import sys

import numpy as np
import pytest

import recommender
from recommender import Folksonomy, Post
from recommender.datasets import synthetic
from recommender.methods.blend.corpus import Corpus
from recommender.methods.blend.cutoff import Cutoff, RelevantCountModel
from recommender.methods.blend.examples import build_examples, plan_folds
from recommender.methods.blend.features.extractor import FeatureExtractor

POSTS = list(synthetic.generate(posts=1000, users=60, tags=160, assignments=4500))
TRAIN_POSTS, TEST_POSTS = POSTS[:700], POSTS[700:]


@pytest.fixture(scope="module")
def model():
    return recommender.fit("blend", TRAIN_POSTS)


def test_scores_are_calibrated_on_later_posts(model):
    scores, labels = np.array(
        [
            (suggestion.score, suggestion.tag in post.tags)
            for post in TEST_POSTS
            for suggestion in model.suggest([], post.title, post.user, time=post.time, limit=20)
        ]
    ).T
    for band in (scores < 0.1, (scores >= 0.1) & (scores < 0.5), scores >= 0.5):
        assert band.sum() > 100
        assert labels[band].mean() == pytest.approx(scores[band].mean(), abs=0.06)


def test_learns_that_a_sites_titles_are_not_its_tags(model):
    films = [post._replace(title=f"Voyage {post.resource}x") for post in TRAIN_POSTS[:200]]
    assert "voyage" in [s.tag for s in recommender.fit("blend", []).suggest(title="Voyage")]
    ranking = recommender.fit("blend", films).suggest(title="Voyage", limit=100)
    assert ranking
    assert "voyage" not in [suggestion.tag for suggestion in ranking]


def test_no_example_sees_its_own_post():
    # No two posts share a tag, so only a leak could make a hidden tag a candidate.
    posts = [
        Post(f"u{n % 7}", f"r{n // 2}", n, f"take {n}", [f"first-{n}-a", f"second-{n}-b"])
        for n in range(80)
    ]
    corpus = Corpus(Folksonomy.from_posts(posts))
    folds = list(plan_folds(corpus, 1000, np.random.default_rng(0)))
    examples = [example for fold in folds for example in build_examples(corpus, fold)]
    assert len({fold.profile for fold in folds}) == 5
    assert sum(len(example.labels) for example in examples) > 100
    assert not any(example.labels.any() for example in examples)


def compute_training_features(posts):
    """Return each feature's values in the training examples, by name."""
    corpus = Corpus(posts)
    folds = plan_folds(corpus, 1000, np.random.default_rng(0))
    matrix = np.concatenate([e.features for fold in folds for e in build_examples(corpus, fold)])
    return dict(zip(FeatureExtractor.fit(corpus).feature_names, matrix.T, strict=True))


def test_features_are_finite_without_users_times_or_titles():
    posts = [post._replace(user=None, time=None, title=None) for post in TRAIN_POSTS[:100]]
    features = compute_training_features(Folksonomy.from_posts(posts))
    assert np.isfinite(list(features.values())).all()
    assert features["tag_cooccurrence.mean_probability"].any()


def test_features_are_finite_and_computed_where_resources_have_many_posts():
    posts = synthetic.generate(posts=400, users=40, tags=80, assignments=1200, resources=80)
    features = compute_training_features(posts)
    assert np.isfinite(list(features.values())).all()
    resource_features = [name for name in features if name.startswith("resource_")]
    assert resource_features
    assert [name for name in resource_features if not features[name].any()] == []


def test_recounting_adds_new_posts_and_keeps_the_ranker(model):
    new_post = Post("new-user", "new-resource", 2e9, None, ["aurora", "borealis"])
    recounted = model.recount(Corpus(Folksonomy.from_posts([new_post, *TRAIN_POSTS])))
    assert recounted.ranker is model.ranker
    assert "borealis" in [s.tag for s in recounted.suggest(["aurora"], limit=20)]
    assert "borealis" not in [s.tag for s in model.suggest(["aurora"], limit=20)]


def test_the_cutoff_chooses_probable_tags_and_more_when_more_are_relevant():
    probabilities = [0.9, 0.8, 0.3, 0.25, 0.01]
    assert Cutoff().choose_count(probabilities, 2.26, has_input_tags=False) == 2
    cutoff = Cutoff(without_input=RelevantCountModel(log_scale=2))
    assert cutoff.choose_count(probabilities, 2.26, has_input_tags=False) == 4


def test_learns_the_number_of_relevant_tags():
    sums = np.linspace(1, 9, 2000)
    assert RelevantCountModel.fit(sums, np.round(3 * sums)).predict(5) == pytest.approx(
        15, rel=0.05
    )


def fit_and_suggest(results):
    results.put(recommender.fit("blend", TRAIN_POSTS[:100]).suggest(TRAIN_POSTS[0].tags[:1]))


def test_fits_in_a_process_forked_after_a_fit():
    expected = recommender.fit("blend", TRAIN_POSTS[:100]).suggest(TRAIN_POSTS[0].tags[:1])
    fork = multiprocessing.get_context("fork")
    results = fork.Queue()
    child = fork.Process(target=fit_and_suggest, args=(results,), daemon=True)
    child.start()
    assert results.get(timeout=120) == expected
    child.join()


def test_serving_compiles_nothing_and_does_not_import_xgboost(model, tmp_path):
    model.save(tmp_path / "model")
    script = """
import sys, recommender
from numba.core import event
model, post = recommender.load(sys.argv[1]), recommender.Post("u1", "r1", 1, "Rain", ["rain"])
with event.install_recorder("numba:compile") as compiled:
    for history in None, [post]:
        assert model.suggest(["wind"], "Storm", "u1", "r2", history=history, exclude=["hail"])
assert not compiled.buffer
assert "xgboost" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script, tmp_path / "model"], check=True)
