"""User-based collaborative filtering (Marinho and Schmidt-Thieme, 2008)."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from recommender import explanations
from recommender.folksonomy import Folksonomy
from recommender.methods.personalised import NO_CANDIDATES, PersonalisedModel, PersonalisedOptions
from recommender.methods.personalised.interaction_index import InteractionIndex
from recommender.methods.personalised.profiles import QueryContext
from recommender.model import PositiveInt
from recommender.structures import (
    UNKNOWN,
    Floats,
    Ints,
    SparseRows,
    count_pairs,
    factorize_ids,
    gather_row_indices,
    sum_by_index,
)


class CFOptions(PersonalisedOptions, frozen=True, kw_only=True):
    neighbours: PositiveInt = 20


@dataclass(frozen=True, eq=False, repr=False)
class CF(PersonalisedModel):
    """Each of the users most similar to the query's user contributes the tags of one post."""

    options: CFOptions
    tag_users: SparseRows
    resource_posts: SparseRows  # only posts that have a user
    vocabulary_sizes: Ints  # per user

    indirect_reason = explanations.SIMILAR_TAGGERS

    @classmethod
    def fit(cls, posts: Folksonomy, options: CFOptions) -> Self:
        record = InteractionIndex.from_posts(posts)
        users, posts_with_user = record.get_assignment_users(), np.arange(record.user_offsets[-1])
        tag_users = count_pairs(record.tag_ids[: len(users)], users, len(record.tags))
        resource_posts = count_pairs(
            record.resource_ids[posts_with_user], posts_with_user, len(record.resources)
        )
        return cls(options, record, tag_users, resource_posts, np.bincount(tag_users.ids))

    def score(self, context: QueryContext) -> tuple[Ints, Floats]:
        neighbours = self._find_resource_neighbours(context)
        similarities, tag_lists = neighbours or self._find_global_neighbours(context)
        if not tag_lists:
            return NO_CANDIDATES
        tags, tag_indices = factorize_ids(np.concatenate(tag_lists))
        votes = similarities.repeat([len(tag_list) for tag_list in tag_lists])
        return tags, sum_by_index(tag_indices, votes) / 2

    def _find_resource_neighbours(self, context: QueryContext) -> tuple[Floats, list[Ints]] | None:
        """Return the nearest other taggers' similarities, and their last tags for the resource."""
        posts, _ = self.resource_posts[context.resource]
        users = self.record.user_offsets.searchsorted(posts, side="right") - 1
        is_eligible = (users != context.user) & (users != np.append(users[1:], UNKNOWN))
        if not is_eligible.any():
            return None
        similarities = self._compute_similarities(context)[users[is_eligible]]
        nearest = self.find_top_indices(similarities, self.options.neighbours)
        tag_lists = [self.record.get_post_tags(post) for post in posts[is_eligible][nearest]]
        return similarities[nearest], tag_lists

    def _find_global_neighbours(self, context: QueryContext) -> tuple[Floats, list[Ints]]:
        """Return the similarities and last tags of the nearest users, including the query's."""
        record, profile = self.record, context.profile
        if not len(profile.tags):
            return np.zeros(0), []
        similarities, query_user = self._compute_similarities(context), context.user
        if query_user == UNKNOWN:
            similarities, query_user = np.append(similarities, 1), len(similarities)
        similarities[query_user] = 1
        nearest = self.find_top_indices(similarities, self.options.neighbours)
        latest_tags = profile.tags[profile.tag_indices[profile.posts == profile.posts[-1]]]
        return similarities[nearest], [
            latest_tags
            if user == query_user
            else record.get_post_tags(record.user_offsets[user + 1] - 1)
            for user in nearest.tolist()
        ]

    def _compute_similarities(self, context: QueryContext) -> Floats:
        """Return the Jaccard similarity of each user's tag set to that of the query's user."""
        user_tags = context.profile.tags
        entries, _ = gather_row_indices(
            self.tag_users.offsets, user_tags[user_tags < len(self.tag_users)]
        )
        shared_counts = np.bincount(
            self.tag_users.ids[entries], minlength=len(self.vocabulary_sizes)
        )
        return shared_counts / (self.vocabulary_sizes + len(user_tags) - shared_counts)
