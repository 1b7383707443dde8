"""The compiled loops of LDA and PITF against reference implementations."""

from collections import Counter
from itertools import product

import numpy as np
import pytest
from scipy.special import expit, gammaln

from recommender.methods.personalised import bpr, gibbs
from recommender.methods.personalised.topics import TopicModel, TopicOptions


def test_sparse_sweeps_visit_states_as_often_as_the_posterior_says():
    documents, tags = np.array([0, 0, 1, 1]), np.array([0, 1, 0, 0], np.int32)
    alpha, beta, sweeps = np.array([0.3, 1.1]), 0.4, 30_000

    def compute_posterior_weight(topics):
        by_document, by_tag = np.zeros((2, 2)), np.zeros((2, 2))
        np.add.at(by_document, (documents, topics), 1)
        np.add.at(by_tag, (tags, topics), 1)
        logs = gammaln(by_document + alpha).sum() + gammaln(by_tag + beta).sum()
        return np.exp(logs - gammaln(by_tag.sum(axis=0) + 2 * beta).sum())

    states = list(product(range(2), repeat=4))
    weights = np.array([compute_posterior_weight(np.array(state)) for state in states])

    topics, visits = np.zeros(4, np.int32), Counter()
    table = gibbs.count_tag_topics(tags, topics, 2)
    for draws in np.random.default_rng(0).random((sweeps, 4)):
        sizes = np.bincount(topics, minlength=2) + 2 * beta
        gibbs.run_sweep(np.array([0, 2, 4]), tags, topics, table, sizes, alpha, beta, draws)
        visits[tuple(topics.tolist())] += 1
    observed = [visits[state] / sweeps for state in states]
    assert observed == pytest.approx(weights / weights.sum(), abs=0.01)


def test_the_priors_behind_drawn_counts_are_recovered():
    rng, alpha = np.random.default_rng(0), np.array([0.2, 0.5, 1.5])
    counts = rng.multinomial(20, rng.dirichlet(alpha, 3000))
    documents, topics = np.divmod(np.arange(counts.size).repeat(counts.ravel()), 3)
    estimate = np.ones(3)
    for _ in range(5):
        estimate = gibbs.estimate_alpha(estimate, documents, topics, counts.sum(axis=1))
    assert estimate == pytest.approx(alpha, rel=0.1)

    counts = rng.multinomial(100, rng.dirichlet(np.full(50, 0.1), 300))
    assert gibbs.estimate_beta(0.01, counts.ravel(), counts.sum(axis=1), 50) == pytest.approx(
        0.1, rel=0.1
    )


def test_tag_probabilities_are_the_product_of_the_two_tables():
    rng = np.random.default_rng(0)
    documents, tags = rng.integers(8, size=300), rng.integers(20, size=300, dtype=np.int32)
    model = TopicModel.fit(documents, tags, TopicOptions(topics=6, sweeps=10))
    tag_shares = np.zeros((6, 20))
    for topic in range(6):
        ids, shares = model.topic_tags[topic]
        tag_shares[topic, ids] = shares
    assert tag_shares.sum(axis=1) == pytest.approx(np.ones(6))
    for document in range(8):
        assert model.compute_tag_probabilities(document, 20) == pytest.approx(
            model.compute_mixture(document) @ tag_shares
        )


def test_a_draw_moves_the_six_vectors_up_the_gradient():
    rng, rate, regularisation = np.random.default_rng(0), 0.1, 0.2
    factors = [rng.standard_normal((rows, 4), np.float32) for rows in (1, 1, 2, 2)]
    (user,), (resource,), for_users, for_resources = (matrix.copy() for matrix in factors)
    user_gap, resource_gap = for_users[0] - for_users[1], for_resources[0] - for_resources[1]
    gradient_scale = expit(-(user @ user_gap + resource @ resource_gap))
    gradients = [[user_gap], [resource_gap], [user, -user], [resource, -resource]]
    expected = [
        matrix + rate * (gradient_scale * np.array(gradient) - regularisation * matrix)
        for matrix, gradient in zip(factors, gradients, strict=True)
    ]

    only_assignment = np.array([[0, 0, 0, 1]], np.int32)
    bpr.run_gradient_ascent(
        only_assignment, np.zeros(1, np.int32), bpr.Factors(*factors), rate, regularisation, rng
    )
    for actual, expected_matrix in zip(factors, expected, strict=True):
        assert actual == pytest.approx(expected_matrix, rel=1e-4)
