"""Choosing the posts that simulated taggers enter."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from recommender import Folksonomy, Post


class Split(NamedTuple):
    training: Folksonomy
    held_out: list[Post]  # oldest first


def split_posts(posts: Folksonomy, *, tagger_count: int, max_posts: int, seed: int) -> Split:
    """Hold out the latest `max_posts` of random taggers, up to half of the public `posts`."""
    posts = posts.drop_private()
    order = np.nan_to_num(posts.times, nan=-np.inf).argsort(kind="stable")
    indices_by_user = defaultdict(list)
    for index, user_id in zip(order.tolist(), posts.user_ids[order].tolist(), strict=True):
        if user_id >= 0:
            indices_by_user[user_id].append(index)
    user_ids = np.random.default_rng(seed).permutation(sorted(indices_by_user))[:tagger_count]
    latest = [index for user in user_ids.tolist() for index in indices_by_user[user][-max_posts:]]
    is_held_out = np.zeros(len(posts), np.bool_)
    is_held_out[latest[: len(posts) // 2]] = True
    held_out = [posts[index] for index in order[is_held_out[order]].tolist()]
    return Split(posts.take(~is_held_out), held_out)
