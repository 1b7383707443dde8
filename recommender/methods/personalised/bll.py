"""Base-level learning with an associative component (Kowald et al., 2014), from ACT-R."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from recommender.folksonomy import Folksonomy
from recommender.methods.personalised import PersonalisedModel, PersonalisedOptions
from recommender.methods.personalised.interaction_index import InteractionIndex
from recommender.methods.personalised.profiles import QueryContext
from recommender.structures import (
    Floats,
    Ints,
    SparseRows,
    compute_offsets,
    gather_row_indices,
    normalize_weights,
    sum_by_index,
)


def compute_recency_weights(ages: Floats) -> Floats:
    """Apply the power law of forgetting, with decay 0.5, to `ages` in seconds."""
    return (ages + 1) ** -0.5


@dataclass(frozen=True, eq=False, repr=False)
class BLLAC(PersonalisedModel):
    # The Jaccard similarity of tags over posts. A pair is stored once, in the row of its less
    # frequent tag. That keeps rows short, since a popular tag co-occurs with most others.
    associations: SparseRows

    @classmethod
    def fit(cls, posts: Folksonomy, options: PersonalisedOptions) -> Self:
        record = InteractionIndex.from_posts(posts)
        return cls(options, record, _compute_tag_similarities(record))

    def score(self, context: QueryContext) -> tuple[Ints, Floats]:
        profile = context.profile
        base_level = normalize_weights(
            sum_by_index(profile.tag_indices, compute_recency_weights(context.ages)[profile.posts])
        )
        return profile.tags, normalize_weights(base_level + self._compute_association(context))

    def _compute_association(self, context: QueryContext) -> Floats:
        """Return the mean similarity of each of the user's tags to the resource's assignments."""
        user_tags, resource_tags, weights = (
            context.profile.tags,
            context.resource_tags,
            context.resource_frequencies,
        )
        association = np.zeros(len(user_tags))
        if len(resource_tags):
            in_vocabulary = (user_tags < len(self.associations)).nonzero()[0]
            user_indices, resource_indices, similarity = self._find_stored_pairs(
                user_tags[in_vocabulary], resource_tags
            )
            association[in_vocabulary] += sum_by_index(
                user_indices, similarity * weights[resource_indices], len(in_vocabulary)
            )
            resource_indices, user_indices, similarity = self._find_stored_pairs(
                resource_tags, user_tags[in_vocabulary]
            )
            similarity[
                resource_tags[resource_indices] == user_tags[in_vocabulary][user_indices]
            ] = 0  # counted above
            association[in_vocabulary] += sum_by_index(
                user_indices, similarity * weights[resource_indices], len(in_vocabulary)
            )
        return association

    def _find_stored_pairs(self, rows: Ints, columns: Ints) -> tuple[Ints, Ints, Floats]:
        """Return each stored pair's index in `rows`, its index in `columns`, and its similarity."""
        column_numbers = np.zeros(len(self.associations), np.int32)
        column_numbers[columns] = np.arange(1, len(columns) + 1)
        entries, lengths = gather_row_indices(self.associations.offsets, rows)
        matches = column_numbers.take(self.associations.ids.take(entries))
        hits = (matches > 0).nonzero()[0]
        row_indices = lengths.cumsum().searchsorted(hits, side="right")
        return row_indices, matches[hits] - 1, self.associations.values[entries[hits]]


class BLLACMPr(BLLAC):
    def score(self, context: QueryContext) -> tuple[Ints, Floats]:
        _, activation = super().score(context)
        return context.add_scores(activation / 2, context.resource_frequencies / 2)


def _compute_tag_similarities(record: InteractionIndex) -> SparseRows:
    from scipy.sparse import csr_array

    ones = np.ones(len(record.tag_ids), np.int32)
    shape = len(record.times), len(record.tags)
    matrix = csr_array((ones, record.tag_ids, record.offsets.astype(np.int32)), shape=shape)
    cooccurrences = (matrix.T.tocsr() @ matrix).tocoo(copy=False)
    uses = np.bincount(record.tag_ids)
    popularity = uses.argsort(kind="stable").argsort().astype(np.int32)
    is_stored = popularity[cooccurrences.row] <= popularity[cooccurrences.col]
    less_frequent, more_frequent, shared_counts = (
        cooccurrences.row[is_stored],
        cooccurrences.col[is_stored],
        cooccurrences.data[is_stored],
    )
    similarity = shared_counts / (uses[less_frequent] + uses[more_frequent] - shared_counts)
    return SparseRows(compute_offsets(np.bincount(less_frequent)), more_frequent, similarity)
