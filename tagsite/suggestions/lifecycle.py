"""What an administrator can do to a recommender: rebuild it, make it live, roll it back."""

from datetime import datetime
from functools import partial

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from tagsite.catalog import revisions
from tagsite.catalog.models import Collection
from tagsite.core import tasks
from tagsite.suggestions import snapshot_store, training
from tagsite.suggestions.models import Recommender, Snapshot


def request_rebuild(recommenders: QuerySet[Recommender]) -> None:
    """Request rebuilds regardless of the schedule. This also ends a rollback's hold."""
    collection_ids = set(recommenders.values_list("collection", flat=True))
    recommenders.update(requested_at=timezone.now(), held_at=None)
    for collection_id in collection_ids:
        transaction.on_commit(partial(tasks.rebuild_collection, collection_id=collection_id))


def invalidate_snapshots(collection_id: int, *, started_after: datetime) -> None:
    """Mark the snapshots started since `started_after` as outdated, and request rebuilds.

    A rollback's hold stays if its snapshot is older than that.
    """
    recommenders = Recommender.objects.filter(collection=collection_id)
    outdated = Snapshot.objects.ready().filter(
        recommender__in=recommenders, started_at__gte=started_after
    )
    outdated.update(is_outdated=True)
    affected = recommenders.filter(
        Q(is_live=True) | Q(needed_until__gt=timezone.now()),
        Q(held_at=None) | Q(pk__in=outdated.values("recommender")),
    )
    transaction.on_commit(partial(request_rebuild, affected))


@transaction.atomic
def make_live(recommender: Recommender) -> None:
    """The previous live recommender serves until `recommender` has a ready snapshot."""
    revisions.lock_collection(recommender.collection_id)
    collection = Collection.objects.get(pk=recommender.collection_id)
    collection.recommenders.update(is_live=False)
    queryset = collection.recommenders.filter(pk=recommender.pk)
    queryset.update(is_live=True)
    outdated = recommender.snapshots.ready().filter(revision__lt=collection.unpublish_revision)
    outdated.update(state=Snapshot.State.RETIRED)
    request_rebuild(queryset)


def get_rollback_error(snapshot: Snapshot) -> str | None:
    recommender = snapshot.recommender
    if snapshot.revision < recommender.collection.unpublish_revision:
        return _("It holds a resource that has since been withdrawn.")
    if snapshot.is_outdated:
        return _("It lacks a tag that has since been unblocked or unmerged.")
    if snapshot.state != Snapshot.State.READY:
        return _("That snapshot can no longer serve.")
    has_same_method = (snapshot.method, snapshot.options) == (
        recommender.method,
        recommender.options,
    )
    if recommender.needed_until and not has_same_method:
        return _("It has another method or other options than the experiment that uses this.")
    return None


def roll_back(recommender: Recommender, snapshot_id: int) -> None:
    """Serve an earlier snapshot, with its method and options, until a rebuild is requested."""
    with training.acquire_rebuild_lock(recommender, wait=False) as is_acquired:
        if not is_acquired:
            raise ValidationError(_("A rebuild is in progress. Roll back when it has finished."))
        snapshot = Snapshot.objects.get(recommender=recommender, pk=snapshot_id)
        if error_message := get_rollback_error(snapshot):
            raise ValidationError(error_message)
        if snapshot_store.load_model(snapshot) is None:
            raise ValidationError(_("That snapshot's file is damaged or has an outdated format."))
        with transaction.atomic():
            newer = recommender.snapshots.ready().filter(pk__gt=snapshot.pk)
            newer.update(state=Snapshot.State.ROLLED_BACK)
            Recommender.objects.filter(pk=recommender.pk).update(
                method=snapshot.method,
                options=snapshot.options,
                held_at=timezone.now(),
                requested_at=None,
            )
