"""Reading the log in constant memory, in batches of whole taggings."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from typing import Any, NamedTuple
from uuid import UUID

import psycopg
from django.db import connection
from django.db.models import Exists, OuterRef, Q, QuerySet, TextField
from django.db.models.functions import Cast

from tagsite.catalog.models import Resource
from tagsite.core import db
from tagsite.research.models import Event, Impression, Outcome, Tagging

BATCH_SIZE = 400
# Evaluated at read time: nothing is read about a resource that is now private or deleted.
READABLE = Q(resource=None) | Q(
    Exists(Resource.objects.filter(pk=OuterRef("resource"), is_private=False))
)


# The rows' fields are named as in the models. Model instances would be several times slower.
class TaggingRow(NamedTuple):
    id: UUID
    collection_id: int
    tagger_id: int
    resource_id: int | None
    experiment_id: int | None
    arm_id: int | None
    client: str
    is_staff: bool
    is_simulated: bool
    started_at: datetime
    write_count: int
    is_edit: bool
    is_readable: bool


class ImpressionRow(NamedTuple):
    id: str
    served_at: datetime
    method: str
    snapshot_id: int | None
    is_fallback: bool
    latency_ms: float
    input_keys: list[str]
    rejected_keys: list[str]
    tag_keys: list[str]
    tag_names: list[str]
    scores: list[float]
    chosen_count: int
    title_keys: list[str]
    private_keys: list[str]
    file_keys: list[str]
    teams: list[int]
    team_snapshot_ids: list[int | None]

    def get_team(self, key: str) -> int | None:
        """Return the index of the arm that contributed `key`, or None unless interleaved."""
        return self.teams[self.tag_keys.index(key)] if self.teams else None


class EventRow(NamedTuple):
    id: str
    sequence: int
    impression_id: str | None
    kind: str
    key: str
    seen_count: int | None
    client_time: datetime | None
    server_time: datetime


class OutcomeRow(NamedTuple):
    saved_at: datetime
    keys: list[str]
    names: list[str]
    origins: list[str]
    new_keys: list[str]
    is_confirmed: bool


class Record(NamedTuple):
    """A tagging and its rows in chronological order. Unless it `is_readable`, it has no rows."""

    tagging: TaggingRow
    impressions: list[ImpressionRow]
    events: list[EventRow]
    outcome: OutcomeRow | None


def iter_records(taggings: QuerySet[Tagging]) -> Iterator[Record]:
    for batch in iter_record_batches(taggings):
        yield from batch


def iter_record_batches(taggings: QuerySet[Tagging]) -> Iterator[list[Record]]:
    values = taggings.annotate(is_readable=READABLE).values_list(*TaggingRow._fields)
    for batch in db.iter_batches(map(TaggingRow._make, values.iterator(BATCH_SIZE)), BATCH_SIZE):
        tagging_ids = [tagging.id for tagging in batch if tagging.is_readable]
        impressions = _load_rows(Impression, ImpressionRow, tagging_ids)
        events = _load_rows(Event, EventRow, tagging_ids)
        outcomes = _load_rows(Outcome, OutcomeRow, tagging_ids)
        yield [
            Record(
                tagging,
                sorted(impressions[tagging_id], key=lambda row: (row.served_at, row.id)),
                _sort_events(events[tagging_id]),
                next(iter(outcomes[tagging_id]), None),
            )
            for tagging in batch
            for tagging_id in [str(tagging.id)]
        ]


def _load_rows[Row: (ImpressionRow, EventRow, OutcomeRow)](
    model: type[Impression | Event | Outcome], row_type: type[Row], tagging_ids: list[UUID]
) -> dict[str, list[Row]]:
    """Return the rows of `model` by tagging id. UUIDs are read as text, which hashes faster."""
    rows: dict[str, list[Row]] = defaultdict(list)
    if not tagging_ids:
        return rows
    field_names: tuple[str, ...] = row_type._fields
    columns: list[Any] = [
        Cast(name, TextField()) if name in ("id", "tagging_id", "impression_id") else name
        for name in ("tagging_id", *field_names)
    ]
    query = model.objects.filter(tagging__in=tagging_ids).values_list(*columns).query
    # Django's cursor uses the text protocol, in which arrays and timestamps are slow to parse.
    with connection.wrap_database_errors, psycopg.Cursor(connection.connection) as cursor:
        cursor.execute(*query.sql_with_params(), binary=True, prepare=False)
        for tagging_id, *fields in cursor.fetchall():
            rows[tagging_id].append(row_type._make(fields))
    return rows


def _sort_events(events: list[EventRow]) -> list[EventRow]:
    """Prefer `client_time` to `sequence`, which restarts when the page is reloaded."""
    if all(event.client_time for event in events):
        return sorted(events, key=lambda event: (event.client_time, event.sequence, event.id))
    return sorted(events, key=lambda event: (event.sequence, event.server_time, event.id))
