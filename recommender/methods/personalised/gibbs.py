"""Collapsed Gibbs sampling for LDA, sparse in each tag's topics (after Yao et al., KDD 2009).

An assignment of tag t in document d takes topic k with a weight of

    (m_dk + α_k) / (m_k + βV) · (m_kt + β)

The first factor is cached for every topic, in `coefficients`. Nearly all the weight lies on the
few topics with m_kt > 0, and the other topics are visited only when the sample falls on β.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import digamma

from recommender.compilation import kernel
from recommender.structures import Floats, Ints, compute_offsets, sum_by_index

INITIAL_PRIOR = 0.01
PRIOR_RANGE = 1e-6, 10.0  # on tiny data the estimates diverge to zero or infinity
# The priors are estimated after each stage from the fourth on: with 2,000 sweeps, that is
# MALLET's burn-in of 200 and its interval of 50.
STAGES, BURN_IN_STAGES = 40, 4
FIXED_POINT_STEPS = 20


class TagTopics(NamedTuple):
    """The topics and counts of tag t, in the slots from `starts[t]` to `ends[t]`."""

    starts: Ints
    ends: Ints
    topics: Ints
    counts: Floats


def sample_topics(
    documents: Ints, tags: Ints, topic_count: int, sweeps: int, rng: np.random.Generator
) -> tuple[Ints, Floats]:
    """Return the topic of each assignment, and α. `documents` must be sorted."""
    lengths, tag_count = np.bincount(documents), len(np.unique(tags))
    topics = rng.integers(topic_count, size=len(tags), dtype=np.int32)
    table = count_tag_topics(tags, topics, topic_count)
    offsets, alpha, beta = (
        compute_offsets(lengths),
        np.full(topic_count, INITIAL_PRIOR),
        INITIAL_PRIOR,
    )
    for stage in range(1, STAGES + 1):
        for _ in range(sweeps * (stage - 1) // STAGES, sweeps * stage // STAGES):
            topic_sizes = np.bincount(topics, minlength=topic_count) + beta * tag_count
            run_sweep(offsets, tags, topics, table, topic_sizes, alpha, beta, rng.random(len(tags)))
        if stage >= BURN_IN_STAGES:
            alpha = estimate_alpha(alpha, documents, topics, lengths)
            beta = estimate_beta(beta, table.counts, np.bincount(topics), tag_count)
    return topics, alpha


def count_tag_topics(tags: Ints, topics: Ints, topic_count: int) -> TagTopics:
    offsets = compute_offsets(np.minimum(np.bincount(tags), topic_count))
    table = TagTopics(
        offsets[:-1], offsets[:-1].copy(), np.zeros(offsets[-1], np.int32), np.zeros(offsets[-1])
    )
    _add_assignments(table, tags, topics)
    return table


def estimate_alpha(alpha: Floats, documents: Ints, topics: Ints, lengths: Ints) -> Floats:
    """Run Minka's fixed-point iteration on histograms of the counts."""
    entries, counts = np.unique(
        documents.astype(np.int64) * len(alpha) + topics, return_counts=True
    )
    keys, repeats = np.unique(counts * len(alpha) + entries % len(alpha), return_counts=True)
    counts, topic_ids = np.divmod(keys, len(alpha))
    lengths, length_repeats = np.unique(lengths, return_counts=True)
    for _ in range(FIXED_POINT_STEPS):
        observed = sum_by_index(
            topic_ids, repeats * _compute_digamma_difference(alpha[topic_ids], counts), len(alpha)
        )
        expected = (length_repeats * _compute_digamma_difference(float(alpha.sum()), lengths)).sum()
        alpha = (alpha * observed / expected).clip(*PRIOR_RANGE)
    return alpha


def estimate_beta(beta: float, counts: Floats, topic_sizes: Ints, tag_count: int) -> float:
    counts, repeats = np.unique(counts, return_counts=True)
    for _ in range(FIXED_POINT_STEPS):
        observed = (repeats * _compute_digamma_difference(beta, counts)).sum()
        expected = tag_count * _compute_digamma_difference(beta * tag_count, topic_sizes).sum()
        beta = float(np.clip(beta * observed / expected, *PRIOR_RANGE))
    return beta


def _compute_digamma_difference(prior: Floats | float, counts: Ints | Floats) -> Floats:
    return np.asarray(digamma(prior + counts) - digamma(prior))


@kernel(inline="always")
def _find_slot(table: TagTopics, tag: int, topic: int) -> int:
    """Return the slot of `topic` in the row of `tag`, appending one if there is none."""
    position, end = int(table.starts[tag]), table.ends[tag]
    while position < end and table.topics[position] != topic:
        position += 1
    if position == end:
        table.topics[position] = topic
        table.ends[tag] += 1
    return position


@kernel()
def _add_assignments(table: TagTopics, tags: Ints, topics: Ints) -> None:
    for position in range(len(tags)):
        table.counts[_find_slot(table, tags[position], topics[position])] += 1


@kernel(fastmath=True)
def run_sweep(
    offsets: Ints,
    tags: Ints,
    topics: Ints,
    table: TagTopics,
    topic_sizes: Floats,
    alpha: Floats,
    beta: float,
    uniforms: Floats,
) -> None:
    """Resample the topic of every assignment. `topic_sizes` holds m_k + βV."""
    starts, ends, slot_topics, counts = table
    document_counts = np.zeros(len(alpha), np.int32)
    coefficients = np.empty(len(alpha), np.float64)
    cumulative_weights = np.empty(len(alpha), np.float64)
    coefficient_sum = 0.0
    for topic in range(len(alpha)):
        coefficients[topic] = alpha[topic] / topic_sizes[topic]
        coefficient_sum += coefficients[topic]

    def update_counts(topic: int, document_change: int, total_change: int) -> float:
        """Update the counts of `topic`, and return the change in its coefficient."""
        document_counts[topic] += document_change
        topic_sizes[topic] += total_change
        previous = coefficients[topic]
        coefficients[topic] = (document_counts[topic] + alpha[topic]) / topic_sizes[topic]
        return float(coefficients[topic] - previous)

    for document in range(len(offsets) - 1):
        first, last = offsets[document], offsets[document + 1]
        for position in range(first, last):
            coefficient_sum += update_counts(topics[position], 1, 0)
        for position in range(first, last):
            tag, topic = tags[position], topics[position]
            coefficient_sum += update_counts(topic, -1, -1)
            slot = _find_slot(table, tag, topic)
            counts[slot] -= 1
            if counts[slot] == 0:
                ends[tag] -= 1
                slot_topics[slot], counts[slot] = slot_topics[ends[tag]], counts[ends[tag]]
                counts[ends[tag]] = 0

            start, size, weight = starts[tag], ends[tag] - starts[tag], 0.0
            for index in range(size):
                weight += coefficients[slot_topics[start + index]] * counts[start + index]
                cumulative_weights[index] = weight
            target = uniforms[position] * (weight + beta * coefficient_sum)
            if target < weight:
                slot = start
                while cumulative_weights[slot - start] <= target:
                    slot += 1
                topic = slot_topics[slot]
            else:
                topic, remainder = 0, (target - weight) / beta - coefficients[0]
                while remainder > 0 and topic < len(coefficients) - 1:
                    topic += 1
                    remainder -= coefficients[topic]
                slot = _find_slot(table, tag, topic)
            counts[slot] += 1
            topics[position] = topic
            coefficient_sum += update_counts(topic, 1, 1)
        for position in range(first, last):
            coefficient_sum += update_counts(topics[position], -1, 0)
