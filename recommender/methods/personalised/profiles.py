"""The profiles of the user and the resource in one query."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from recommender import explanations
from recommender.folksonomy import Post
from recommender.methods.personalised.interaction_index import InteractionIndex
from recommender.model import Query
from recommender.structures import (
    UNKNOWN,
    Floats,
    Ints,
    factorize_ids,
    normalize_weights,
    sum_by_index,
)

RECENT_SECONDS = 30 * 24 * 3600
MIN_FREQUENT_USES = 5


class UserProfile(NamedTuple):
    """One user's posts, oldest first."""

    tags: Ints  # distinct, in order of first use
    counts: Ints  # per tag
    last_posts: Ints  # per tag
    tag_indices: Ints  # per assignment: its index in `tags`
    posts: Ints  # per assignment
    resources: Ints  # per post
    times: Floats  # per post
    new_tags: Sequence[str]  # unknown to the model; their ids follow the vocabulary's

    @classmethod
    def from_arrays(
        cls, tag_ids: Ints, sizes: Ints, resources: Ints, times: Floats, new_tags: Sequence[str]
    ) -> Self:
        tags, tag_indices = factorize_ids(tag_ids)
        posts = np.arange(len(sizes)).repeat(sizes)
        last_posts = np.zeros(len(tags), np.int64)
        np.maximum.at(last_posts, tag_indices, posts)
        counts = np.bincount(tag_indices)
        return cls(tags, counts, last_posts, tag_indices, posts, resources, times, new_tags)

    @classmethod
    def from_index(cls, record: InteractionIndex, user: int) -> Self:
        posts = record.get_user_posts(user)
        offsets = record.offsets[posts.start : posts.stop + 1]
        tag_ids, sizes = record.tag_ids[offsets[0] : offsets[-1]], offsets[1:] - offsets[:-1]
        return cls.from_arrays(tag_ids, sizes, record.resource_ids[posts], record.times[posts], ())

    @classmethod
    def from_history(cls, record: InteractionIndex, history: Sequence[Post]) -> Self:
        posts = [post for post in history if post.tags]
        names = [tag for post in posts for tag in post.tags]
        ids = {name: record.tags.find(name) for name in dict.fromkeys(names)}
        new_tags = [name for name, tag in ids.items() if tag == UNKNOWN]
        ids |= {name: tag for tag, name in enumerate(new_tags, len(record.tags))}
        return cls.from_arrays(
            np.array([ids[name] for name in names], np.int32),
            np.array([len(post.tags) for post in posts], np.int64),
            np.array([record.resources.find(str(post.resource)) for post in posts], np.int32),
            np.array([post.time for post in posts], np.float64),
            new_tags,
        )


class QueryContext:
    """A query resolved against the index. Each property is computed on first use."""

    def __init__(self, record: InteractionIndex, query: Query) -> None:
        self.record, self.query = record, query
        self.user = record.users.find(query.user)
        self.resource = record.resources.find(query.resource)
        self.resource_tags, self.resource_counts = record.resource_tags[self.resource]

    @cached_property
    def profile(self) -> UserProfile:
        if self.query.history is None:
            return UserProfile.from_index(self.record, self.user)
        return UserProfile.from_history(self.record, self.query.history)

    @property
    def resource_frequencies(self) -> Floats:
        return normalize_weights(self.resource_counts)

    @cached_property
    def ages(self) -> Floats:
        """The age of each of the user's posts, in seconds.

        A post without a time counts as one second older than the user's next post.
        """
        times, now = self.profile.times, self.query.time
        untimed_count = np.count_nonzero(np.isnan(times))
        if now is None:
            now = float(times[untimed_count:].max(initial=self.record.newest)) + 1
        ages: Floats = np.maximum(now - times, 0)
        ages[:untimed_count] = ages[untimed_count:].max(initial=0) + np.arange(untimed_count, 0, -1)
        return ages

    def add_scores(self, user_scores: Floats, resource_scores: Floats) -> tuple[Ints, Floats]:
        """Return the user's tags, then the resource's other tags, and the sum of their scores."""
        tags, tag_indices = factorize_ids(np.concatenate((self.profile.tags, self.resource_tags)))
        return tags, sum_by_index(tag_indices, np.concatenate((user_scores, resource_scores)))

    def get_tag_name(self, tag: int) -> str:
        tags = self.record.tags
        return tags[tag] if tag < len(tags) else self.profile.new_tags[tag - len(tags)]

    def explain_by_user(self, tag: int) -> str | None:
        """Return a reason from the user's history, or None if they have not used `tag`."""
        profile = self.profile
        indices = (profile.tags == tag).nonzero()[0]
        if not len(indices):
            return None
        post = profile.last_posts[indices[0]]
        if self.ages[post] <= RECENT_SECONDS and not np.isnan(profile.times[post]):
            return explanations.USED_RECENTLY
        return (
            explanations.USED_OFTEN
            if profile.counts[indices[0]] >= MIN_FREQUENT_USES
            else explanations.USED_BEFORE
        )

    def explain_by_resource(self, tag: int) -> str | None:
        """Return a reason from the resource's posts, or None if none has `tag`."""
        indices = (self.resource_tags == tag).nonzero()[0]
        if not len(indices):
            return None
        is_from_others = self.resource_counts[indices[0]] > self._user_tags_on_resource.count(tag)
        return explanations.ON_THIS_ITEM if is_from_others else explanations.USED_BEFORE

    @cached_property
    def _user_tags_on_resource(self) -> list[int]:
        record, user_posts = self.record, self.record.get_user_posts(self.user)
        posts = user_posts.start + (record.resource_ids[user_posts] == self.resource).nonzero()[0]
        return [tag for post in posts for tag in record.get_post_tags(post).tolist()]
