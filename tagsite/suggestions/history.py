"""A user's history: their latest posts, which count before any rebuild."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import chain, compress, repeat
from operator import not_

import msgspec

from recommender import Post
from tagsite.embeddings.queries import load_comparable_embeddings

HISTORY_SIZE = 100
# A tag that is rejected on this many posts since its last use is no longer chosen.
MAX_REJECTIONS = 3

# The posts of `tagger`, except the one on `resource`. Write the limit as a parameter: for a
# constant, the planner would fetch and sort all of the tagger's posts.
LATEST_POSTS = """
    SELECT * FROM catalog_post
    WHERE tagger_id = %(tagger)s AND resource_id IS DISTINCT FROM %(resource)s
    ORDER BY time DESC NULLS LAST, id DESC LIMIT %(history_size)s
"""
# One JSON array per column, which PostgreSQL and Python both process faster than 100 rows.
HISTORY = f"""
    WITH history AS (
        SELECT post.id, resource_id, time, tag_keys, rejected, title, is_public
        FROM ({LATEST_POSTS}) AS post, LATERAL (
            SELECT title, is_public FROM catalog_resource WHERE id = post.resource_id LIMIT 1
        ) AS resource
        WHERE tag_keys <> '{{}}' OR rejected <> '{{}}'
        ORDER BY time NULLS FIRST, post.id
    )
    SELECT json_build_array(
        json_agg(resource_id::text), json_agg(date_part('epoch', time)),
        json_agg(nullif(title, '')), json_agg(is_public), json_agg(tag_keys),
        json_agg(rejected), (
            SELECT json_object_agg(key, (SELECT key FROM catalog_tag WHERE id = alias.alias_of_id))
            FROM catalog_tag alias
            WHERE collection_id = %(collection)s AND alias_of_id IS NOT NULL
              AND key IN (SELECT unnest(tag_keys || rejected) FROM history)
        )
    )::text
    FROM history HAVING count(*) > 0
"""


class _Columns(msgspec.Struct, array_like=True):
    resources: list[str]
    times: list[float | None]
    titles: list[str | None]
    is_public: list[bool]
    tags: list[list[str]]
    rejected: list[list[str]]
    alias_targets: dict[str, str] | None


@dataclass(frozen=True)
class History:
    posts: list[Post] = field(default_factory=list)  # oldest first, with canonical tag keys
    private_keys: set[str] = field(default_factory=set)  # the tags on none of the public `posts`
    often_rejected_keys: set[str] = field(default_factory=set)


def decode_history(history_json: str | None, tagger_id: int | None) -> History:
    """Decode the result of the `HISTORY` query."""
    if history_json is None:
        return History()
    columns = msgspec.json.decode(history_json, type=_Columns)
    tags, rejected = columns.tags, columns.rejected
    if targets := columns.alias_targets:
        tags = [[*map(targets.get, keys, keys, strict=True)] for keys in tags]
        rejected = [[*map(targets.get, keys, keys, strict=True)] for keys in rejected]
    private_keys = {*chain.from_iterable(compress(tags, map(not_, columns.is_public)))}
    if private_keys:
        private_keys.difference_update(*compress(tags, columns.is_public))
    users = repeat(str(tagger_id), len(tags))
    posts = map(Post, users, columns.resources, columns.times, columns.titles, tags, strict=True)
    return History([*compress(posts, tags)], private_keys, _find_often_rejected(tags, rejected))


def attach_embeddings(posts: list[Post], encoder_id: str) -> list[Post]:
    """Return `posts` with the embeddings of their files, private ones included."""
    if not posts:
        return posts
    embeddings = load_comparable_embeddings([int(post.resource) for post in posts], encoder_id)
    return [Post(*post, file=embeddings.get(int(post.resource))) for post in posts]


def select_latest(posts: list[Post], excluded_resource_id: int | None) -> list[Post]:
    """Apply the rule of `LATEST_POSTS` to one user's `posts`, which are sorted oldest first."""
    return [post for post in posts if post.resource != str(excluded_resource_id)][-HISTORY_SIZE:]


def _find_often_rejected(tags: list[list[str]], rejected: list[list[str]]) -> set[str]:
    """Both arguments have one list for each post, oldest first."""
    if sum(map(bool, rejected)) < MAX_REJECTIONS:
        return set()
    used_since: set[str] = set()
    counted_keys: list[str] = []
    for post_tags, post_rejected in zip(reversed(tags), reversed(rejected), strict=True):
        used_since.update(post_tags)
        counted_keys += set(post_rejected) - used_since
    return {key for key, count in Counter(counted_keys).items() if count >= MAX_REJECTIONS}
