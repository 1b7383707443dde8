"""The lock and the revision counter of a collection's public data.

To avoid deadlock, writers lock in this order: a source, its taggers, a resource, new tags, and
the collection.
"""

from functools import partial

from django.db import transaction
from django.db.models import F
from django.dispatch import Signal

from tagsite.catalog.models import Collection

# Sent after commit, with `collection_id`, when a public post was deleted or made private.
unpublished = Signal()


def lock_collection(collection_id: int) -> None:
    """Block other writers of public data until the transaction ends, to keep tag counts exact."""
    Collection.objects.select_for_update(no_key=True).values("pk").get(pk=collection_id)


def advance_revision(collection_id: int, *, unpublishes: bool = False) -> None:
    """Mark the collection's snapshots as outdated. `unpublishes` also requires their deletion."""
    changes = {"revision": F("revision") + 1}
    if unpublishes:
        changes["unpublish_revision"] = changes["revision"]
        transaction.on_commit(partial(unpublished.send_robust, None, collection_id=collection_id))
    Collection.objects.filter(pk=collection_id).update(**changes)
