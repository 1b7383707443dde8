"""Stochastic gradient ascent on the Bayesian personalised ranking criterion, for PITF."""

import math
from typing import NamedTuple

import numpy as np

from recommender.compilation import kernel
from recommender.structures import UNKNOWN, Floats, Ints

# The maximum that one update adds to its margin. Without it, a learning rate that converges in
# a few epochs overshoots on small vocabularies, and the factors diverge.
MAX_MARGIN_CHANGE = 10.0


class Factors(NamedTuple):
    users: Floats
    resources: Floats
    tags_for_users: Floats
    tags_for_resources: Floats


@kernel(fastmath=True)
def run_gradient_ascent(
    assignments: Ints,
    tag_ids: Ints,
    factors: Factors,
    learning_rate: float,
    regularisation: float,
    rng: np.random.Generator,
) -> None:
    """Update `factors` in place, with as many random samples as there are assignments.

    A row of `assignments` holds a user, a resource, and the post's start and end in `tag_ids`.
    """
    users, resources, tags_for_users, tags_for_resources = factors
    tag_count, decay = len(tags_for_users), np.float32(1 - learning_rate * regularisation)
    for _ in range(len(tag_ids)):
        sample = int(rng.random() * len(tag_ids))
        user, resource = assignments[sample, 0], assignments[sample, 1]
        start, end = assignments[sample, 2], assignments[sample, 3]
        if end - start == tag_count:
            continue
        positive = negative = tag_ids[sample]
        while _contains_tag(tag_ids, start, end, negative):
            negative = int(rng.random() * tag_count)

        margin, sensitivity = _compute_margin(
            resources, resource, tags_for_resources, positive, negative
        )
        if user != UNKNOWN:
            user_margin, user_sensitivity = _compute_margin(
                users, user, tags_for_users, positive, negative
            )
            margin, sensitivity = margin + user_margin, sensitivity + user_sensitivity
        step = np.float32(
            min(learning_rate / (1 + math.exp(min(margin, 30))), MAX_MARGIN_CHANGE / sensitivity)
        )
        _update_factors(resources, resource, tags_for_resources, positive, negative, step, decay)
        if user != UNKNOWN:
            _update_factors(users, user, tags_for_users, positive, negative, step, decay)


@kernel(inline="always")
def _contains_tag(tag_ids: Ints, start: int, end: int, tag: int) -> bool:
    is_present = False
    for index in range(start, end):
        is_present |= tag_ids[index] == tag
    return is_present


@kernel(fastmath=True)
def _compute_margin(
    entities: Floats, entity: int, tags: Floats, positive: int, negative: int
) -> tuple[float, float]:
    """Return the score of `positive` minus that of `negative`, and its derivative by step size."""
    margin = sensitivity = np.float32(0)
    for factor in range(tags.shape[1]):
        value, difference = (
            entities[entity, factor],
            tags[positive, factor] - tags[negative, factor],
        )
        margin += value * difference
        sensitivity += difference * difference + value * (value + value)
    return float(margin), float(sensitivity)


@kernel(fastmath=True)
def _update_factors(
    entities: Floats,
    entity: int,
    tags: Floats,
    positive: int,
    negative: int,
    step: np.float32,
    decay: np.float32,
) -> None:
    entity_factors, positive_factors, negative_factors = (
        entities[entity],
        tags[positive],
        tags[negative],
    )
    for factor in range(len(entity_factors)):
        x, a, b = entity_factors[factor], positive_factors[factor], negative_factors[factor]
        entity_factors[factor] = decay * x + step * (a - b)
        positive_factors[factor] = decay * a + step * x
        negative_factors[factor] = decay * b - step * x
