"""The exported tables that come from the catalog: public posts and merges."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from functools import lru_cache

from django.contrib.postgres.expressions import ArraySubquery
from django.db.models import OuterRef, TextField
from django.db.models.functions import Cast, Coalesce

from tagsite.catalog.apps import DEFAULT_COLLECTION
from tagsite.catalog.models import Assignment, Collection, Post, Tag
from tagsite.core import db
from tagsite.research.exports import privacy
from tagsite.research.exports.formats import RowGroup
from tagsite.research.filters import LogFilter

BATCH_SIZE = 2_000


def iter_post_rows(log_filter: LogFilter, counters: Counter[str]) -> Iterator[RowGroup]:
    """A title identifies its uploader, so these pseudonyms differ from those in the log."""
    collection = _get_collection(log_filter) or Collection.objects.get(slug=DEFAULT_COLLECTION)
    posts = Post.objects.filter(
        log_filter.build_date_condition("time"),
        resource__collection=collection,
        resource__is_public=True,
    )
    assignments = Assignment.objects.filter(post=OuterRef("pk")).exclude(origin="proposed")
    values = posts.order_by("pk").values_list(
        *("tagger", "resource", "resource__title", "resource__description"),
        Cast("time", TextField()),  # Django's loader is many times slower than `fromisoformat`.
        ArraySubquery(assignments.order_by("position").values("tag")),
    )
    get_name = _load_canonical_names(collection).get
    anonymous_taggers = collection.taggers.filter(account=None, external_id="")
    anonymous_ids = set(anonymous_taggers.values_list("pk", flat=True))
    pseudonymize_user = lru_cache(2**16)(privacy.create_pseudonymizer("user"))
    pseudonymize_resource = privacy.create_pseudonymizer("item")
    db.set_bulk_planning()
    for batch in db.iter_batches(values.iterator(BATCH_SIZE), BATCH_SIZE):
        rows = [
            (
                None if tagger_id in anonymous_ids else pseudonymize_user(tagger_id),
                pseudonymize_resource(resource_id),
                time and datetime.fromisoformat(time),
                title or None,
                names,
                description or None,
            )
            for tagger_id, resource_id, title, description, time, tag_ids in batch
            if (names := list(dict.fromkeys(filter(None, map(get_name, tag_ids)))))
        ]
        yield RowGroup((), rows)


def iter_merge_rows(log_filter: LogFilter, counters: Counter[str]) -> Iterator[RowGroup]:
    selected = _get_collection(log_filter)
    for collection in [selected] if selected else Collection.objects.order_by("slug"):
        aliases = Tag.objects.filter(collection=collection, alias_of__uses__gt=0).order_by("key")
        values = aliases.values_list("key", "name", "alias_of__name", "aliased_at")
        for batch in db.iter_batches(values.iterator(BATCH_SIZE), BATCH_SIZE):
            public_keys = privacy.get_public_keys(collection.pk, {row[0] for row in batch})
            yield RowGroup([collection.slug], [row[1:] for row in batch if row[0] in public_keys])


def _load_canonical_names(collection: Collection) -> dict[int, str]:
    """Map each tag's id to its canonical tag's name, unless that is blocked."""
    tags = collection.tags.alias(canonical_state=Coalesce("alias_of__state", "state"))
    allowed = tags.exclude(canonical_state=Tag.State.BLOCKED)
    return dict(allowed.values_list("pk", Coalesce("alias_of__name", "name")))


def _get_collection(log_filter: LogFilter) -> Collection | None:
    return log_filter.experiment.collection if log_filter.experiment else log_filter.collection
