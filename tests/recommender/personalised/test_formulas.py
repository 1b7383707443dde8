"""The deterministic methods against their formulas, written out with dicts and loops."""

from collections import Counter
from math import exp, log, sqrt

import numpy as np
import pytest

import recommender
from recommender.datasets import synthetic

FILE_POSTS = list(synthetic.generate(posts=260, users=30, resources=70, tags=50, assignments=800))[
    ::-1
]
USERS = list(dict.fromkeys(post.user for post in FILE_POSTS))
POSTS = sorted(FILE_POSTS, key=lambda post: (USERS.index(post.user), post.time))
TAGS = list(dict.fromkeys(tag for post in POSTS for tag in post.tags))
NOW = max(post.time for post in POSTS) + 100
CASES = [
    (post.user, other.resource)
    for post, other in zip(FILE_POSTS[::20], FILE_POSTS[7::20], strict=False)
]
CASES += [(user, "new") for user in USERS[::10]]


def get_user_posts(user):
    return [post for post in POSTS if post.user == user]


def get_resource_posts(resource):
    return [post for post in POSTS if post.resource == resource]


def count_tags(posts):
    return Counter(tag for post in posts for tag in post.tags)


def normalize(weights):
    return {tag: weight / (sum(weights.values()) or 1) for tag, weight in weights.items()}


def softmax(weights):
    return normalize({tag: exp(weight) for tag, weight in weights.items()})


def add_scores(user_values, resource_values, weight):
    return {
        tag: weight * (user_values.get(tag, 0) + resource_values.get(tag, 0))
        for tag in user_values | resource_values
    }


def jaccard(first, second):
    return len(set(first) & set(second)) / len(set(first) | set(second))


def sort_by_score(scores):
    return sorted(scores, key=scores.get)[::-1]


def mp_r(user, resource):
    return softmax(count_tags(get_resource_posts(resource)))


def mp_ur(user, resource):
    return add_scores(softmax(count_tags(get_user_posts(user))), mp_r(user, resource), 0.5)


def cf(user, resource):
    neighbour_posts = {
        post.user: post for post in get_resource_posts(resource) if post.user != user
    }
    neighbour_posts = neighbour_posts or {post.user: post for post in POSTS}
    similarities = {
        other: jaccard(count_tags(get_user_posts(user)), count_tags(get_user_posts(other)))
        for other in neighbour_posts
    }
    scores = Counter()
    for other in sort_by_score(similarities)[:20]:
        for tag in neighbour_posts[other].tags:
            scores[tag] += similarities[other] / 2
    return dict(scores)


def girptm(user, resource):
    user_values, scores = get_user_posts(user), {}
    for tag, share in normalize(count_tags(user_values)).items():
        numbers = [number for number, post in enumerate(user_values, 1) if tag in post.tags]
        first, last = (
            log(len(user_values) + 2 - numbers[0]),
            log(len(user_values) + 2 - numbers[-1]),
        )
        scores[tag] = share * first * last**-first
    return add_scores(scores, normalize(count_tags(get_resource_posts(resource))), 1)


def bll_ac(user, resource):
    tag_posts = {tag: [n for n, post in enumerate(POSTS) if tag in post.tags] for tag in TAGS}
    base = Counter()
    for post in get_user_posts(user):
        base.update(dict.fromkeys(post.tags, (NOW - post.time + 1) ** -0.5))
    scores = normalize(base)
    for resource_tag, weight in normalize(count_tags(get_resource_posts(resource))).items():
        for tag in scores:
            scores[tag] += weight * jaccard(tag_posts[tag], tag_posts[resource_tag])
    return normalize(scores)


def bll_ac_mpr(user, resource):
    return add_scores(
        bll_ac(user, resource), normalize(count_tags(get_resource_posts(resource))), 0.5
    )


def folkrank(user, resource):
    node_groups = TAGS, USERS, list({post.resource: None for post in POSTS})
    nodes = [node for group in node_groups for node in group]
    edges = np.zeros((len(nodes), len(nodes)))
    for post in POSTS:
        for tag in post.tags:
            indices = [nodes.index(node) for node in (tag, post.user, post.resource)]
            edges[np.ix_(indices, indices)] += 1 - np.eye(3)
    uniform = np.array([1 / len(group) for group in node_groups for _ in group])
    preferred = np.array([node in (user, resource) for node in nodes])
    preference = np.where(np.arange(len(nodes)) < len(TAGS), uniform, (uniform + preferred) / 2)

    def pagerank(preference):
        weights = uniform
        for _ in range(10):
            weights = 0.7 * (edges / edges.sum(axis=0)) @ weights + 0.3 * preference
        return weights

    return dict(zip(TAGS, pagerank(preference) - pagerank(uniform), strict=False))


def rank_tags(model, user, resource, **arguments):
    return model.suggest(user=user, resource=resource, time=NOW, limit=1000, **arguments)


@pytest.mark.parametrize("formula", [mp_r, mp_ur, cf, girptm, bll_ac, bll_ac_mpr, folkrank])
def test_scores_follow_the_formula_from_the_record_or_a_history(formula):
    model = recommender.fit(formula.__name__.replace("_", "-"), FILE_POSTS)
    for user, resource in CASES:
        expected = pytest.approx(formula(user, resource), rel=1e-9, abs=1e-15)
        for history in (None, get_user_posts(user)):
            suggestions = rank_tags(model, user, resource, history=history)
            assert {s.tag: s.score for s in suggestions} == expected


@pytest.mark.parametrize("formula", [mp_r, cf])
def test_ties_go_to_the_tag_listed_later(formula):
    model = recommender.fit(formula.__name__.replace("_", "-"), FILE_POSTS)
    for case in CASES:
        assert [s.tag for s in rank_tags(model, *case)] == sort_by_score(formula(*case))


def test_three_layers_follows_the_formula_given_its_topics():
    model = recommender.fit("3lt-mpr", FILE_POSTS, topics=30, sweeps=40)

    def get_topics(resource):
        return set(model.topic_sets[model.record.resources.find(resource)].tolist()) - {-1}

    for user, resource in CASES:
        similarities, last_use = Counter(), {}
        for post in get_user_posts(user):
            query_topics, post_topics = get_topics(resource), get_topics(post.resource)
            similarity = (
                len(query_topics & post_topics) / sqrt(len(query_topics) * len(post_topics))
            ) ** 3
            similarities.update(dict.fromkeys(post.tags, similarity))
            last_use |= dict.fromkeys(post.tags, post.time)
        user_values = {
            tag: log(1 + (NOW - last_use[tag] + 1) ** -0.5) * similarities[tag]
            for tag in similarities
        }
        scores = add_scores(
            normalize(user_values), normalize(count_tags(get_resource_posts(resource))), 0.5
        )
        expected = {tag: score for tag, score in scores.items() if score}
        assert {s.tag: s.score for s in rank_tags(model, user, resource)} == pytest.approx(expected)
