"""Reading a collection's public posts as the engine's folksonomy."""

import numpy as np

from recommender import Folksonomy
from recommender.folksonomy import make_optional_column
from recommender.structures import UNKNOWN, Ints, compute_offsets
from tagsite.catalog.models import Tag
from tagsite.core import db
from tagsite.embeddings.queries import load_public_embeddings

BATCH_SIZE = 20_000

POSTS = """
    SELECT
        CASE WHEN tagger.account_id IS NULL AND tagger.external_id = '' THEN -1 ELSE tagger.id END,
        resource.id,
        date_part('epoch', post.time),
        nullif(resource.title, ''),
        nullif(resource.description, ''),
        (
            SELECT coalesce(string_agg(int8send(tag_id), '' ORDER BY position), '')
            FROM catalog_assignment WHERE post_id = post.id AND origin <> 'proposed'
        )
    FROM catalog_post post
    JOIN catalog_resource resource ON resource.id = post.resource_id
    JOIN catalog_tagger tagger ON tagger.id = post.tagger_id
    WHERE resource.collection_id = %(collection)s AND resource.is_public
    ORDER BY post.id
"""


def load_public_posts(collection_id: int, *, with_files: bool = True) -> Folksonomy:
    """Return the public posts with canonical tags, without blocked or proposed tags.

    Users and resources are named by their ids here, as they are in requests to the model.
    """
    integer_columns = [np.empty((0, 3), np.int64)]
    times, tag_indices = [np.empty(0)], [np.empty(0, np.int32)]
    titles: list[str | None] = []
    descriptions: list[str | None] = []
    with db.repeatable_read():
        keys, tag_ids, canonical_indices = _load_vocabulary(collection_id)
        embeddings = load_public_embeddings(collection_id) if with_files else {}
        for batch in db.stream_rows(POSTS, BATCH_SIZE, collection=collection_id):
            taggers, resources, seconds, batch_titles, batch_descriptions, packed_tag_ids = zip(
                *batch, strict=True
            )
            sizes = [len(tags) // 8 for tags in packed_tag_ids]
            integer_columns.append(np.array([taggers, resources, sizes]).T)
            times.append(np.array(seconds, np.float64))
            titles += batch_titles
            descriptions += batch_descriptions
            ids = np.frombuffer(b"".join(packed_tag_ids), ">i8")
            tag_indices.append(canonical_indices[tag_ids.searchsorted(ids)])

    taggers_by_post, resources_by_post, sizes_by_post = np.concatenate(integer_columns).T
    tags, offsets = _deduplicate_tags(np.concatenate(tag_indices), sizes_by_post)
    users, user_ids = _encode_ids(taggers_by_post)
    resource_names, resource_ids = _encode_ids(resources_by_post)
    posts = Folksonomy(
        users=users,
        resources=resource_names,
        tags=keys,
        user_ids=user_ids,
        resource_ids=resource_ids,
        times=np.concatenate(times),
        titles=titles,
        private=np.zeros(len(titles), np.bool_),
        offsets=offsets,
        tag_ids=tags,
        descriptions=make_optional_column(descriptions),
        files=[*map(embeddings.get, resources_by_post.tolist())] if embeddings else None,
    )
    return posts.take(posts.sizes > 0)


def _load_vocabulary(collection_id: int) -> tuple[list[str], Ints, Ints]:
    """Return the tags' keys and ids, sorted by id, and the index of each one's canonical tag."""
    tags = Tag.objects.filter(collection=collection_id).order_by("pk")
    rows = list(tags.values_list("pk", "key", "canonical_id", "state"))
    ids = np.array([tag_id for tag_id, _, _, _ in rows], np.int64)
    is_blocked = np.array([state == Tag.State.BLOCKED for _, _, _, state in rows], np.bool_)
    targets = ids.searchsorted([canonical_id for _, _, canonical_id, _ in rows])
    canonical_indices = np.where(is_blocked[targets], UNKNOWN, targets).astype(np.int32)
    return [key for _, key, _, _ in rows], ids, canonical_indices


def _deduplicate_tags(tags: Ints, sizes: Ints) -> tuple[Ints, Ints]:
    """Drop blocked tags, and the repeats that arise where a post holds a tag and its alias."""
    pairs = np.arange(len(sizes)).repeat(sizes) << 32 | tags.view(np.uint32)
    order = pairs.argsort(kind="stable")
    is_retained = tags != UNKNOWN
    is_retained[order[1:][np.diff(pairs[order]) == 0]] = False
    return tags[is_retained], compute_offsets(is_retained)[compute_offsets(sizes)]


def _encode_ids(database_ids: Ints) -> tuple[list[str], Ints]:
    # UNKNOWN sorts first, so with it always present, its index minus one is UNKNOWN again.
    distinct, indices = np.unique(np.append(database_ids, UNKNOWN), return_inverse=True)
    return list(map(str, distinct[1:].tolist())), (indices[:-1] - 1).astype(np.int32)
