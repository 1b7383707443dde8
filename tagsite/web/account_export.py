"""Exporting all of an account's data as a streamed zip file."""

from collections.abc import Iterable, Iterator
from typing import Any

import msgspec
from django.db.models import F, Func, Q, QuerySet, TextField
from django.db.models.functions import Coalesce
from django.utils.text import get_valid_filename

from tagsite.accounts.models import User
from tagsite.catalog.models import Assignment, Post, Resource, Tag, Upload
from tagsite.core import db
from tagsite.core.streaming import stream_zip
from tagsite.research.models import Event, Impression, Outcome, Tagging

BATCH_SIZE = 500
# The archive's name for each field whose name differs from the query's.
FIELD_NAMES = {
    "upload__name": "file_name",
    "post__resource": "resource",
    "written": "tag",
    "write_count": "writes",
    "rollup_state": "in_summaries",
    "input_keys": "entered",
    "rejected_keys": "rejected",
    "tag_ids": "slot_tag_ids",
    "tag_keys": "slot_keys",
    "tag_names": "slot_names",
    "scores": "slot_scores",
    "chosen_count": "chosen_slots",
    "impression_id": "list_id",
    "seen_count": "count",
}


def stream_account_archive(account: User) -> Iterator[bytes]:
    return stream_zip(_iter_archive_members(account))


def _iter_archive_members(account: User) -> Iterator[tuple[str, Iterable[bytes]]]:
    own_log = {"tagging__tagger__account": account}
    spelling = Func(
        "post__spelling__names",
        "tag__key",
        function="jsonb_extract_path_text",
        output_field=TextField(),
    )
    display_name = Coalesce(spelling, "tag__name")
    tables: dict[str, Any] = {
        "account": User.objects.filter(pk=account.pk).values(
            "username", "email", "date_joined", "last_login", takes_part=F("has_research_consent")
        ),
        "resources": Resource.objects.filter(owner__account=account).values(
            "id", "title", "description", "is_private", "is_draft", "changed_at", "upload__name"
        ),
        "posts": Post.objects.filter(tagger__account=account).values(
            "resource", "time", "rejected"
        ),
        "tags": Assignment.objects.filter(post__tagger__account=account)
        .order_by("post", "position")
        .values("post__resource", "origin", written=display_name),
        "muted_tags": account.muted_tags.values("name"),
        "log/taggings": Tagging.objects.filter(tagger__account=account).values(),
        "log/lists": Impression.objects.filter(**own_log).values(),
        "log/events": Event.objects.filter(**own_log).values(),
        "log/outcomes": Outcome.objects.filter(**own_log).values(),
    }
    for name, queryset in tables.items():
        rows = _iter_rows(queryset, key="post" if name == "tags" else "pk")
        yield (
            f"{name}.jsonl",
            map(_encode_row, _mask_unpublished_tags(rows) if name == "log/lists" else rows),
        )
    for upload in _iter_rows(Upload.objects.filter(resource__owner__account=account), key="pk"):
        with upload.file.open("rb") as file:
            yield f"files/{get_valid_filename(f'{upload.pk}-{upload.name}')}", file.chunks()


def _iter_rows(rows: QuerySet[Any], *, key: str) -> Iterator[Any]:
    """Paginate by `key`. A cursor would hold a database connection while a download is paused."""
    keys = rows.order_by(key).values_list(key, flat=True).distinct()
    batch = list(keys[:BATCH_SIZE])
    while batch:
        yield from rows.filter(**{f"{key}__in": batch})
        batch = list(keys.filter(**{f"{key}__gt": batch[-1]})[:BATCH_SIZE])


def _mask_unpublished_tags(impressions: Iterable[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """Mask other users' tags that were public when suggested, and are not public now."""
    public_tags = Tag.objects.filter(Q(uses__gt=0) | Q(alias_of__uses__gt=0))
    for batch in db.iter_batches(impressions, BATCH_SIZE):
        tag_ids = {tag_id for impression in batch for tag_id in impression["tag_ids"]}
        public_ids = set(public_tags.filter(pk__in=tag_ids).values_list("pk", flat=True))
        for impression in batch:
            _mask_impression(impression, public_ids)
        yield from batch


def _mask_impression(impression: dict[str, Any], public_ids: set[int]) -> None:
    entries = zip(impression["tag_ids"], impression["tag_keys"], strict=True)
    for position, (tag_id, key) in enumerate(entries):
        if tag_id and key not in impression["private_keys"] and tag_id not in public_ids:
            impression["tag_keys"][position] = impression["tag_names"][position] = None


def _encode_row(row: dict[str, Any]) -> bytes:
    return (
        msgspec.json.encode({FIELD_NAMES.get(key, key): value for key, value in row.items()})
        + b"\n"
    )
