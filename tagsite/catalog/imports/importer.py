"""Importing posts into a source, and removing them.

Each is one long transaction, so it locks only the resources that it changes and, in its last step,
the collection. Tags are created before the transaction, and unused rows are deleted after it.
"""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from django.db import DatabaseError, connection, transaction
from django.db.models import QuerySet

from recommender import Folksonomy
from recommender.normalization import make_tag_key
from tagsite.catalog import external, revisions, tag_counts, vocabulary
from tagsite.catalog.imports.descriptions import clean_description
from tagsite.catalog.imports.staging import ImportCounts, StagedWriter
from tagsite.catalog.models import Collection, Post, Resource, Source
from tagsite.core import db, locks

BATCH_SIZE = 20_000
# The tags or taggers in each short transaction around an import. A save may wait for one.
SHORT_BATCH_SIZE = 500
MAX_SOURCE_NAME = 255
IMPORTED_TABLES = "catalog_tag, catalog_tagger, catalog_resource, catalog_post, catalog_assignment"


def import_posts(
    collection: Collection,
    posts: Folksonomy,
    *,
    source_name: str,
    spellings: Sequence[str] | None = None,
    sha256: str = "",
    read_options: str = "",
    synthetic: bool = False,
    progress: Callable[[float], None] = lambda fraction: None,
) -> ImportCounts:
    """Add all of `posts` or none. A real import removes the collection's synthetic sources.

    A post that the source already has gets the new tags, unless a key has saved it since.
    A private resource stays private.
    """
    names = spellings or posts.tags
    try:
        # Commit the tags first, so that a save can use one without waiting. Unused tags are hidden.
        for batch in db.iter_batches(sorted(names, key=make_tag_key), SHORT_BATCH_SIZE):
            with transaction.atomic():
                vocabulary.ensure_tags(collection.pk, batch)
        with transaction.atomic():
            _acquire_import_lock()
            source = external.ensure_source(collection.pk, source_name)
            source.sha256 = sha256
            source.read_options = read_options
            source.is_synthetic = synthetic
            # Updating the name as well would block every save that refers to the source.
            source.save(update_fields=["sha256", "read_options", "is_synthetic", "imported_at"])
            counts = _write_posts(source, posts, names, progress)
            is_real = len(posts) and not synthetic
            synthetic_sources = (
                list(collection.sources.filter(is_synthetic=True)) if is_real else []
            )
            for synthetic_source in synthetic_sources:
                _delete_imported_rows(synthetic_source)
            if any(counts) or synthetic_sources:
                db.execute(f"ANALYZE {IMPORTED_TABLES}")
                _publish_changes(
                    collection, names, unpublishes=bool(counts.made_private or synthetic_sources)
                )
    except BaseException:
        with suppress(DatabaseError):
            _delete_unused_rows(collection)
        raise
    _delete_unused_rows(collection, synthetic_sources)
    # The counts changed after the earlier ANALYZE, and the autocomplete plan depends on them.
    db.execute("ANALYZE (SKIP_LOCKED) catalog_tag")
    return counts


def remove_source(source: Source) -> int:
    """Delete the rows imported into `source`, and return the number of deleted resources.

    Posts that a key saved under the source's ids are kept, as are the taggers in the log.
    """
    with transaction.atomic():
        _acquire_import_lock()
        count = _delete_imported_rows(source)
        _publish_changes(source.collection, unpublishes=True)
    _delete_unused_rows(source.collection, [source])
    return count


def _write_posts(
    source: Source, posts: Folksonomy, names: Sequence[str], progress: Callable[[float], None]
) -> ImportCounts:
    db.set_bulk_planning()
    ids_by_key = vocabulary.ensure_tags(source.collection_id, names)
    tag_ids = (ids_by_key[make_tag_key(name)] for name in names)
    writer = StagedWriter(source, _unify_resource_fields(posts), tag_ids)

    indices, resource_ids, fraction_done = list(range(len(posts))), set(), 0.0
    if source.resource_set.exists():
        changed_posts: dict[int, int | None] = {}
        for batch in db.iter_batches(indices, BATCH_SIZE):
            changed_posts |= writer.find_changed_posts(batch)
            progress(fraction_done := fraction_done + len(batch) / len(posts) / 2)
        indices, resource_ids = sorted(changed_posts), set(filter(None, changed_posts.values()))

    # Lock taggers and then resources, in the same order as other writers, to avoid deadlock.
    writer.lock_taggers(indices)
    for batch in db.iter_batches(sorted(resource_ids), BATCH_SIZE):
        resources = Resource.objects.filter(pk__in=batch).order_by("pk")
        list(resources.select_for_update(no_key=True).values_list("pk"))

    counts, remaining_fraction = ImportCounts(), 1 - fraction_done
    for batch in db.iter_batches(indices, BATCH_SIZE):
        counts = ImportCounts(*map(sum, zip(counts, writer.write(batch), strict=True)))
        progress(fraction_done := fraction_done + remaining_fraction * len(batch) / len(indices))
    return counts


