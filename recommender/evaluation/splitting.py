"""Splitting posts into training and test sets, and choosing the tags to hide."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from recommender.evaluation.settings import Split, UnsuitableDataError
from recommender.folksonomy import Folksonomy
from recommender.structures import UNKNOWN, Bools, Ints, find_first_indices

MAX_TAGS_PER_CASE = 16


class Fold(NamedTuple):
    """Indices of posts."""

    train: Ints
    test: Ints

    @classmethod
    def from_test_mask(cls, is_test: Bools) -> Fold:
        return cls(np.flatnonzero(~is_test), np.flatnonzero(is_test))


def split_folds(posts: Folksonomy, split: Split, fold_count: int, rng: Generator) -> list[Fold]:
    """Return folds in which no resource ("random") or no user ("user") is on both sides.

    "time" cuts the posts into `fold_count` + 1 periods, and tests each on all the earlier ones.
    """
    if split == "time":
        _require_count(len(posts), fold_count + 1, "posts")
        periods = np.array_split(posts.times.argsort(kind="stable"), fold_count + 1)
        return [Fold(np.concatenate(periods[:i]), periods[i]) for i in range(1, fold_count + 1)]
    if split == "user":
        _require_count(len(posts.users), fold_count, "users")
        fold_ids = rng.permutation(len(posts.users))[posts.user_ids] % fold_count
    else:
        _require_count(len(posts.resources), fold_count, "resources")
        fold_ids = rng.permutation(len(posts.resources))[posts.resource_ids] % fold_count
    return [Fold.from_test_mask(fold_ids == index) for index in range(fold_count)]


def split_last_posts(posts: Folksonomy) -> Fold:
    """Test each user's last post, unless it is their only one.

    Both sides are sorted by their user's first occurrence, then time, then file order.
    """
    user_ranks = _rank_by_first_occurrence(posts.user_ids, len(posts.users))[posts.user_ids]
    order = np.lexsort((posts.times, user_ranks))
    is_first = np.diff(user_ranks[order], prepend=-2) != 0
    is_test = np.append(is_first[1:], True) & ~is_first & (user_ranks[order] != UNKNOWN)
    return Fold(order[~is_test], order[is_test])


def renumber_ids(posts: Folksonomy) -> Folksonomy:
    """Assign ids by first occurrence in `posts`, so that test posts cannot influence a tie."""
    changes: dict[str, object] = {}
    for names, ids in ("users", "user_ids"), ("resources", "resource_ids"), ("tags", "tag_ids"):
        old_names, old_ids = getattr(posts, names), getattr(posts, ids)
        ranks = _rank_by_first_occurrence(old_ids, len(old_names))
        changes[names] = [old_names[old_id] for old_id in ranks[:-1].argsort().tolist()]
        changes[ids] = ranks[old_ids]
    return replace(posts, **changes)  # type: ignore[arg-type]


def choose_hidden_tags(
    posts: Folksonomy, min_input_tags: int, rng: Generator
) -> tuple[Bools, Bools]:
    """Return a mask of the testable posts, and a mask of the hidden assignments.

    The number hidden in a post is uniform from 1 to its size minus `min_input_tags`.
    """
    sizes = posts.sizes
    hidden_counts = rng.integers(np.maximum(sizes - min_input_tags, 1)) + 1
    post_ids = np.arange(len(posts)).repeat(sizes)
    shuffled = np.lexsort((rng.random(len(post_ids)), post_ids))
    is_hidden = shuffled - posts.offsets[post_ids] < hidden_counts[post_ids]
    return (sizes > min_input_tags) & (sizes <= MAX_TAGS_PER_CASE), is_hidden


def sample_mask(mask: Bools, max_count: int, rng: Generator) -> Bools:
    """Return a mask with a random `max_count` of the true elements of `mask`."""
    sample = np.zeros_like(mask)
    sample[rng.permutation(np.flatnonzero(mask))[:max_count]] = True
    return sample


def find_repeated_posts(posts: Folksonomy, folds: Iterable[Fold]) -> Bools:
    """Return, for each test post, whether a training post has the same user and tag set."""
    rng = np.random.default_rng(0)
    tag_hashes = rng.integers(2**64, size=len(posts.tags), dtype=np.uint64)
    user_hashes = rng.integers(2**64, size=len(posts.users) + 1, dtype=np.uint64)
    hashes = np.add.reduceat(tag_hashes[posts.tag_ids], posts.offsets[:-1])
    keys = np.unique(hashes + user_hashes[posts.user_ids], return_inverse=True)[1]
    return np.concatenate(
        [
            np.isin(keys[test], keys[train], kind="table") & (posts.user_ids[test] != UNKNOWN)
            for train, test in folds
        ]
    )


def assign_cluster_ids(posts: Folksonomy, indices: Ints) -> Ints:
    """Group the posts at `indices` by user. A post without a user is a cluster of its own."""
    user_ids = posts.user_ids[indices]
    return np.unique(np.where(user_ids == UNKNOWN, -1 - indices, user_ids), return_inverse=True)[1]


def _rank_by_first_occurrence(ids: Ints, id_count: int) -> Ints:
    """Return a lookup table from old ids to new. Its extra last element maps UNKNOWN to itself."""
    valid_ids = ids[ids != UNKNOWN]
    ranks = np.full(id_count + 1, UNKNOWN, np.int32)
    ranks[valid_ids[find_first_indices(valid_ids)]] = np.arange(id_count)
    return ranks


def _require_count(count: int, min_count: int, noun: str) -> None:
    if count < min_count:
        raise UnsuitableDataError(
            f"The split needs at least {min_count} {noun} and has {count}. Use fewer --folds."
        )
