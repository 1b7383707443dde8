"""A topic model whose documents are users or resources, and whose words are their tags."""

from dataclasses import dataclass, replace
from typing import Annotated, Self

import msgspec
import numpy as np

from recommender.methods.personalised import PersonalisedOptions
from recommender.model import PositiveInt
from recommender.structures import (
    UNKNOWN,
    Floats,
    Ints,
    SparseRows,
    count_pairs,
    gather_row_indices,
    sum_by_index,
)

MIN_TOPIC_WEIGHT = 0.001


class TopicOptions(PersonalisedOptions, frozen=True, kw_only=True):
    topics: Annotated[int, msgspec.Meta(ge=1, le=10_000)] = 1000
    sweeps: PositiveInt = 200


@dataclass(frozen=True, eq=False)
class TopicModel:
    alpha: Floats
    document_topics: SparseRows  # counts in the final sample
    topic_tags: SparseRows  # P(tag | topic)

    @classmethod
    def fit(cls, documents: Ints, tags: Ints, options: TopicOptions) -> Self:
        """Fit on each assignment's document and tag. Document ids must have no gaps."""
        # Serving a saved model does not need numba, which is slow to import.
        from recommender.methods.personalised import gibbs

        order = documents.argsort(kind="stable")
        documents, tags = documents[order], tags[order]
        topics = np.zeros_like(tags)
        alpha: Floats = np.zeros(0)
        if len(tags):
            topic_count, rng = min(options.topics, len(tags)), np.random.default_rng(options.seed)
            topics, alpha = gibbs.sample_topics(documents, tags, topic_count, options.sweeps, rng)
        counts = count_pairs(topics, tags, len(alpha))
        sizes = np.bincount(topics, minlength=len(alpha)).repeat(np.diff(counts.offsets))
        return cls(
            alpha, count_pairs(documents, topics, 0), replace(counts, values=counts.values / sizes)
        )

    def compute_mixture(self, document: int) -> Floats:
        """Return the topic weights of `document`, with those up to MIN_TOPIC_WEIGHT set to zero."""
        topics, counts = self.document_topics[document]
        weights = self.alpha.copy()
        weights[topics] += counts
        weights /= weights.sum()
        return np.where(weights > MIN_TOPIC_WEIGHT, weights, 0)

    def compute_tag_probabilities(self, document: int, tag_count: int) -> Floats:
        if document == UNKNOWN:
            return np.zeros(tag_count)
        mixture, table = self.compute_mixture(document), self.topic_tags
        topics = mixture.nonzero()[0]
        entries, lengths = gather_row_indices(table.offsets, topics)
        probabilities = mixture[topics].repeat(lengths) * table.values[entries]
        return sum_by_index(table.ids[entries], probabilities, tag_count)
