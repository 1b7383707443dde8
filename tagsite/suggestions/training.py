"""Fitting a recommender to its collection, and publishing the result as a snapshot."""

import logging
from contextlib import AbstractContextManager
from datetime import timedelta

from django.db.models import Q
from django.utils import timezone

from recommender import fit
from tagsite.catalog.models import Collection
from tagsite.core.locks import advisory_lock
from tagsite.suggestions import snapshot_store, training_data
from tagsite.suggestions.models import Recommender, Snapshot

logger = logging.getLogger(__name__)

SNAPSHOTS_KEPT = 3


def get_live_recommender(collection: Collection) -> Recommender:
    """Return the collection's live recommender. A new one has the default method."""
    return Recommender.objects.get_or_create(collection=collection, is_live=True)[0]


def get_active_recommenders(collection: Collection) -> list[Recommender]:
    """Return the recommenders whose snapshots are kept up to date."""
    is_needed = Q(needed_until__gt=timezone.now()) | Q(requested_at__isnull=False)
    needed = collection.recommenders.filter(is_needed, is_live=False)
    return [get_live_recommender(collection), *needed.order_by("pk")]


def rebuild_recommender(
    recommender: Recommender, *, force: bool = False, wait: bool = False
) -> Snapshot | None:
    """Build a snapshot if one is due, and return it even if it failed.

    If another rebuild is running, wait for it or else leave the work to the next check.
    Even if the build fails, the snapshots that hold posts unpublished before it are deleted.
    """
    with acquire_rebuild_lock(recommender, wait=wait) as is_acquired:
        if not is_acquired:
            return None
        recommender.refresh_from_db()
        # Read before the build, or frequent deletions would retire each snapshot as it is built.
        collection = Collection.objects.get(pk=recommender.collection_id)
        snapshot = (
            _build_snapshot(recommender) if force or _is_due(recommender, collection) else None
        )
        queryset = Recommender.objects.filter(pk=recommender.pk)
        if snapshot is None:
            queryset.update(checked_at=timezone.now())
        else:
            if snapshot.state == Snapshot.State.READY:
                queryset.update(checked_at=timezone.now(), held_at=None)
            # A rebuild requested during this one stays requested.
            queryset.filter(requested_at=recommender.requested_at).update(requested_at=None)
        _retire_outdated(recommender, collection)
    if recommender.is_live:
        _retire_inactive(collection)
    return snapshot


def acquire_rebuild_lock(recommender: Recommender, *, wait: bool) -> AbstractContextManager[bool]:
    return advisory_lock("tagsite rebuild", recommender.pk, wait=wait)


def _retire_outdated(recommender: Recommender, collection: Collection) -> None:
    snapshot_store.retire_snapshots(
        recommender, keep=SNAPSHOTS_KEPT, min_revision=collection.unpublish_revision
    )


def _retire_inactive(collection: Collection) -> None:
    """No rebuild replaces these recommenders' snapshots, which can still serve as fallbacks."""
    with_files = collection.recommenders.filter(snapshots__file__gt="").distinct()
    for recommender in set(with_files).difference(get_active_recommenders(collection)):
        with acquire_rebuild_lock(recommender, wait=False) as is_acquired:
            if is_acquired:
                _retire_outdated(recommender, collection)


def _is_due(recommender: Recommender, collection: Collection) -> bool:
    newest = recommender.snapshots.ready().first()
    if recommender.requested_at or newest is None:
        return True
    if newest.revision < collection.unpublish_revision or snapshot_store.load_model(newest) is None:
        return True
    if (newest.method, newest.options) != (recommender.method, recommender.options):
        return True
    if recommender.held_at:
        return False
    is_interval_over = timezone.now() - newest.started_at >= timedelta(
        minutes=recommender.rebuild_minutes
    )
    return is_interval_over and newest.revision < collection.revision


def _build_snapshot(recommender: Recommender) -> Snapshot:
    collection = Collection.objects.get(pk=recommender.collection_id)
    snapshot = Snapshot(
        recommender=recommender,
        method=recommender.method,
        options=recommender.options,
        revision=collection.revision,
        started_at=timezone.now(),
        has_synthetic_data=collection.sources.filter(is_synthetic=True).exists(),
    )
    try:
        posts = training_data.load_public_posts(collection.pk)
        snapshot.posts = len(posts)
        snapshot_store.save_model(
            snapshot, fit(recommender.method, posts, **recommender.fit_options)
        )
    except Exception as error:
        logger.exception("Rebuilding %s failed", recommender)
        snapshot.error = f"{type(error).__name__}: {error}"
        snapshot.finish(Snapshot.State.FAILED)
    return snapshot