def _publish_changes(
    collection: Collection, names: Sequence[str] = (), *, unpublishes: bool
) -> None:
    """Update the tag counts and the revision. The lock blocks saves, so counting precedes it."""
    count_delta = tag_counts.compute_count_delta(collection.pk)
    respelled = set(names).difference(collection.tags.values_list("name", flat=True))
    revisions.lock_collection(collection.pk)
    vocabulary.set_initial_names(collection.pk, [name for name in names if name in respelled])
    tag_counts.apply_count_delta(count_delta)
    revisions.advance_revision(collection.pk, unpublishes=unpublishes)


def _delete_imported_rows(source: Source) -> int:
    """Delete the imported posts and resources of `source`, and return the resource count."""
    # Lock the resources first, as a save does, to avoid deadlock.
    query = """
        SELECT post.id, resource.id FROM catalog_post post
        JOIN catalog_resource resource ON resource.id = post.resource_id
        WHERE resource.source_id = %(source)s AND EXISTS (
            SELECT FROM catalog_assignment WHERE post_id = post.id AND origin = 'imported'
        )
        ORDER BY resource.id FOR NO KEY UPDATE OF resource
    """
    count = 0
    for batch in db.stream_rows(query, BATCH_SIZE, source=source.pk):
        count += _delete_imported_posts(source, dict(batch))
    Source.objects.filter(pk=source.pk).update(sha256="", is_synthetic=False)
    return count


def _delete_imported_posts(source: Source, resource_by_post: dict[int, int]) -> int:
    """Delete the posts' imported assignments, then the posts and resources that have none left."""
    kept_post_ids = db.fetch_column(
        """
        SELECT id FROM unnest(%(posts)s::bigint[]) AS id WHERE (
            SELECT true FROM catalog_assignment WHERE post_id = id AND origin <> 'imported' LIMIT 1
        )
        """,
        posts=list(resource_by_post),
    )
    db.execute(
        """
        DELETE FROM catalog_assignment
        WHERE post_id = ANY(%(posts)s::bigint[]) AND origin = 'imported';
        UPDATE catalog_post post SET tag_keys = ARRAY(
            SELECT (SELECT key FROM catalog_tag WHERE id = tag_id) FROM catalog_assignment
            WHERE post_id = post.id AND origin <> 'proposed' ORDER BY position
        ) WHERE id = ANY(%(posts)s::bigint[])
        """,
        posts=kept_post_ids,
    )
    empty_post_ids = sorted(resource_by_post.keys() - kept_post_ids)
    Post.objects.filter(pk__in=empty_post_ids).delete()
    resources = {resource_by_post[post] for post in empty_post_ids}
    tagged_resource_ids = db.fetch_column(
        """
        SELECT resource_id FROM catalog_post WHERE resource_id = ANY(%(resources)s::bigint[])
          AND (SELECT source_id FROM catalog_tagger WHERE id = tagger_id) = %(source)s
        """,
        resources=list(resources),
        source=source.pk,
    )
    return Resource.objects.filter(pk__in=resources.difference(tagged_resource_ids)).delete()[0]


def _acquire_import_lock() -> None:
    """Serialise imports, because two would lock the same tables and tags in different orders."""
    locks.acquire_transaction_lock("tagsite import")


def _delete_unused_rows(collection: Collection, emptied_sources: Sequence[Source] = ()) -> None:
    """Delete the unreferenced tags, and the unreferenced `emptied_sources` and their taggers."""
    if emptied_sources and not connection.in_atomic_block:
        # Otherwise each reference check would fetch every dead row, with random I/O.
        # Truncating would block saves.
        db.execute("VACUUM (SKIP_LOCKED, TRUNCATE false) catalog_assignment, catalog_post")
    unused_tag_ids = collection.tags.filter(uses=0).order_by("pk").values_list("pk", flat=True)
    for batch in db.iter_batches(unused_tag_ids, SHORT_BATCH_SIZE):
        with transaction.atomic():
            vocabulary.delete_unused_tags(batch)
    for source in emptied_sources:
        _delete_unreferenced(source.tagger_set.all())
        _delete_unreferenced(Source.objects.filter(pk=source.pk))


def _delete_unreferenced(candidates: QuerySet[Any]) -> None:
    for batch in db.iter_batches(candidates.values_list("pk", flat=True), SHORT_BATCH_SIZE):
        with transaction.atomic():
            rows = candidates.model.objects.values_list("pk", flat=True)
            # A locked row is about to be used by a writer that has not committed yet.
            locked = list(rows.filter(pk__in=batch).select_for_update(skip_locked=True))
            db.filter_unreferenced(candidates.model.objects.filter(pk__in=locked)).delete()


def _unify_resource_fields(posts: Folksonomy) -> Folksonomy:
    """Give all posts of a resource its last title and description, and one privacy setting."""
    resource_ids = posts.resource_ids.tolist()

    def get_last_texts(texts: Iterable[str | None]) -> list[str | None]:
        last_texts = {i: text for i, text in zip(resource_ids, texts, strict=True) if text}
        return list(map(last_texts.get, resource_ids))

    descriptions = posts.descriptions and get_last_texts(map(clean_description, posts.descriptions))
    private = np.isin(posts.resource_ids, posts.resource_ids[posts.private])
    return replace(
        posts, titles=get_last_texts(posts.titles), descriptions=descriptions, private=private
    )
