"""The training posts, indexed by user and by resource."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from recommender.folksonomy import Folksonomy
from recommender.structures import (
    UNKNOWN,
    Floats,
    Ints,
    SparseRows,
    StringIndex,
    compute_offsets,
    count_pairs,
    factorize_ids,
    gather_row_indices,
)


@dataclass(frozen=True, eq=False)
class InteractionIndex:
    """Posts sorted by user, then time, then file order.

    User and tag ids are in order of first occurrence, which breaks ties. A user's posts without
    a time precede those with one. Posts without a user come last.
    """

    users: StringIndex
    resources: StringIndex
    tags: StringIndex
    user_offsets: Ints  # into the posts
    resource_ids: Ints
    times: Floats
    offsets: Ints  # into tag_ids
    tag_ids: Ints
    resource_tags: SparseRows  # each resource's tags in order of first use, with their counts
    newest: float

    @classmethod
    def from_posts(cls, posts: Folksonomy) -> Self:
        has_user = posts.user_ids != UNKNOWN
        users, new_user_ids = factorize_ids(posts.user_ids[has_user])
        user_ids = np.full(len(posts), len(users))
        user_ids[has_user] = new_user_ids
        times = np.nan_to_num(posts.times, nan=-np.inf)
        order = np.lexsort((times, user_ids))
        assignments, sizes = gather_row_indices(posts.offsets, order)
        tags, tag_ids = factorize_ids(posts.tag_ids[assignments])
        tag_ids, resource_ids = tag_ids.astype(np.int32), posts.resource_ids[order]
        return cls(
            users=StringIndex.from_strings(posts.users[user] for user in users.tolist()),
            resources=StringIndex.from_strings(posts.resources),
            tags=StringIndex.from_strings(posts.tags[tag] for tag in tags.tolist()),
            user_offsets=compute_offsets(np.bincount(new_user_ids)),
            resource_ids=resource_ids,
            times=posts.times[order],
            offsets=compute_offsets(sizes),
            tag_ids=tag_ids,
            resource_tags=count_pairs(resource_ids.repeat(sizes), tag_ids, len(posts.resources)),
            newest=float(times.max(initial=0)),
        )

    def get_user_posts(self, user: int) -> slice:
        return slice(0, 0) if user == UNKNOWN else slice(*self.user_offsets[user : user + 2])

    def get_post_tags(self, post: int) -> Ints:
        return self.tag_ids[self.offsets[post] : self.offsets[post + 1]]

    def get_assignment_users(self) -> Ints:
        """Return the user of each assignment that has one. Those assignments come first."""
        return np.arange(len(self.users), dtype=np.int32).repeat(
            np.diff(self.offsets[self.user_offsets])
        )

    def get_assignment_resources(self) -> Ints:
        return self.resource_ids.repeat(np.diff(self.offsets))
