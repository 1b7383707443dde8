"""Filtering posts, with the counts that remain after each filter."""

import re
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from recommender.evaluation.results import FilterCounts
from recommender.evaluation.settings import Order, Settings, UnsuitableDataError
from recommender.folksonomy import Folksonomy, Post, factorize_strings
from recommender.normalization import make_tag_keys
from recommender.structures import (
    UNKNOWN,
    Bools,
    Ints,
    compute_offsets,
    find_first_indices,
    gather_row_indices,
    pack_pairs,
)

_AUTOMATIC_TAG = re.compile(r"^no-tag$|-import|-export|sys:|system:|imported")


def count_remaining(step: str, posts: Folksonomy, mask: Bools) -> FilterCounts:
    tag_ids = posts.tag_ids[mask.repeat(posts.sizes)]
    user_count, resource_count, tag_count = (
        int(np.count_nonzero(np.bincount(ids[ids != UNKNOWN])))
        for ids in (posts.user_ids[mask], posts.resource_ids[mask], tag_ids)
    )
    return FilterCounts(step, int(mask.sum()), user_count, resource_count, tag_count, len(tag_ids))


@dataclass(frozen=True, eq=False)
class FilteredPosts:
    posts: Folksonomy
    is_test: Bools | None = None  # for each post, if the caller gave the test posts
    steps: tuple[FilterCounts, ...] = ()

    @classmethod
    def from_posts(
        cls, posts: Folksonomy, settings: Settings, is_test: Bools | None = None
    ) -> Self:
        """Apply the filters that both protocols share."""
        filtered = cls(posts, is_test)._record_step("All public posts")
        if is_test is not None and (is_copy := _find_test_copies(posts, is_test)).any():
            step = "Without training posts that are also test posts"
            filtered = filtered._take(~is_copy)._record_step(step)
        if settings.drop_automatic:
            is_manual = np.array([not _AUTOMATIC_TAG.search(tag) for tag in filtered.posts.tags])
            filtered = filtered._filter_tags(is_manual)._record_step("Without machine-made tags")
        return filtered._apply_order(settings.order) if settings.order else filtered

    def drop_rare_tags(self, min_uses: int) -> Self:
        if min_uses == 1:
            return self
        step = f"Tags on {min_uses} or more resources (--min-uses)"
        return self._filter_tags(self.posts.count_uses() >= min_uses)._record_step(step)

    def require_users(self) -> Self:
        has_user = self.posts.user_ids != UNKNOWN
        if not has_user.any():
            raise UnsuitableDataError("The posts have no users.")
        return self if has_user.all() else self._take(has_user)._record_step("With a user")

    def require_times(self, order: Order | None) -> Self:
        """Keep the posts that have a time. With `order`, all are already in chronological order."""
        has_time = ~np.isnan(self.posts.times)
        if order or has_time.all():
            return self
        if not has_time.any():
            raise UnsuitableDataError(
                "The posts have no times, so they cannot be split by time. If the file or its "
                "resource ids run from old to new, add --order file or --order resource-id."
            )
        return self._take(has_time)._record_step("With a time")

    def clean_like_tagrec(self) -> Self:
        """Delete double quotes, split tags at commas and drop posts from before 1970."""
        cleaned = replace(self, posts=_split_at_commas(self.posts))
        if cleaned.posts is not self.posts:
            cleaned = cleaned._take(cleaned.posts.sizes > 0)
        cleaned = cleaned._record_step("Quotes deleted, tags split at commas")
        if (is_negative := cleaned.posts.times < 0).any():
            cleaned = cleaned._take(~is_negative)
        return cleaned._record_step("Without negative times")

    def _apply_order(self, order: Order) -> Self:
        """Sort the posts and erase their times. Methods take untimed posts as chronological."""
        ordered = self
        if order == "resource-id":
            names = self.posts.resources
            keys = [re.sub(r"\d+", lambda digits: digits[0].zfill(40), name) for name in names]
            ranks = np.argsort(sorted(range(len(keys)), key=keys.__getitem__))
            ordered = self._take(ranks[self.posts.resource_ids].argsort(kind="stable"))
        times = np.full(len(ordered.posts), np.nan)
        return replace(ordered, posts=replace(ordered.posts, times=times))

    def _take(self, selection: Ints | Bools) -> Self:
        is_test = None if self.is_test is None else self.is_test[selection]
        return replace(self, posts=self.posts.take(selection), is_test=is_test)

    def _filter_tags(self, tag_mask: Bools) -> Self:
        posts, is_test = self.posts, self.is_test
        if is_test is not None:
            is_test = is_test[np.logical_or.reduceat(tag_mask[posts.tag_ids], posts.offsets[:-1])]
        return replace(self, posts=posts.filter_tags(tag_mask), is_test=is_test)

    def _record_step(self, step: str) -> Self:
        if not len(self.posts):
            raise UnsuitableDataError(f"No posts remain after the filter “{step}”.")
        if self.is_test is not None and (self.is_test.all() or not self.is_test.any()):
            side = "training" if self.is_test.all() else "test"
            raise UnsuitableDataError(f"No {side} posts remain after the filter “{step}”.")
        counts = count_remaining(step, self.posts, np.ones(len(self.posts), np.bool_))
        return replace(self, steps=(*self.steps, counts))


def _find_test_copies(posts: Folksonomy, is_test: Bools) -> Bools:
    """Return a mask of the training posts with the user, resource and tags of a test post."""

    def get_key(post: Post) -> tuple[object, ...]:
        return post.user, post.resource, frozenset(post.tags)

    test_keys = set(map(get_key, posts.take(is_test)))
    is_copy = ~is_test & np.isin(posts.resource_ids, posts.resource_ids[is_test])
    is_copy[is_copy] = [get_key(post) in test_keys for post in posts.take(is_copy)]
    return is_copy


def _split_at_commas(posts: Folksonomy) -> Folksonomy:
    """Return `posts` without quotes or commas in their tags. Some may be left with no tags."""
    if not any('"' in tag or "," in tag for tag in posts.tags):
        return posts
    parts_by_tag = [make_tag_keys(tag.replace('"', "").split(",")) for tag in posts.tags]
    tags, part_ids = factorize_strings(part for parts in parts_by_tag for part in parts)
    part_offsets = compute_offsets(np.array([len(parts) for parts in parts_by_tag]))
    part_indices, part_counts = gather_row_indices(part_offsets, posts.tag_ids)
    tag_ids = part_ids[part_indices]
    post_ids = np.arange(len(posts)).repeat(posts.sizes).repeat(part_counts)

    distinct = find_first_indices(pack_pairs(post_ids, tag_ids))
    sizes = np.bincount(post_ids[distinct], minlength=len(posts))
    return replace(posts, tags=tags, tag_ids=tag_ids[distinct], offsets=compute_offsets(sizes))
